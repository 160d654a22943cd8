"""Annotations by which an export takes a C-contiguous numpy array, and indexes it by so many axes."""

from typing import Annotated, TypeVar

import numpy as np
from numpy.typing import NDArray

Element = TypeVar("Element", bound=np.generic)

Array1 = Annotated[NDArray[Element], 1]
Array2 = Annotated[NDArray[Element], 2]
Array3 = Annotated[NDArray[Element], 3]
