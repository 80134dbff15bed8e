"""Joins a sensor board to an opponent. The names here are the public API, described in docs/api.md."""

import pkgutil
from typing import TYPE_CHECKING

__version__ = "0.2.0"

__all__ = [
    "Action",
    "Bridge",
    "ConnectedBoard",
    "Driver",
    "Game",
    "Light",
    "Opponent",
    "OpponentKind",
    "PawnbridgeError",
    "Reading",
    "Refused",
    "Table",
    "VerifiedGame",
    "bot_kind",
    "connect_board",
    "decode_moves",
    "encode_moves",
    "events",
    "register_driver",
    "register_opponent",
    "verify_game",
]

if TYPE_CHECKING:
    from pawnbridge import events
    from pawnbridge.boards.discovery.kinds import register_driver
    from pawnbridge.boards.vendors.driver import Driver
    from pawnbridge.bridge import Bridge
    from pawnbridge.connected_board import ConnectedBoard, connect_board
    from pawnbridge.errors import PawnbridgeError, Refused
    from pawnbridge.game import Action, Game
    from pawnbridge.lights import Light
    from pawnbridge.opponents.base import Opponent
    from pawnbridge.opponents.bot import bot_kind
    from pawnbridge.opponents.kinds import OpponentKind, register_opponent
    from pawnbridge.pawnshake.movecode import decode_moves, encode_moves
    from pawnbridge.sensing.reading import Reading
    from pawnbridge.store.signed import VerifiedGame, verify_game
    from pawnbridge.table.table import Table
else:
    # Every command imports this file, so a name's module is loaded only when the name is used.
    _MODULES = {
        "boards.discovery.kinds": ["register_driver"],
        "boards.vendors.driver": ["Driver"],
        "bridge": ["Bridge"],
        "connected_board": ["ConnectedBoard", "connect_board"],
        "errors": ["PawnbridgeError", "Refused"],
        "game": ["Action", "Game"],
        "lights": ["Light"],
        "opponents.base": ["Opponent"],
        "opponents.bot": ["bot_kind"],
        "opponents.kinds": ["OpponentKind", "register_opponent"],
        "pawnshake.movecode": ["decode_moves", "encode_moves"],
        "sensing.reading": ["Reading"],
        "store.signed": ["VerifiedGame", "verify_game"],
        "table.table": ["Table"],
    }

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'pawnbridge' has no attribute {name!r}")
        places = (f"{module}:{name}" for module, names in _MODULES.items() if name in names)
        return pkgutil.resolve_name(f"pawnbridge.{next(places, name)}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
