"""Text from users' files, made fit to show."""


def printable(text: str) -> str:
    """Spell out control characters and undecodable bytes, which no output format can hold."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def one_line(message: object) -> str:
    """Another library's message, which may have many."""
    return " ".join(str(message).split())
