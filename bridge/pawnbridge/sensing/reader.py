"""Readings in; moves, questions and guidance out.

Time passes only through readings, and the board is judged only when the `deadline` has come. So the
same inputs always give the same findings, which is what lets a trace be replayed.
"""

from dataclasses import replace

import chess

from pawnbridge.errors import Refused
from pawnbridge.game import TimeControl, shared_length
from pawnbridge.sensing.dialogue import Dialogue
from pawnbridge.sensing.findings import Finding, Made, Rewound
from pawnbridge.sensing.footing import DISORDER_SQUARES, Footing
from pawnbridge.sensing.guidance import Guidance, carry_out, seen_guidance
from pawnbridge.sensing.guide import Guide
from pawnbridge.sensing.habits import ReaderOptions
from pawnbridge.sensing.hold import Hold, Seen
from pawnbridge.sensing.journal import Journal, Log, position_keys
from pawnbridge.sensing.judge import judge
from pawnbridge.sensing.ledger import Ledger, ends_of
from pawnbridge.sensing.lines import judge_lines
from pawnbridge.sensing.orientation import Orientation
from pawnbridge.sensing.question import Question
from pawnbridge.sensing.reading import EMPTY, Reading, Senses
from pawnbridge.sensing.revision import Reviser, Revision
from pawnbridge.sensing.scene import MAX_OWED, Scene
from pawnbridge.sensing.track import Sight
from pawnbridge.sensing.verdict import Verdict
from pawnbridge.sensing.waits import Waits


