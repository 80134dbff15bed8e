"""Works out the next request that brings the firmware's game up to the host's. No I/O.

Moves that the board has checked before are replayed in bulk after a reconnect or a takeback. All
others go one at a time through the full check, and so does the opponent's last move after a reconnect.
"""

import struct
from dataclasses import astuple, dataclass

import chess

from pawnboard import protocol
from pawnbridge.boards.base import BoardTarget
from pawnbridge.game import Game, Ply, shared_length


@dataclass(frozen=True)
class SyncRequest:
    kind: int
    message: bytes
    game: Game | None
    held: tuple[Ply, ...] = ()  # the board's moves once it has agreed
    lowest_seq: int = 1

    def answer(self) -> bytes:
        """What a board that agrees will say."""
        return move_bytes(self.held[-1].move) if self.kind == protocol.MOVE else b""


_FORGET = SyncRequest(protocol.FORGET, b"", None)


def move_bytes(move: chess.Move) -> bytes:
    return bytes([move.from_square, move.to_square, move.promotion - chess.PAWN if move.promotion else 0])


def same_game(one: Game | None, other: Game | None) -> bool:
    if one is None or other is None:
        return one is other
    return all(getattr(one, key) == getattr(other, key) for key in ("id", "color", "start", "signing"))


class FirmwareSync:
    def __init__(self, target: BoardTarget) -> None:
        self._target = target
        self._checked: tuple[Ply, ...] = ()  # of this game, in any connection
        self._highest_seq = 0
        self._recheck: int | None = None  # the index of the ply that must show its proof again
        self._board = _FORGET
        self._refused: SyncRequest | None = None

    def game_changed(self, before: Game | None) -> bool:
        """Tells whether the game now ends in an opponent's move that is news."""
        game = self._target.game
        known = before.plies if before and same_game(before, game) else None
        if known is None:
            # The moves of a resumed game were checked when they were made.
            self._recheck = self._last_of_opponent()
            self._checked = game.plies[: self._recheck] if game else ()
            self._highest_seq = _highest_seq(game, len(self._checked)) if game else 0
        if game is None:
            return False
        self._checked = self._checked[: shared_length(self._checked, game.plies)]
        if self._recheck is not None and self._recheck >= len(game.plies):
            self._recheck = None
        count = len(game.plies)
        return shared_length(known or (), game.plies) < count and not game.is_local(count)

    def reconnected(self) -> None:
        self._board = _FORGET
        self._refused = None
        self._recheck = self._last_of_opponent()

    @property
    def is_blocked(self) -> bool:
        """The board refused a move that the game still holds."""
        return self._refused is not None and self._leads_to_game(self._refused)

    @property
    def is_settled(self) -> bool:
        """The board has agreed to the whole game."""
        plies = self._target.game.plies if self._target.game else ()
        return not self._refused and len(self._board.held) == len(plies) and self._leads_to_game(self._board)

    def next_request(self, may_light: bool) -> SyncRequest | None:
        """A move that is news is always lit; one that is checked again, only with `may_light`."""
        game, board = self._target.game, self._board
        if self.is_settled or self.is_blocked:
            return None
        if game is None:
            return _FORGET
        if self._refused or not self._leads_to_game(board):
            return SyncRequest(protocol.START, _start(game), game)
        done, trusted = len(board.held), len(self._checked)
        is_recheck = done == self._recheck and done < trusted
        if self._recheck is not None and done <= self._recheck:
            trusted = min(trusted, self._recheck)
        # Records that were taken back stay spent, except while the last one is checked again.
        awaits_recheck = trusted < len(self._checked)
        lowest_seq = 1 + (_highest_seq(game, trusted) if awaits_recheck else self._highest_seq)
        if done < trusted or board.lowest_seq < lowest_seq:
            held = game.plies[: max(done, min(trusted, done + protocol.REPLAY_PLIES))]
            pairs = bytes(byte for ply in held[done:] for byte in (ply.code, ply.legal))
            message = struct.pack(protocol.REPLAY_LAYOUT, done + 1, lowest_seq) + pairs
            return SyncRequest(protocol.REPLAY, message, game, held, lowest_seq)
        return self._move(game, done + 1, light=done + 1 == len(game.plies) and (may_light or not is_recheck))

    def agreed(self, request: SyncRequest) -> None:
        self._board, self._refused = request, None
        if request.kind == protocol.MOVE and same_game(request.game, self._target.game):
            self._highest_seq = max(self._highest_seq, request.lowest_seq - 1)
            if len(request.held) - 1 == self._recheck:
                self._recheck = None
            if len(request.held) > len(self._checked) and self._leads_to_game(request):
                self._checked = request.held

    def refused(self, request: SyncRequest) -> None:
        self._refused = request

    def _move(self, game: Game, number: int, light: bool) -> SyncRequest:
        ply, lowest_seq = game.plies[number - 1], self._board.lowest_seq
        flags = protocol.LIGHT * light | protocol.TURNED * self._target.turned
        message = struct.pack(protocol.MOVE_LAYOUT, flags, number, ply.code, ply.legal, move_bytes(ply.move))
        if ply.proof and game.signing and not game.is_local(number):
            message += struct.pack(protocol.PROOF_LAYOUT, *astuple(ply.proof))
            lowest_seq = ply.proof.seq + 1
        return SyncRequest(protocol.MOVE, message, game, game.plies[:number], lowest_seq)

    def _leads_to_game(self, request: SyncRequest) -> bool:
        plies = self._target.game.plies if self._target.game else ()
        return same_game(request.game, self._target.game) and request.held == plies[: len(request.held)]

    def _last_of_opponent(self) -> int | None:
        game = self._target.game
        count = len(game.plies) if game else 0
        last_two = (index for index in (count - 1, count - 2) if index >= 0)
        return next((index for index in last_two if game and not game.is_local(index + 1)), None)


def _highest_seq(game: Game, count: int) -> int:
    """The seq of the opponent's last move among the first so many plies."""
    proofs = (game.plies[number - 1].proof for number in range(count, 0, -1) if not game.is_local(number))
    return next((proof.seq for proof in proofs if proof), 0)


def _start(game: Game) -> bytes:
    opponent = {None: protocol.EMPTY, chess.WHITE: protocol.BLACK, chess.BLACK: protocol.WHITE}[game.color]
    keys = (game.signing.genesis_hash, game.signing.opponent_key) if game.signing else (b"", b"")
    start = struct.pack(protocol.START_LAYOUT, opponent, game.signing is not None, *keys)
    return start + game.start.board().epd(shredder=game.chess960).encode()
