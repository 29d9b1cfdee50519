"""What every layer shares: turns, activity, errors, files and progress. No torch."""
