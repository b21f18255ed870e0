"""`train` and `cv`: the loop over rounds, and the callbacks that run around each."""
