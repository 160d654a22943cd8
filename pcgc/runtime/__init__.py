"""Threads, processes and clusters, atomic files, progress, and kernels compiled at first use."""
