"""veriboost's speed beside its peers. docs/benchmarks.md has the method and the results."""
