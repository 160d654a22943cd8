"""Which codecs a user means by the words of --codecs and --anchor."""

from collections.abc import Iterable, Sequence

from pcgc.errors import OptionError
from pcgc.experiments.labels import label_of


def chosen_codecs(option: str, words: Sequence[str], known: Iterable[str]) -> list[str]:
    """In the order of the words, which may be lists with commas.

    A codec goes by its name or its label. A word that is neither stands for all that add a bracket to it, as
    "pcgc" does for "pcgc (dense-2)" and "PCGCv2" for "PCGCv2 (published)".
    """
    known = list(dict.fromkeys(known))

    def meant(word: str) -> list[str]:
        exact = [codec for codec in known if word in (codec, label_of(codec))]
        return exact or [codec for codec in known if codec.startswith(f"{word} (")]

    chosen = []
    for word in (part.strip() for text in words for part in ([text] if meant(text) else text.split(","))):
        if not meant(word):
            raise OptionError(f"{option} names {word!r}, which is none of these codecs: {', '.join(known)}")
        chosen += meant(word)
    return list(dict.fromkeys(chosen))
