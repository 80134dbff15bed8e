"""The reference board that `--board virtual` gives to calibrate and doctor."""

from collections.abc import Sequence

from pawnboard.wiring import Wiring
from pawnbridge.boards.pawnboard.wiring import load_wiring
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.simulation.faulty.netlist import Bridge, Fault, Open
from pawnbridge.simulation.faulty.tiles import FaultyTiles, tile_netlist


def practice_board(faults: Sequence[Fault], mirrored: bool) -> VirtualBoard:
    built = load_wiring("reference")
    if mirrored:
        built |= {key: [square ^ 7 for square in built[key]] for key in ("squares", "led_squares")}
    return VirtualBoard(circuit=FaultyTiles(Wiring(built), faults))


def parse_fault(text: str) -> Fault:
    """Reads "tile2.U17.10" as that pin open, and "tile2.U17.10+11" as two pins bridged."""
    known = {pin.casefold(): pin for pin in tile_netlist(4).nets}
    part, _, numbers = "".join(text.casefold().split()).rpartition(".")
    names = [f"{part}.{number}" for number in numbers.split("+")]
    if len(names) > 2 or not all(name in known for name in names):
        raise ValueError("Name a pin, such as tile2.U17.10 or carrier.A1.4, or two, such as tile1.U5.2+3.")
    return Bridge(known[names[0]], known[names[1]]) if len(names) == 2 else Open(known[names[0]])
