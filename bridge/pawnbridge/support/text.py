"""Other people's text, made safe to show."""

MAX_NAME_CHARS = 40


def printable(text: str, limit: int = 500) -> str:
    """One line of at most `limit` characters, free of escape codes and direction overrides."""
    return " ".join("".join(char if char.isprintable() else " " for char in text[:limit]).split())
