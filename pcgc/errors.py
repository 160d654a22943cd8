"""Every fault that a user can cause is a `PcgcError` whose text is one line."""


class PcgcError(Exception):
    """The root of pcgc's errors."""


class InputError(PcgcError):
    """A cloud, or the file that holds it, cannot be used."""


class CompressedAlreadyError(InputError):
    """Of a recording. Decoding could not tell the clouds of an earlier run from those of this one."""

    def __init__(self, source: object) -> None:
        super().__init__(f"pcgc has compressed {source} already; the command that you want may be 'decode'")


class OutputError(PcgcError):
    """A result cannot be written where or how it was asked for."""


class OptionError(PcgcError):
    """Settings are out of range or contradict each other."""


class StreamError(PcgcError):
    """Bytes are not a whole, unaltered stream that this release decodes."""


class NotAStreamError(StreamError):
    """They do not even begin as one."""


class UnsupportedStreamError(StreamError):
    """They may well be sound, but another decoder must read them."""


class ModelError(PcgcError):
    """A model is missing, broken, or not the one that a stream needs."""


class MissingExtraError(PcgcError):
    """An optional dependency is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f"{feature} needs the '{extra}' extra: run pip install '.[{extra}]' in pcgc's source folder")


def cannot_read(error: OSError) -> InputError:
    return InputError(f"cannot read {error.filename}: {error.strerror}")
