"""The runtime of the kernels: compiling them, caching their machine code, and running them.

A kernel is a Python function that numba compiles. Start with `kernel`, which defines one, `layout`,
which says how its arguments are passed, and `thread_pool`, which runs it. `primitives` lists what a
kernel can do beyond plain Python. Nothing here knows about trees.
"""
