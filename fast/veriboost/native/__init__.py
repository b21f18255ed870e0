"""Running kernels: compiling them with numba, caching the machine code, sharing out their tasks."""
