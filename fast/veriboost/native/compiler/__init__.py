"""The only part of the engine that imports numba. It is loaded when the cache lacks a kernel."""
