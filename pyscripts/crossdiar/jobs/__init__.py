"""Kaldi's run.pl, queue.pl and slurm.pl."""

from pathlib import Path

JOB_SHELL = Path(__file__).with_name("job.sh")
