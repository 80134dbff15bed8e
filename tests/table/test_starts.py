"""Games from another start, at a table with the real firmware."""

from contextlib import asynccontextmanager

import chess
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pawnboard.config import StoredConfig
from pawnbridge.boards.base import Connected
from pawnbridge.bridge import Bridge
from pawnbridge.console.typed import obey
from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.lights import Light
from pawnbridge.opponents import friend
from pawnbridge.opponents.bot import bot_kind
from pawnbridge.opponents.kinds import Options
from pawnbridge.opponents.starts import fen_start, requested_start
from pawnbridge.pgn import stored_pgn
from pawnbridge.sensing.reading import Reading, Senses
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.simulation.hands import carry_out
from pawnbridge.start import Start
from pawnbridge.table.board_state import BoardState
from pawnbridge.table.set_up import SetUpSteps, fen_on_board
from pawnbridge.table.states import TableState
from tests.rig import devices
from tests.rig.commands import commands
from tests.rig.friends import home_of
from tests.rig.seat import seated as seat_for
from tests.rig.wires import OverSerial
from tests.table.seating import Puppet, seated

ENDING = "8/8/4k3/8/8/8/4P3/R3K3 b Q - 0 40"
CASTLER = bot_kind(
    "castler", lambda board: next(board.generate_castling_moves(), next(iter(board.legal_moves)))
)


def bot(home, **options):
    return CASTLER.new(home, Options(options))


def board_showing(pieces, senses, turned=False):
    board = BoardState(VirtualBoard())
    board.take(Connected("board", senses, 20))
    board.take(Reading(0, senses.view(pieces)[:: -1 if turned else 1]))
    return board


def piece_asked_for(words):
    color, name = words.rpartition("Put the ")[2].split()[:2]
    return chess.Piece(chess.PIECE_NAMES.index(name.removesuffix("s")), color == "white")


async def follow_the_lights(seat, until=None):
    """A player who has only the LEDs and the words, and does not know the position."""
    await seat.until(lambda: seat.table.view().set_up_by_kinds)
    while (view := seat.table.view()).set_up_by_kinds:
        await seat.until(lambda view=view: seat.board.lit == view.lights)
        square, light = next(iter(view.lights.items()))
        seat.board.put(square, piece_asked_for(view.words) if light is Light.TO else None)
        await seat.until(lambda view=view: seat.table.view().lights != view.lights)
    await seat.until(until or (lambda: seat.table.state is TableState.PLAYING))


@settings(max_examples=25, deadline=None)
@given(
    st.integers(0, 959),
    st.integers(0, 959),
    st.sampled_from([Senses.OCCUPANCY, Senses.COLOUR]),
    st.randoms(use_true_random=True),
)
def test_the_steps_lead_from_any_start_to_any_other_whatever_the_hand_does(before, after, senses, chance):
    pieces, wanted = Start.numbered(before).board(), Start.numbered(after).board()
    steps = SetUpSteps(wanted, board_showing(pieces, senses), None, ())
    for _ in range(200):
        if (guidance := steps.see(senses.view(pieces))) is None:
            break
        square = chance.choice(sorted(guidance.picture))
        if chance.random() < 0.1:  # a piece is knocked over, or put where nothing is asked for
            slip = chance.choice(sorted(set(chess.SQUARES) - set(guidance.picture)))
            pieces.set_piece_at(slip, None if wanted.piece_at(slip) else chess.Piece.from_symbol("Q"))
        elif guidance.picture[square] is Light.TO:
            pieces.set_piece_at(square, piece_asked_for(guidance.words))
        else:
            pieces.remove_piece_at(square)
    assert guidance is None and pieces.board_fen() == wanted.board_fen()


@pytest.mark.parametrize("turned", [False, True])
def test_a_position_that_stands_already_needs_no_steps(turned):
    wanted = chess.Board(ENDING)
    board = board_showing(wanted, Senses.OCCUPANCY, turned)
    steps = SetUpSteps(wanted, board, None, ())
    assert steps.see(board.reading.squares) is None and steps.turned == turned


def test_colours_show_that_the_board_lies_the_other_way_round():
    board = board_showing(chess.Board(), Senses.COLOUR, turned=True)
    steps = SetUpSteps(Start.numbered(0).board(), board, None, ())
    assert steps.turned and set(steps.see(board.reading.squares).picture) == set(
        chess.SquareSet(chess.BB_BACKRANKS)
    )


def test_a_dead_square_holds_nobody_up():
    wanted, pieces = chess.Board(ENDING), chess.Board(None)
    steps = SetUpSteps(wanted, board_showing(pieces, Senses.OCCUPANCY), False, {chess.A1})
    while guidance := steps.see(Senses.OCCUPANCY.view(pieces)):
        pieces.set_piece_at(next(iter(guidance.picture)), piece_asked_for(guidance.words))
    assert pieces.board_fen() == "8/8/4k3/8/8/8/4P3/4K3"


