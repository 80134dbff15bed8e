"""The hardware tools are optional, so tests import them, and what is built on them, through `load`."""

import importlib
import importlib.util

import pytest

from hardware import kicad
from pawnboard.wiring import Wiring
from pawnbridge.boards.pawnboard.wiring import load_wiring
from tests.rig.tools import missing, need

EXTRA = ("gerbonara", "magpylib", "matplotlib", "schemdraw", "sexpdata", "skidl", "trimesh")


@pytest.fixture(scope="session")
def load():
    if not all(map(importlib.util.find_spec, EXTRA)):
        missing("the hardware extra: pip install -e '.[hardware]'")
    return importlib.import_module


@pytest.fixture(scope="session")
def circuit(load):
    need("kicad-cli")
    if not kicad.SYMBOLS.is_dir():
        missing("KiCad's libraries: tools/get-hardware-tools")
    return load("hardware.circuit")


@pytest.fixture(scope="session")
def netlists(circuit):
    return circuit.netlists()


@pytest.fixture
def reference():
    return Wiring(load_wiring("reference"))
