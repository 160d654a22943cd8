"""The ranges of the numbers that describe a task network. Recipes and weights files are checked against them."""

from typing import Annotated

from pydantic import Field

Width = Annotated[int, Field(ge=1, le=4096)]
Widths = Annotated[tuple[Width, ...], Field(min_length=1, max_length=16)]
Count = Annotated[int, Field(ge=1, le=16)]
Length = Annotated[float, Field(ge=0.001, le=10)]  # in metres, or in radii of the unit sphere
Share = Annotated[float, Field(ge=0, lt=1)]
