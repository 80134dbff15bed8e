"""Follows a game by its move codes, and vouches for each move before it may be lit."""

import hashlib
import struct

from pawnboard import protocol, roles, rules
from pawnboard.crypto.ed25519 import Verifier
from pawnboard.protocol import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from pawnboard.interfaces import Picture, Slices

_COLOURS = (0, rules.WHITE, rules.BLACK)
_MOVE_BYTES = struct.calcsize(protocol.MOVE_LAYOUT)
_PROOF_BYTES = struct.calcsize(protocol.PROOF_LAYOUT)


class Checker:
    """One game. Whether it is signed, and by whom, is fixed here and cannot change."""

    def __init__(self, start: bytes, before: "Checker | None" = None) -> None:
        """Takes a START message. Tables made for the same key in the game `before` are kept."""
        opponent, signed, genesis_hash, key = protocol.unpack(protocol.START_LAYOUT, start)
        try:
            self._position = rules.Position(start[struct.calcsize(protocol.START_LAYOUT) :].decode())
            self._opponent = _COLOURS[opponent]
        except (ValueError, IndexError):
            raise Refusal(protocol.MALFORMED, "the start position cannot be read")
        self._genesis_hash: bytes = genesis_hash
        self._key: bytes = key
        self._verifier: Verifier | None = None
        self._preparing: Iterable[None] = ()
        if signed and before and before._verifier and before._key == key:
            self._verifier, self._preparing = before._verifier, before._preparing
        elif signed:
            self._verifier = Verifier(key)
            self._preparing = self._verifier.prepare()
        self._ply = 1
        self._lowest_seq = 1
        self._moves: list[int] = []
        self._listing = self._list_moves()

    def work_ahead(self) -> bool:
        """Does one slice of what the next move will need. False once nothing is left."""
        return _advance(self._listing) or _advance(self._preparing)

    def replay(self, message: bytes) -> "Slices[None]":
        """Catches up on moves that were checked before. They are compared, but give no picture."""
        first_ply, lowest_seq = protocol.unpack(protocol.REPLAY_LAYOUT, message)
        self._lowest_seq = max(self._lowest_seq, lowest_seq)
        pairs = message[struct.calcsize(protocol.REPLAY_LAYOUT) :]
        for at in range(0, len(pairs) - 1, 2):
            self._play((yield from self._decode(first_ply + at // 2, pairs[at], pairs[at + 1])))

    def check(self, message: bytes) -> "Slices[tuple[int, Picture]]":
        """Plays a MOVE message. Returns the move and what to light for it, or raises Refusal."""
        flags, ply, code, legal, hosts_move = protocol.unpack(protocol.MOVE_LAYOUT, message)
        move = yield from self._decode(ply, code, legal)
        is_opponents = self._position.turn == self._opponent
        if is_opponents and self._verifier:
            yield from self._verify(self._verifier, code, message[_MOVE_BYTES:])
        if bytes(rules.parts(move)) != hosts_move:
            raise Refusal(protocol.DISAGREE, f"the board reads code {code} at ply {ply} as another move")
        picture = _picture(self._position, move)
        self._play(move)
        if not (is_opponents and flags & protocol.LIGHT):
            return move, {}
        king = self._position.checked_king()
        if king is not None:
            picture[king] = roles.CHECK
        if flags & protocol.TURNED:
            picture = {63 - square: role for square, role in picture.items()}
        return move, picture

    def _decode(self, ply: int, code: int, legal: int) -> "Slices[int]":
        yield from self._listing
        if ply != self._ply:
            raise Refusal(protocol.DISAGREE, f"the computer is at ply {ply} and the board at {self._ply}")
        count = len(self._moves)
        if legal != count:
            raise Refusal(
                protocol.DISAGREE, f"at ply {ply} the computer counts {legal} legal moves, the board {count}"
            )
        if code >= count:
            raise Refusal(protocol.OUT_OF_RANGE, f"ply {ply} has code {code}, but only {count} legal moves")
        return self._moves[code]

    def _verify(self, verifier: Verifier, code: int, proof: bytes) -> "Slices[None]":
        if len(proof) != _PROOF_BYTES:
            raise Refusal(protocol.BAD_SIGNATURE, f"ply {self._ply} came without a signature")
        seq, seen, at, prev, seen_hash, signature = struct.unpack(protocol.PROOF_LAYOUT, proof)
        if seq < self._lowest_seq:
            raise Refusal(protocol.REPLAYED, f"ply {self._ply} has seq {seq}, below {self._lowest_seq}")
        body = struct.pack(">32sI32sIBHB", prev, seen, seen_hash, at, code, self._ply, len(self._moves))
        signer = 0 if self._opponent == rules.WHITE else 1
        header = b"PSREC001" + self._genesis_hash + struct.pack(">BI", signer, seq)
        if not (yield from verifier.check(header + hashlib.sha256(body).digest(), signature)):
            raise Refusal(protocol.BAD_SIGNATURE, f"the opponent's key did not sign ply {self._ply}")
        self._lowest_seq = seq + 1

    def _play(self, move: int) -> None:
        self._position.play(move)
        self._ply += 1
        self._listing = self._list_moves()

    def _list_moves(self) -> "Slices[None]":
        self._moves = yield from self._position.list_moves()


def _advance(work: "Iterable[None]") -> bool:
    for _ in work:
        return True
    return False


def _picture(before: rules.Position, move: int) -> "Picture":
    picture = {}
    for origin, target in before.carried(move):
        if origin != target:
            picture[origin] = roles.FROM
            picture.setdefault(target, roles.TO)  # in Chess960, a square must be left before it is filled
    captured = before.captured_square(move)
    if captured is not None:
        picture[captured] = roles.REMOVE
    return picture
