"""Failures that the player can act on."""


class PawnbridgeError(Exception):
    """Its message is one line that says what happened and what to do next."""


class Refused(PawnbridgeError):
    """A request that is not possible just now. Nothing changed, and play goes on."""


class NotFound(PawnbridgeError):
    """Nothing is stored under that id."""


def explain(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, PawnbridgeError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check the path, its permissions and the free space."
    return f"Unexpected failure: {error!r}. Stored games are safe. Run again with --debug and report it."
