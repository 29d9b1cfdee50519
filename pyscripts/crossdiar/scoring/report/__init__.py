"""The results of a run: a table, results.json and report.html."""
