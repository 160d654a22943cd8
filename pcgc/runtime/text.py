"""Text from users' files, made fit to show."""


def printable(text: str) -> str:
    """Spell out control characters and undecodable bytes, which no output format can hold."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
