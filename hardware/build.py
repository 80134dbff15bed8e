"""Rebuilds hardware/generated. Stops, leaving a board's old files alone, if it breaks any rule."""

import shutil
import sys
import tempfile
from pathlib import Path

from hardware import (
    GENERATED,
    boards,
    case,
    circuit,
    fabrication,
    handwired,
    kicad,
    pictures,
    power,
    surface,
    tracing,
)
from hardware.netlist import Netlist
from pawnboard.wiring import Wiring
from pawnbridge.boards.pawnboard.wiring import load_wiring

_PICTURES = GENERATED / "pictures"


def main() -> None:
    absent = [tool for tool in ("kicad-cli", "openscad", "xvfb-run") if not shutil.which(tool)]
    if absent:
        sys.exit(f"{', '.join(absent)} not found. Run: sudo tools/get-hardware-tools")
    for folder in ("pictures", "case", "hand-wired"):
        (GENERATED / folder).mkdir(parents=True, exist_ok=True)

    netlists = circuit.netlists()
    for name, netlist in netlists.items():
        _board(name, netlist)
    _write("shopping-list.csv", fabrication.shopping_list(fabrication.whole_board(netlists)))
    _write("hand-wired/parts.csv", fabrication.shopping_list(handwired.PARTS))
    handwired.write_diagram(netlists["carrier"], GENERATED / "hand-wired/wiring.svg")
    _case()

    firmware = Wiring(load_wiring("reference"))
    placed = tracing.positions((GENERATED / "tile/tile-placement.csv").read_text(encoding="utf-8"))
    pictures.plot_map(tracing.trace(netlists["tile"], netlists["carrier"], placed), _PICTURES / "map.svg")
    pictures.plot_field(firmware.on[0], firmware.off[0], _PICTURES / "field.svg")
    currents = power.worst_case_ma(netlists, firmware.led_limit_ma)
    for load, milliamps in {**currents, "From USB, at worst": sum(currents.values())}.items():
        print(f"{milliamps:4.0f} mA  {load}")


def _board(name: str, netlist: Netlist) -> None:
    folder = GENERATED / name
    with tempfile.TemporaryDirectory() as private:
        scratch = Path(private, name)  # Copying the temporary folder itself would copy its permissions.
        project = boards.make_project(name, netlist, scratch)
        if findings := kicad.findings(project):
            sys.exit("\n".join([f"The {name} breaks KiCad's rules:", *findings]))
        print(f"{name}: no ERC or DRC findings")
        board = project.with_suffix(".kicad_pcb")
        boards.write_pdf(project, scratch / f"{name}-schematic.pdf")
        for side in ("top", "bottom") if name == "tile" else ("top",):
            pictures.render(board, side, _PICTURES / f"{name}-{side}.png")
            pictures.shrink(
                _PICTURES / f"{name}-{side}.png", 1400 if (name, side) == ("tile", "top") else 900
            )
        fabrication.write_gerbers(board, scratch / f"{name}-gerbers.zip")
        placement = fabrication.placement(board)
        shutil.copytree(scratch, folder, ignore=shutil.ignore_patterns("*.kicad_prl"), dirs_exist_ok=True)
    _write(f"{name}/{name}-placement.csv", placement)
    _write(f"{name}/{name}-bom.csv", fabrication.bill_of_materials(netlist))


def _case() -> None:
    _write("case/boards.scad", case.board_sizes())
    for part in case.PARTS:
        case.export(part, GENERATED / f"case/{part}.stl")
    for view in ("exploded", "section"):
        case.draw(view, _PICTURES / f"case-{view}.png")
        pictures.shrink(_PICTURES / f"case-{view}.png", 1200)
    surface.write(GENERATED / "case/surface.pdf")


def _write(name: str, text: str) -> None:
    (GENERATED / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
