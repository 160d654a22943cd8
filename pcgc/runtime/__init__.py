"""Threads, processes and clusters, atomic files, progress, and the library of kernels."""