class MoveReader:
    """Reads one game. `local` is who plays at this board, None for both.

    With `rewinds`, putting the pieces back takes moves back. With `rested`, the game has lain unwatched
    for so long that a move which already stands on the board is asked about, not believed.
    With `guides_only` it finds no move, and only leads the pieces to the position. `known_pieces` are those
    that are left standing from another position, which the sensors may not tell from the right ones.
    A move is `seen` first, and made once it has stood for `hold_ms`. `clock` only goes into the trace.
    """

    def __init__(
        self,
        position: chess.Board,
        local: chess.Color | None,
        senses: Senses,
        scan_ms: int,
        habits: ReaderOptions = ReaderOptions(),  # noqa: B008
        *,
        rewinds: bool = False,
        rested: bool = False,
        guides_only: bool = False,
        known_pieces: chess.BaseBoard | None = None,
        hold_ms: int | None = 0,
        clock: TimeControl | None = None,
        log: Log | None = None,
    ) -> None:
        self._local, self._guides_only, self._known_pieces = local, guides_only, known_pieces
        self._scene = scene = Scene(position, senses, Waits.of(scan_ms, habits.patience), habits.dead_squares)
        self._orientation = Orientation(scene, habits.turned)
        self._footing = Footing(scene, resumed=bool(position.move_stack) and not rested)
        self._dialogue = Dialogue(scene)
        self._guide = Guide(scene, show_legal_squares=habits.show_legal_squares)
        self._reviser = Reviser(scene, self._footing, local) if rewinds else None
        self._journal = Journal(log) if log else None
        self._hold = Hold(hold_ms)
        self._guidance: Guidance | None = None
        self._has_read = self._lacks_only_unseen_pieces = False
        if self._journal:
            more: dict[str, object] = {"rewinds": rewinds, "rested": rested}
            if hold_ms != 0 or clock:
                more |= {"clock": clock and str(clock), "hold": hold_ms}
            self._journal.begin(position, local, senses, scan_ms, habits, more)
        if position.move_stack and position.turn == local:
            scene.ledger.rewind(scene.ledger.ply_count - 1)
            scene.owe(position.peek())

    @property
    def position(self) -> chess.Board:
        """The game as it stands, with its moves. Do not change it."""
        return self._scene.position

    @property
    def deadline(self) -> int | None:
        """A reading is wanted at this time, whether or not anything has changed."""
        alarm = self._scene.alarm
        return alarm.now + 1 if self._hold.awaits_reading else alarm.deadline

    @property
    def seen(self) -> Seen | None:
        return self._hold.seen

    @property
    def in_sync(self) -> bool:
        return self._has_read and not self._scene.wrong

    @property
    def is_ready(self) -> bool:
        """In sync, or as near as it will get if a square is dead. Enough to start a game."""
        return self.in_sync or self._lacks_only_unseen_pieces

    @property
    def turned(self) -> bool:
        return self._orientation.turned

    @property
    def question(self) -> Question | None:
        return self._dialogue.asking.question if self._dialogue.asking and not self.seen else None

    @property
    def guidance(self) -> Guidance:
        if not self._has_read:
            return carry_out(self._scene.owed[0]) if self._scene.owed else Guidance()
        if self.seen:
            return seen_guidance(self.position, self.seen.move)
        if self._guidance is None:
            self._guidance = self._guide.guidance(self._dialogue.asking, our_turn=self._our_turn)
        return self._guidance

    def see(self, reading: Reading) -> list[Finding]:
        scene = self._scene
        scene.alarm.now = reading.t_ms
        squares = self._orientation.in_game_squares(reading.squares)
        is_news = squares != scene.squares or reading.after_gap or not self._has_read
        is_due = scene.alarm.rings or self._hold.awaits_reading
        if not is_news and not is_due:
            return []
        if self._journal:
            self._journal.reading(reading)
        self._guidance = None
        self._hold.note_reading(reading.t_ms, after_gap=reading.after_gap)
        if reading.after_gap:
            self._hold.seen = None
        if is_news:
            self._take_in(squares, Sight.AFTER_GAP if reading.after_gap else Sight.WATCHED)
        every_reading_counts = self._local is None and not scene.waits.glance
        return self._judge() if is_due or every_reading_counts else []

    def play(self, move: chess.Move) -> list[Finding]:
        """Adds the opponent's move, or one entered by hand, for a hand to carry out."""
        if not self.position.is_legal(move):
            raise Refused(f"{move.uci()} is not legal in this position.")
        move = self.position.parse_uci(move.uci())  # castling may come as the king taking its rook
        self._note("enter" if self._our_turn else "remote", move.uci())
        if self._our_turn and self._looks_made(move):
            self._commit(move)  # it was made already, though the board could not tell
        else:
            self._owe(move)
        return self._judge()

    def follow(self, position: chess.Board) -> list[Finding]:
        """Goes to another position, as after a takeback or a refused move."""
        scene = self._scene
        self._note("follow", position_keys(position))
        ours, theirs = self.position.move_stack, position.move_stack
        same_game = position.root() == self.position.root()
        shared = shared_length(ours, theirs) if same_game else 0
        if same_game and shared == len(ours):
            for move in theirs[shared:]:
                self._owe(move)
        else:
            if self._footing.begun:
                scene.stood = scene.ledger.position_at(len(ours) - len(scene.owed))
                scene.is_going_back = True
            scene.ledger = Ledger(position, scene.senses)
            self._start_over(ours[shared] if same_game else None)
        return self._judge()

    def answer(self, move: chess.Move) -> list[Finding]:
        """Takes the player's word for one of `question.moves`."""
        if not self.question or move not in self.question.moves:
            raise Refused("The board has changed, and that question is no longer open.")
        self._note("answer", move.uci())
        return [self._commit(move), *self._judge()]

    def choose(self, piece: chess.PieceType) -> list[Finding]:
        """Answers the promotion question by the piece alone, even a moment before it is put."""
        self._note("choose", chess.piece_symbol(piece))
        self._dialogue.promotion = piece
        return self._judge()

    def set_hold(self, hold_ms: int | None) -> list[Finding]:
        """None is endless: a move is then made only by `end_hold`. It applies to a move already seen, too."""
        if hold_ms == self._hold.length_ms:
            return []
        self._note("hold", hold_ms)
        self._hold.length_ms = hold_ms
        return self._judge()

    def end_hold(self) -> None:
        """The move that stands at the next reading has no hold. It need not have been seen yet."""
        self._note("send", True)
        self._hold.awaits_reading = self._has_read

    @property
    def _our_turn(self) -> bool:
        return self._local in (None, self.position.turn) and not self._guides_only

    def _note(self, key: str, value: object) -> None:
        if self._journal:
            self._journal.input(max(0, self._scene.alarm.now), key, value)

    def _looks_made(self, move: chess.Move) -> bool:
        """Whether the piece has left, and every move before it has been carried out as far as can be seen."""
        scene = self._scene
        earlier = scene.wrong.intersection(at for owed in scene.owed for at in owed.ends) - {move.to_square}
        has_left = scene.squares[move.from_square] == EMPTY and self._has_read
        is_seen = self._footing.firm or scene.track.watched(move.from_square)
        return has_left and is_seen and scene.missing(earlier) == earlier

    def _owe(self, move: chess.Move) -> None:
        self._scene.owe(move)
        self._dialogue.close()
        self._hold.clear()
        self._guide.correcting = not self._footing.begun
        if self._reviser:
            self._reviser.forget()
        if len(self._scene.owed) > MAX_OWED:
            self._start_over()

    def _start_over(self, withdrawn: chess.Move | None = None) -> None:
        """Believes nothing until the pieces stand in the game's position."""
        self._scene.cancel_owed()
        self._footing.lose(withdrawn)
        self._hold.clear()
        self._dialogue.close()
        self._guide.correcting = True
        if self._reviser:
            self._reviser.forget()

    def _take_in(self, squares: str, sight: Sight) -> None:
        """Only notes the change. Judging can wait, since nothing is believed at once."""
        scene, first = self._scene, not self._has_read
        scene.see(squares, Sight.FROM_THE_START if first else sight)
        self._lacks_only_unseen_pieces = False
        if first:
            self._has_read = True
            self._orientation.follow_the_pieces(setting_up=True)
            scene.take_stock()
            if self._known_pieces:
                scene.stood = self._known_pieces.copy()
            self._guide.correcting = not scene.shows(scene.view_before_owed)
        self._footing.see_change(first=first)
        only_lifted = scene.wrong and self._footing.firm and not (scene.owed or scene.track.any_landing)
        wait = scene.waits.nag if only_lifted and not self.question else scene.waits.brush
        scene.alarm.reached(scene.alarm.now + wait)

    def _judge(self) -> list[Finding]:
        """Acts on whatever is due, and sets the next deadline."""
        self._guidance = None
        findings: list[Finding] = []
        while True:
            self._scene.alarm.deadline = None
            found = self._step() if self._has_read else []
            if not found:
                return findings
            findings += found

    def _step(self) -> list[Finding]:
        scene, footing, dialogue = self._scene, self._footing, self._dialogue
        self._orientation.follow_the_pieces(setting_up=not footing.begun)
        if footing.firm:
            self._orientation.follow_the_first_move(our_turn=self._our_turn, binds=self._local is not None)
        scene.settle_owed()
        footing.seek()
        self._lacks_only_unseen_pieces = bool(scene.wrong) and footing.lacks_only_unseen_pieces()
        verdicts = self._verdicts()
        if self.seen and all(verdict.move != self.seen.move for verdict in verdicts):
            self._hold.seen = None
        if not scene.wrong and not verdicts and not dialogue.is_being_answered():
            self._rest()
            return []

        sure = [verdict for verdict in verdicts if verdict.doubt is None]
        if verdict := sure[0] if len(sure) == 1 else dialogue.answer(verdicts):
            if not scene.alarm.reached(verdict.due_ms):
                return []
            return [self._commit(verdict.move, verdict.done_ms)] if self._has_stood(verdict) else []
        self._hold.seen = None
        if self._reviser and not sure and (revision := self._reviser.revision(verdicts)):
            return self._revise(self._reviser, revision) if scene.alarm.reached(revision.due_ms) else []
        dialogue.update(sure or verdicts)
        if scene.wrong:
            self._guide.consider()
        return []

    def _has_stood(self, verdict: Verdict) -> bool:
        scene, hold, move = self._scene, self._hold, verdict.move
        has_reply = self._local is None and scene.wrong_beyond(move)
        if hold.length_ms == 0 or has_reply or (move.promotion and self._dialogue.promotion):
            return True
        landed_ms = scene.track.steady_since(ends_of(self.position, move, scene.senses))
        if hold.is_over(move, landed_ms, scene.alarm.now):
            return True
        if hold.seen and hold.seen.due_ms is not None:
            scene.alarm.reached(hold.seen.due_ms)
        return False

    def _verdicts(self) -> list[Verdict]:
        scene = self._scene
        may_hide_a_move = scene.wrong or (scene.blind and scene.track.changes)
        if not self._our_turn or not may_hide_a_move or len(scene.wrong) >= DISORDER_SQUARES:
            return []
        verdicts = judge(scene)
        may_be_a_line = self._local is None and self._footing.believes and scene.track.any_landing
        if may_be_a_line and all(verdict.doubt for verdict in verdicts):
            lines = judge_lines(scene)
            verdicts = lines if any(verdict.doubt is None for verdict in lines) else verdicts or lines
        return self._footing.temper(verdicts)

    def _rest(self) -> None:
        """The board shows the game."""
        self._footing.gain()
        self._dialogue.close()
        self._guide.correcting = bool(self._scene.impostors())
        self._scene.rest()

    def _commit(self, move: chess.Move, done_ms: int | None = None) -> Made:
        self._scene.commit(move, done_ms, both_play_here=self._local is None)
        self._footing.gain()
        self._dialogue.close()
        self._guide.correcting = False
        self._orientation.settle()
        if self._reviser:
            self._reviser.note_move()
        now, hold = self._scene.alarm.now, self._hold
        made = Made(now, move, None if hold.length_ms == 0 else hold.seen_ms(move, now))
        hold.clear()
        return made

    def _revise(self, reviser: Reviser, revision: Revision) -> list[Finding]:
        now = self._scene.alarm.now
        findings: list[Finding] = []
        if revision.keep < self._scene.ledger.ply_count:
            findings.append(Rewound(now, revision.keep))
        findings += [Made(now, move) for move in revision.moves]
        reviser.apply(revision)
        self._dialogue.close()
        if revision.ending:
            findings.append(replace(revision.ending, t_ms=now))
        elif not self.position.move_stack:
            self._orientation.reopen()
        return findings
