"""Kaldi's run.pl, queue.pl and slurm.pl."""
