"""Powers that are the same on every machine. The last bit of the C library's is not, and a grid would keep it."""

from decimal import Context, Decimal

_DIGITS = 40


def power(base: float, exponent: float) -> float:
    return float(Context(_DIGITS).power(Decimal(base), Decimal(exponent)))
