"""Split search over sorted column blocks, for exact and for very sparse data."""
