"""The compiler of kernels, and the only part of the engine that imports numba.

It is loaded when the cache lacks a kernel. `emit` and `pipeline` drive numba and LLVM. The other
modules teach numba the engine's arrays, records, vectors and atomic operations.
"""
