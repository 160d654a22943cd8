"""Runs a layer by its method, at either end."""

from pcgc.codec.scan.columns import fill_history
from pcgc.codec.scan.layer import OUTPUTS, Layer, Method, output
from pcgc.codec.scan.order import sorting, tour
from pcgc.codec.scan.predictors import (
    attribute,
    clock,
    full_attribute,
    full_linear,
    linear,
    neighbours,
    pinhole,
    plain,
    raster,
    rays,
    rings,
    spinning,
    surface,
    sweep,
    symbols,
)
from pcgc.kernels import function


@function
def run_layer(layer: Layer) -> None:
    """Its coders are open. A writer's outputs hold their values, unless the method has no coder."""
    method = layer.method
    if method == Method.RAW:
        plain.code_raw(layer)
    elif method == Method.LOW_BITS:
        plain.code_low_bits(layer)
    elif method == Method.RUNS:
        plain.code_runs(layer)
    elif method == Method.DICTIONARY:
        plain.code_dictionary(layer)
    elif method == Method.BIT_FIELD:
        plain.cut_bit_field(layer)
    elif method == Method.QUICK_SYMBOLS or method == Method.FULL_SYMBOLS:
        symbols.code_symbols(layer)
    elif method == Method.QUICK_ATTRIBUTE:
        attribute.code_quick_attribute(layer)
    elif method == Method.FULL_ATTRIBUTE:
        full_attribute.code_full_attribute(layer)
    elif method == Method.QUICK_LINEAR:
        linear.code_quick_linear(layer)
    elif method == Method.FULL_LINEAR:
        full_linear.code_full_linear(layer)
    elif method == Method.NEAREST:
        neighbours.find_nearest(layer)
    elif method == Method.QUICK_SPINNING or method == Method.FULL_SPINNING:
        spinning.code_spinning(layer)
    elif method == Method.PINHOLE:
        pinhole.code_pinhole(layer)
    elif method == Method.RINGS:
        rings.find_ring_neighbours(layer)
    elif method == Method.RASTER_LINES:
        raster.find_lines(layer)
    elif method == Method.SURFACE:
        surface.code_on_surface(layer)
    elif method == Method.CLOCK:
        clock.code_clock(layer)
    elif method == Method.RANK:
        sorting.rank_records(layer)
    elif method == Method.TOUR:
        tour.code_tour(layer)
    elif method == Method.QUICK_RANGES or method == Method.FULL_RANGES:
        sweep.code_whole_ranges(layer)
    elif method == Method.CONES or method == Method.SPHERICAL:
        rays.code_rays(layer)
    elif method == Method.COMPONENT:
        plain.evaluate_component(layer)
    for place in range(OUTPUTS[method]):
        fill_history(output(layer, place))
