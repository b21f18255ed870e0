"""Growing one tree, as a list of jobs that repeats until no node splits.

`grower` has the loop, and `searches` the jobs by which each tree method finds its splits. `rules`
turns the parameters into what kernels read. `distributed` is the loop on several workers.
"""
