"""Pictures for a board's LEDs, by meaning. How a meaning looks is up to each board."""

from collections.abc import Mapping
from enum import IntEnum

import chess

from pawnboard import roles
from pawnbridge.moves import move_effects


class Light(IntEnum):
    FROM = roles.FROM  # pick this piece up
    TO = roles.TO  # put it here
    REMOVE = roles.REMOVE  # take this piece off the board
    CHECK = roles.CHECK
    HINT = roles.HINT  # a square that may be chosen
    ERROR = roles.ERROR
    TURN = roles.TURN  # quiet: the king of the side to move
    OFFER = roles.OFFER  # an offer or a challenge waits for an answer
    WARNING = roles.WARNING  # low time, or a lost link
    WIN = roles.WIN


Picture = Mapping[chess.Square, Light]

CORNERS = (chess.A1, chess.H1, chess.A8, chess.H8)
MOVE_UNSENT: Picture = dict.fromkeys(CORNERS, Light.ERROR)


def move_picture(before: chess.Board, move: chess.Move) -> Picture:
    """How to carry out a move. A captured piece's square shows REMOVE, also where the mover lands."""
    effects, picture = move_effects(before, move), {}
    for _, from_square, to_square in effects.carried:
        picture[from_square] = Light.FROM
        picture.setdefault(to_square, Light.TO)  # in Chess960, a square must be left before it is filled
    if effects.captured is not None:
        picture[effects.captured] = Light.REMOVE
    king = before.king(not before.turn)
    if king is not None and before.gives_check(move):
        picture[king] = Light.CHECK
    return picture


def turned_round(picture: Picture) -> Picture:
    return {63 - square: light for square, light in picture.items()}
