"""The one list of drivers."""

from pawnbridge.boards.vendors.certabo import Certabo
from pawnbridge.boards.vendors.chessnut import Chessnut
from pawnbridge.boards.vendors.dgt import Dgt, Revelation
from pawnbridge.boards.vendors.driver import Driver
from pawnbridge.boards.vendors.ichessone import IChessOne
from pawnbridge.boards.vendors.millennium import Millennium
from pawnbridge.boards.vendors.pegasus import Pegasus
from pawnbridge.boards.vendors.squareoff import SquareOff

DRIVERS: tuple[type[Driver], ...] = (
    Certabo,
    Chessnut,
    Dgt,
    IChessOne,
    Millennium,
    Pegasus,
    Revelation,
    SquareOff,
)
