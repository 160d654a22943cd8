"""What a kernel may ask about its target. The answer may change its speed, never its result."""

from typing import Any

from pcgc.kernels.memory import primitive


@primitive
def is_web() -> Any:
    """Whether it is WebAssembly. LLVM drops the code for the other answer."""
