"""What the families of objectives share.

objective    what an objective provides, with the sums for its intercept
gradients    the arrays of a gradient kernel, and the kernel for losses that go row by row
float32      constants, and the C library's functions on whole arrays
rows         a data set's labels, weights and queries
metric       what a metric provides, and what it is given
means        the kernel for metrics that are a weighted mean
ordering     the kernel for metrics that depend on the order of the scores
gathering    metrics of an evaluation set that lies on several Dask workers
"""