@pytest.mark.parametrize("options", [{"chess960": "0"}, {"fen": ENDING}])
async def test_the_lights_lead_the_set_up_and_the_game_is_played_and_exported(home, options):
    async with seated(home, None) as seat:
        await seat.start(bot(home, **options))
        await follow_the_lights(seat)
        start = seat.table.game.start
        assert start == requested_start(home, Options(options))
        assert seat.board.pieces.board_fen() == start.board().board_fen()
        if start.board().turn == chess.BLACK:
            await seat.until(lambda: seat.plies and not seat.table.view().checking)
            await seat.move(seat.plies[0])
        await seat.move("e2e4")
        await seat.until(lambda: "e2e4" in seat.plies)
        entry = home.games.find(None)
        assert home.games.load(entry).start == start
        pgn = stored_pgn(home.games, entry, "Test")
    assert f'[FEN "{start.fen}"]' in pgn and ('[Variant "Chess960"]' in pgn) == start.chess960


async def test_a_game_that_has_begun_elsewhere_reads_no_move_until_it_is_set_up(home):
    start = Start.numbered(0)
    async with seated(home, Puppet(home, start_fen=start.fen, chess960=True)) as seat:
        assert seat.table.state is TableState.SETTING_UP
        await seat.move("e2e4")
        await seat.move("e4e2")
        assert seat.plies == []
        await follow_the_lights(seat)
        await seat.move("d2d4")
        await seat.until(lambda: seat.plies == ["d2d4"])


async def test_a_player_who_has_set_the_pieces_up_can_say_so(home):
    async with seated(home, None) as seat:
        await seat.arrange(Start.numbered(7).board())
        await seat.start("record", chess960=7)
        await seat.until(lambda: "continue" in seat.table.view().words)
        obey(seat.table, "continue")
        await seat.until(lambda: seat.table.state is TableState.PLAYING)


async def test_recorded_games_follow_each_other_with_no_second_set_up(home):
    async with seated(home, None) as seat:
        await seat.start("record", chess960=7)
        await follow_the_lights(seat)
        first = seat.table.game
        for uci in ("e2e4", "e7e5", "d2d4", "e5d4", "c2c3", "d4c3", "b2c3", "a7a5", "h2h4", "b7b5", "g2g4"):
            await seat.move(uci)
        await seat.arrange(first.position(0))
        await seat.until(lambda: seat.table.state is TableState.PLAYING and seat.table.game.id != first.id)
        assert seat.table.game.start == first.start


@pytest.mark.parametrize(
    "rank",
    ["6KR", "4KR2", "5KR1", "4K1R1", "1K5R", "R1K5", "3RK3", "2RK4", "RK6", "R5K1"],
)
async def test_chess960_castling_is_read_and_the_opponents_is_lit(home, rank):
    """Kings and rooks that stay, that change places, and that land where the other stood."""
    rook = next(square for square in chess.Board(f"8/8/8/8/8/8/8/{rank} w").pieces(chess.ROOK, chess.WHITE))
    rights = chess.FILE_NAMES[rook].upper() + chess.FILE_NAMES[rook]
    start = Start.of(
        chess.Board(f"{rank.lower()}/pppppppp/8/8/8/8/PPPPPPPP/{rank} w {rights} - 0 1", chess960=True)
    )
    puppet = Puppet(home, start_fen=start.fen, chess960=True)
    async with seated(home, puppet) as seat:
        await follow_the_lights(seat)
        position = start.board()
        ours = next(position.generate_castling_moves())
        await carry_out(seat.board, position, ours)
        await seat.until(lambda: seat.plies or seat.table.view().choices)
        if not seat.plies:
            assert ours in seat.table.view().choices
            seat.table.enter(ours)
        await seat.until(lambda: seat.plies == [ours.uci()])
        position.push(ours)
        theirs = next(position.generate_castling_moves())
        puppet.sheet.push(theirs)
        await seat.until(lambda: Light.FROM in seat.board.lit.values())
        await carry_out(seat.board, position, theirs)
        await seat.until(lambda: Light.FROM not in seat.board.lit.values())
        await seat.move("a2a4")
        await seat.until(lambda: seat.plies == [ours.uci(), theirs.uci(), "a2a4"])


@pytest.fixture
def older_firmware(monkeypatch):
    identity = StoredConfig.identity
    monkeypatch.setattr(StoredConfig, "identity", lambda self: identity(self).replace(b"chess960", b"other"))


async def test_older_firmware_is_asked_first_and_still_plays_other_games(home, older_firmware):
    async with seated(home, None, hands=True) as seat:
        session = await seat.start(bot(home, chess960="random"))
        await session.done.wait()
        assert "pawnbridge flash" in str(session.error) and not list(home.games.entries())
        await seat.start(bot(home, fen=ENDING))
        await seat.until(lambda: seat.plies and seat.table.state is TableState.PLAYING)


@asynccontextmanager
async def invited_to_chess960(folder):
    with home_of(folder, "Ann") as ann:
        hosting = friend.host(ann, chess.WHITE, listen="127.0.0.1:0", start=Start.numbered(0))
        async with seat_for(hosting) as host:
            yield host, await host.until(lambda: host.invite.invite)


