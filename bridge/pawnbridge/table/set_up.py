"""Setting up another start than the usual one, and taking a start from the pieces. No I/O.

Most sensors see only that a square is taken, so every Chess960 start looks like any other. There, a piece is
known only by when it was put down: the squares in doubt are cleared, and then filled one kind at a time.
"""

from collections.abc import Collection

import chess

from pawnbridge.errors import Refused
from pawnbridge.lights import Light
from pawnbridge.sensing.guidance import Guidance
from pawnbridge.sensing.hand_model import ReaderOptions
from pawnbridge.sensing.reading import EMPTY, Senses
from pawnbridge.session import GameSession
from pawnbridge.table.board_state import BoardState

_USUAL = chess.BaseBoard()
_KINDS = [chess.Piece.from_symbol(symbol) for symbol in "KQRBNPkqrbnp"]
_PAWN_RANKS = chess.SquareSet(chess.BB_RANK_2 | chess.BB_RANK_7)
_MOST_SQUARES_NAMED = 8


class SetUpGuide:
    """Serves one game on one board, before any move reader does."""

    def __init__(self, session: GameSession, board: BoardState) -> None:
        self.guidance: Guidance | None = None  # while it leads
        self.has_led = False  # so the way round is settled
        self._session, self._board = session, board
        self._steps: SetUpSteps | None = None
        self._done = ""  # the pieces that it has led to, as in a FEN

    @property
    def is_needed(self) -> bool:
        """Whether the game has yet to begin on this board, from another start than the usual one."""
        session, game, board = self._session, self._session.game, self._board
        has_moved = game and (session.pending or any(map(game.is_local, range(1, len(game.plies) + 1))))
        is_settled = session.start.fen.split()[0] in (chess.STARTING_BOARD_FEN, self._done)
        if has_moved or is_settled or not board.board.has_pieces:
            return False
        knows_pieces = board.is_sensing and board.connection and board.connection.senses is Senses.IDENTITY
        return not knows_pieces or bool(board.differences(session.start.board()))

    def leads(self, options: ReaderOptions, *, trusted: bool) -> bool:
        """Looks at the board. `trusted` says that the pieces are known to have stood in this game."""
        board, self.guidance = self._board, None
        assert board.connection and board.reading
        if trusted or not self.is_needed or board.connection.senses is Senses.IDENTITY:
            return False
        position = self._session.start.board()
        if not (self._steps and self._steps.position == position):
            self._steps = SetUpSteps(position, board, options.turned, options.dead_squares)
        board.turned = self._steps.turned
        self.guidance = self._steps.see(board.reading.squares)
        self.has_led |= self.guidance is not None
        if self.guidance is None:
            self._finish()
        return self.guidance is not None

    def skip(self) -> None:
        """The player says that the pieces stand right."""
        if self.guidance:
            self.has_led = False
            self._finish()

    def _finish(self) -> None:
        self._board.known_pieces = position = self._session.start.board()
        self._done, self._steps, self.guidance = position.board_fen(), None, None


