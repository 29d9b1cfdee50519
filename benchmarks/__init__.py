"""Time crossdiar beside its peers. Run benchmarks/run.sh."""
