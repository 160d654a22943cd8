"""Turns kernels into a shared library: Python → numba → LLVM bitcode → an object for each instruction set → zig."""
