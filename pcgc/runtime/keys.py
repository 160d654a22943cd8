"""Names for saved results, so that a rerun can tell which still hold."""

import hashlib


def key_of(*causes: object) -> str:
    """The key of a result that depends on these things and on no others. Their reprs must say all about them."""
    return hashlib.sha256(ascii(causes).encode()).hexdigest()[:32]
