"""How the roles of a picture look on LEDs of one colour, on corners, and in colour."""

from collections.abc import Iterable

import chess

from pawnbridge.lights import Light, Picture

# Most urgent first. Where squares share an LED, or there are too few LEDs, the earlier role wins.
URGENCY = (
    *(Light.FROM, Light.TO, Light.REMOVE, Light.ERROR, Light.HINT, Light.WIN),
    *(Light.CHECK, Light.OFFER, Light.WARNING, Light.TURN),
)
INSTRUCTIONS = frozenset({Light.FROM, Light.TO, Light.REMOVE, Light.ERROR, Light.HINT})
NEWS = frozenset({Light.CHECK, Light.OFFER, Light.WARNING})

# A character per beat. Every rhythm starts lit, so that a new picture shows whole at once.
RHYTHMS = {Light.REMOVE: "#.", Light.ERROR: "#.", **dict.fromkeys(NEWS, "#...")}

# Red, green and blue, of 15. From and to differ in brightness and along the blue-yellow axis.
COLOURS = {
    Light.FROM: (0, 0, 15),
    Light.TO: (15, 12, 0),
    Light.REMOVE: (15, 0, 0),
    Light.CHECK: (12, 0, 12),
    Light.HINT: (0, 0, 15),
    Light.ERROR: (15, 0, 0),
    Light.TURN: (1, 1, 1),
    Light.OFFER: (0, 10, 10),
    Light.WARNING: (10, 3, 0),
    Light.WIN: (0, 15, 0),
}


def by_urgency(picture: Picture) -> list[chess.Square]:
    return sorted(picture, key=lambda square: URGENCY.index(picture[square]))


def one_colour(picture: Picture) -> Picture:
    """In one colour any lit square reads as "touch this", so news must wait and the turn is never shown."""
    dark = {Light.TURN} | (set() if INSTRUCTIONS.isdisjoint(picture.values()) else NEWS)
    return {square: light for square, light in picture.items() if light not in dark}


def without_news(picture: Picture) -> Picture:
    """For LEDs that cannot flash either."""
    return {square: light for square, light in one_colour(picture).items() if light not in NEWS}


def lit_on_beat(picture: Picture, beat: int) -> list[chess.Square]:
    """The squares to light just now, where blinking is the host's job."""
    shown = one_colour(picture)
    rhythms = {square: RHYTHMS.get(shown[square], "#") for square in by_urgency(shown)}
    return [square for square, rhythm in rhythms.items() if rhythm[beat % len(rhythm)] == "#"]


def rank_bytes(squares: Iterable[chess.Square]) -> bytes:
    """A byte per rank, the eighth first, with file a in the lowest bit."""
    return int(chess.SquareSet(squares)).to_bytes(8, "big")


def corners(row: int, column: int) -> tuple[int, ...]:
    """A square's four LEDs, in a grid of nine by nine."""
    first = 9 * row + column
    return first, first + 1, first + 9, first + 10
