"""The machine code of the operations that kernels use."""
