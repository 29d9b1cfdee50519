# shellcheck shell=bash disable=SC2034
# Which launcher runs the recipe's jobs; --cmd and --train-cmd override these. See docs/cluster.md.

cmd="run.pl" # array jobs on CPUs
train_cmd="" # training; empty means the same as cmd

# Slurm, set up in conf/slurm.conf:
# cmd="slurm.pl --mem 4G --time 4:00:00"
# train_cmd="slurm.pl --gpu 1 --num-threads 8 --mem 32G --time 24:00:00"

# Grid Engine, set up in conf/queue.conf:
# cmd="queue.pl --mem 4G"
# train_cmd="queue.pl --gpu 1 --num-threads 8 --mem 32G"