async def test_a_guest_is_led_to_the_hosts_start_and_then_to_their_first_move(home, tmp_path):
    async with invited_to_chess960(tmp_path / "ann") as (host, invite), seated(home, None) as seat:
        await seat.start("friend", mode="join", invite=invite)
        await host.until(lambda: host.game)
        host.move("e2e4")
        await seat.until(lambda: seat.plies == ["e2e4"])
        await follow_the_lights(seat, until=lambda: "e2 to e4" in seat.table.view().words)
        assert seat.board.pieces.board_fen() == Start.numbered(0).board().board_fen()
        await seat.move("e2e4")
        await seat.until(lambda: seat.table.state is TableState.PLAYING)
        await seat.move("e7e5")
        await seat.until(lambda: len(host.game.plies) == 2)


async def test_a_guest_with_older_firmware_declines_before_anything_is_signed(home, tmp_path, older_firmware):
    with pytest.raises(PawnbridgeError, match="declined the game: their board's firmware is too old"):
        async with invited_to_chess960(tmp_path / "ann") as (host, invite), Bridge(home) as bridge:
            session = await bridge.start(
                await bridge.add_table(VirtualBoard()), "friend", mode="join", invite=invite
            )
            await session.done.wait()
            assert "pawnbridge flash" in str(session.error) and not list(home.games.entries())
            await host.ended()


async def test_older_firmware_stops_a_chess960_game_that_began_elsewhere(home, older_firmware):
    async with seated(home, None, hands=True) as seat:
        await seat.start(Puppet(home, start_fen=Start.numbered(0).fen, chess960=True))
        await seat.until(lambda: "pawnbridge flash" in seat.table.problem)


@pytest.mark.parametrize(
    ("fen", "mover", "turned"),
    [("8/8/4k3/8/8/8/4P3/R3K3 b Q - 0 1", chess.BLACK, True), (Start.numbered(5).fen, chess.WHITE, False)],
)
def test_a_board_that_knows_its_pieces_gives_the_position(fen, mover, turned):
    board = board_showing(chess.Board(fen), Senses.IDENTITY, turned)
    assert fen_start(fen_on_board(board, mover, turned)) == Start(fen, chess960=mover)


async def test_a_command_plays_from_the_position_on_a_dgt_board(tmp_path):
    dgt, position = devices.Dgt(), chess.Board(ENDING)
    for square in chess.SQUARES:
        dgt.put(square, position.piece_at(square))
    async with OverSerial(dgt, tmp_path / "dgt") as wire, commands(tmp_path) as start:
        recording = await start("ann", "record", "--from-board", "Black", board=f"dgt:{wire.place}")
        assert (await recording.next("start"))["fen"] == ENDING.replace("40", "1")
        dgt.lift(chess.E6)
        dgt.put(chess.D5, position.piece_at(chess.E6))
        assert (await recording.next("move"))["san"] == "Kd5"


async def test_a_board_that_does_not_know_its_pieces_says_so(home):
    async with seated(home, None) as seat:
        with pytest.raises(Refused, match="cannot tell its pieces apart"):
            await seat.start("record", from_board="white")


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"fen": "7k/5Q2/6K1/8/8/8/8/8 b"}, "already over .stalemate"),
        ({"fen": "R6k/8/6K1/8/8/8/8/8 b"}, "already over .checkmate"),
        ({"fen": "7k/8/6K1/8/8/8/8/N7 w"}, "insufficient material"),
        ({"fen": "7k/8/6K1/8/8/8/8/R7 w - - 100 80"}, "fifty moves"),
        ({"fen": "R6k/8/6K1/8/8/8/8/8 w"}, "not to move is in check"),
        ({"fen": "8/8/6K1/8/8/8/8/R7 w"}, "king is missing"),
        ({"fen": "4k3/8/8/8/8/8/8/R4K2 w Q"}, "king or rook is not in place"),
        ({"fen": "4k3/8/8/8/8/8/8/P3K3 w"}, "pawn stands"),
        ({"fen": "e4 w"}, "not a FEN"),
        ({"chess960": 960}, "0 to 959"),
        ({"chess960": "-1"}, "0 to 959"),
        ({"chess960": 0, "fen": ENDING}, "one start"),
    ],
)
def test_a_start_that_cannot_be_played_is_refused_with_the_reason(home, options, why):
    with pytest.raises(PawnbridgeError, match=why):
        requested_start(home, Options(options))


@pytest.mark.parametrize(
    ("written", "start"),
    [
        (f' "{ENDING.replace(" b ", " B ")}"\r\n', Start(ENDING)),
        (chess.STARTING_FEN.replace("KQkq", "HAha"), Start()),
        (Start.numbered(0).fen, Start.numbered(0)),
        ("4k3/8/8/8/8/8/8/R4K2 w A", Start("4k3/8/8/8/8/8/8/R4K2 w Q - 0 1", chess960=True)),
    ],
)
def test_a_fen_is_read_as_people_paste_it(written, start):
    assert fen_start(written) == start


@given(st.text("rnbqkpRNBQKP12345678/ wb-aeh~", max_size=70))
def test_any_text_is_a_start_or_is_refused(text):
    try:
        assert fen_start(text).board().is_valid()
    except Refused as refusal:
        assert str(refusal).endswith(".")
