"""The signed game as one line of text. A signature covers every field, so any change to it fails."""

import base64
import binascii
import re
from dataclasses import replace

import chess

from pawnbridge.pawnshake import keys
from pawnbridge.pawnshake.encoding import Invalid, Reader, parse, varint
from pawnbridge.pawnshake.genesis import Genesis
from pawnbridge.pawnshake.record_log import MAX_RECORDS, RecordLog
from pawnbridge.pawnshake.records import Fork, Record

PREFIX = "pawnbridge-signed-game-"
VERSION = "1"
MAX_BYTES = 2 << 20
_LAYOUT = str.maketrans("", "", " \t\r\n")  # what editors and mail programs add


def encode(log: RecordLog) -> str:
    parts = [log.genesis.encoded]
    for chain in (log.chains[chess.WHITE], log.chains[chess.BLACK]):
        parts += [varint(len(chain)), *(linked.record.unsigned() for linked in chain)]
        parts += [linked.record.signature for linked in chain[-1:]]
    parts += [varint(len(log.forks)), *sorted(fork.encode() for fork in log.forks.values())]
    return f"{PREFIX}{VERSION}:{base64.b64encode(b''.join(parts)).decode()}\n"


def decode(text: str) -> RecordLog:
    """Raises Invalid unless both players signed exactly this."""
    match = re.fullmatch(rf"{PREFIX}([0-9]+):(.*)", text.translate(_LAYOUT))
    if not match:
        raise Invalid("it does not start as `pawnbridge games export --signed` writes it")
    if match[1] != VERSION:
        raise Invalid(f"it is not of version {VERSION}, so a newer pawnbridge may have written it")
    try:
        data = base64.b64decode(match[2].encode())
    except binascii.Error as error:
        raise Invalid("it is cut short or altered") from error
    if base64.b64encode(data).decode() != match[2]:
        raise Invalid("it has been altered")
    return parse(data, _read)


def _read(reader: Reader) -> RecordLog:
    genesis = Genesis.read(reader)
    genesis.check()
    white, black = _read_chain(reader), _read_chain(reader)
    forks = [Fork.read(reader) for _ in range(reader.varint(2))]
    if len(forks) == 2 and (forks[0].first.color, forks[1].first.color) != (chess.WHITE, chess.BLACK):
        raise Invalid("the evidence of forks is out of order")
    return RecordLog.rebuild(genesis, white, black, forks)


def _read_chain(reader: Reader) -> list[Record]:
    chain = [Record.read(reader, signed=False) for _ in range(reader.varint(MAX_RECORDS))]
    if chain:
        chain[-1] = replace(chain[-1], signature=reader.take(keys.SIGNATURE_BYTES))
        # The full check needs the game replayed, as each move's signature covers the number of legal moves.
        if not keys.could_be_signature(chain[-1].signature):
            raise Invalid("a signature does not match the records")
    return chain
