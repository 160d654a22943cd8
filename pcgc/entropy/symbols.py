"""Code the symbols of y or z, each under one of a few CDFs, with the coder that the stream names."""

import numpy as np

from pcgc.arrays import Ints
from pcgc.entropy import torchac_coder
from pcgc.entropy.range_coder import RangeReader, RangeWriter


def write_symbols(coder: str, symbols: Ints, choices: Ints, cdfs: Ints) -> bytes:
    """Symbol i, counted from 0, is coded under cdfs[choices[i]]."""
    if coder == "torchac":
        return torchac_coder.write(symbols, choices, cdfs)
    writer = RangeWriter()
    for cdf, places in zip(cdfs, _groups(choices, len(cdfs)), strict=True):
        writer.symbols(symbols[places], cdf)
    return writer.finish()


def read_symbols(coder: str, content: bytes, choices: Ints, cdfs: Ints) -> Ints:
    if coder == "torchac":
        return torchac_coder.read(content, choices, cdfs)
    reader, symbols = RangeReader(content), np.empty(len(choices), np.int32)
    for cdf, places in zip(cdfs, _groups(choices, len(cdfs)), strict=True):
        symbols[places] = reader.symbols(len(places), cdf)
    return symbols


def _groups(choices: Ints, count: int) -> list[Ints]:
    """The places of the symbols under each CDF. Coding them together needs no table for each symbol."""
    order = np.argsort(choices.astype(np.uint8), kind="stable")
    return np.split(order, np.cumsum(np.bincount(choices, minlength=count))[:-1])