class SetUpSteps:
    """Give it each reading, until its guidance is None."""

    def __init__(
        self, position: chess.Board, board: BoardState, turned: bool | None, dead: Collection[chess.Square]
    ) -> None:
        """`turned` is the setting, and `dead` is in the squares of a reading."""
        assert board.connection and board.reading
        self.position = position
        self._senses, squares = board.connection.senses, board.reading.squares
        self._view = self._senses.view(self.position)
        self.turned = self._likeliest_way_round(squares, board.turned) if turned is None else turned
        self._dead = {63 - square if self.turned else square for square in dead}
        self._asked: set[chess.Square] = set()
        self._right = self._right_already(self._in_game_squares(squares), board.known_pieces)
        self._in_doubt = set(chess.SQUARES) - self._right - self._dead  # not seen empty so far

    def see(self, squares: str) -> Guidance | None:
        squares = self._in_game_squares(squares)
        taken = {square for square in chess.SQUARES if squares[square] != EMPTY} - self._dead
        fitting = {square for square in taken if squares[square] == self._view[square]}
        self._right = (self._right | self._asked) & fitting
        self._in_doubt &= taken
        self._asked = set()
        if self._in_doubt:
            words = f"Take the pieces off {_named(self._in_doubt)}."
            if squares == self._view:
                words += " If all the pieces stand right already, continue."
            return Guidance(words, dict.fromkeys(taken - self._right, Light.REMOVE))
        if squares == self._view:  # also for a player who went ahead by the diagram
            return None
        picture = dict.fromkeys(taken - self._right, Light.REMOVE)
        steps = [f"Clear {_named(picture)}."] if picture else []
        for piece in _KINDS:
            wanted = set(self.position.pieces(piece.piece_type, piece.color)) - self._right - self._dead
            if wanted:
                self._asked = wanted - taken
                name = f"{chess.COLOR_NAMES[piece.color]} {chess.piece_name(piece.piece_type)}"
                steps.append(f"Put the {name}{'s' * (len(wanted) > 1)} on {_named(wanted)}.")
                break
        return Guidance(" ".join(steps), picture | dict.fromkeys(self._asked, Light.TO))

    def _in_game_squares(self, squares: str) -> str:
        """A dead square is taken to be right."""
        squares = squares[::-1] if self.turned else squares
        return "".join((self._view if at in self._dead else squares)[at] for at in chess.SQUARES)

    def _likeliest_way_round(self, squares: str, last: bool) -> bool:
        if self._view in (squares, squares[::-1]) and squares != squares[::-1]:
            return squares != self._view
        if self._senses is Senses.COLOUR and squares.count(EMPTY) == 32:
            near, far = squares[:16], squares[48:]
            if len(set(near)) == len(set(far)) == 1 and EMPTY not in near + far:
                return near[0] == "o"
        return last

    def _right_already(self, squares: str, known: chess.BaseBoard | None) -> set[chess.Square]:
        wanted, usual = self.position.piece_map(), self._senses.view(_USUAL)
        known_pieces = known.piece_map() if known else {}
        # Any other pattern than the usual one is on the board because somebody has set it up.
        if squares == self._view and (squares != usual or known_pieces == wanted):
            return set(wanted)
        # Whether the back ranks held the usual pieces was never seen, only assumed.
        pieces = {at: piece for at, piece in known_pieces.items() if piece != _USUAL.piece_at(at)}
        if all(squares[at] == usual[at] for at in _PAWN_RANKS):
            pieces = {at: piece for at, piece in _USUAL.piece_map().items() if at in _PAWN_RANKS} | pieces
        return {at for at, piece in pieces.items() if wanted.get(at) == piece}


def _named(squares: Collection[chess.Square]) -> str:
    if len(squares) > _MOST_SQUARES_NAMED:
        return "the lit squares"
    *others, last = map(chess.square_name, sorted(squares))
    return f"{', '.join(others)} and {last}" if others else last


def fen_on_board(board: BoardState, mover: chess.Color, turned: bool | None) -> str:
    """A side may castle if its king and rook stand where they start. No pawn may be taken en passant."""
    if not (board.connection and board.connection.senses is Senses.IDENTITY):
        raise Refused("This board cannot tell its pieces apart. Give the position as a FEN instead.")
    if not (board.reading and board.is_sensing):
        raise Refused("The board is out of reach. Check it, and try again.")
    squares = board.reading.squares
    position = chess.Board(None)
    for square, symbol in enumerate(
        squares[::-1] if (board.turned if turned is None else turned) else squares
    ):
        if symbol.lower() in chess.PIECE_SYMBOLS:
            position.set_piece_at(square, chess.Piece.from_symbol(symbol))
        elif symbol != EMPTY:
            raise Refused(f"The board does not know the piece on {chess.square_name(square)}.")
    position.turn = mover
    position.castling_rights = position.rooks & chess.BB_BACKRANKS
    number = position.chess960_pos(ignore_turn=True, ignore_castling=True)
    position.chess960 = number is not None and position.board_fen() != chess.STARTING_BOARD_FEN
    return position.fen()
