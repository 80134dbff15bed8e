import asyncio
import socket
from contextlib import asynccontextmanager, closing

import chess
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawnbridge.errors import PawnbridgeError
from pawnbridge.events import Listening, Notice, Presence
from pawnbridge.game import Action, Outcome
from pawnbridge.opponents.chessserver import KIND, Signal, decode, encode, resume
from pawnbridge.opponents.kinds import Options
from pawnbridge.store.home import Home
from pawnbridge.support.addresses import Address
from tests.rig.games import EVERY_KIND, FOOLS_MATE, generated_game
from tests.rig.seat import seated

PROMOTING = "r1r4k/1P6/8/8/8/8/8/7K w - - 0 1"
CASTLING = "r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1"
EN_PASSANT = "4k3/8/8/3pP3/8/8/8/4K3 w - d6 0 2"
PROMOTIONS = {"q": (100, 101, 103), "n": (104, 105, 106), "r": (107, 108, 109), "b": (110, 111, 112)}
TABLE = [
    ("7k/8/8/B7/8/8/8/K7 w - - 0 1", "a5c7", (15, 37)),
    ("7k/8/8/B7/8/8/8/K7 w - - 0 1", Signal.RESIGN, (11, 99)),
    ("7k/P7/8/8/8/8/8/K7 w - - 0 1", "a7a8q", (17, 101)),
    (CASTLING, Signal.REQUEST_DRAW, (51, 90)),
    (CASTLING, Signal.ACCEPT_DRAW, (51, 91)),
    (CASTLING, Signal.DENY_DRAW, (51, 92)),
    (CASTLING, "e1g1", (51, 93)),
    (CASTLING, "e1c1", (51, 94)),
    (CASTLING.replace(" w ", " b "), "e8g8", (58, 93)),
    (CASTLING.replace(" w ", " b "), "e8c8", (58, 94)),
    (EN_PASSANT, "e5d6", (55, 119)),
    *(
        row
        for piece, values in PROMOTIONS.items()
        for white_file, black_file, value in zip("abc", "cba", values, strict=True)
        for row in [
            (PROMOTING, f"b7{white_file}8{piece}", (27, value)),
            (chess.Board(PROMOTING).mirror().fen(), f"b2{black_file}1{piece}", (22, value)),
        ]
    ),
]


@pytest.mark.parametrize(("fen", "message", "pair"), TABLE)
def test_the_protocols_examples_and_every_special_value(fen, message, pair):
    board = chess.Board(fen)
    message = message if isinstance(message, Signal) else chess.Move.from_uci(message)
    assert encode(board, board.turn, message) == bytes(pair)
    assert decode(board, board.turn, bytes(pair)) == message


def test_every_square_is_a_destination():
    board, seen = chess.Board(None), set()
    for origin in chess.SQUARES:
        board.set_piece_map({origin: chess.Piece.from_symbol("K")})
        for move in board.legal_moves:
            pair = encode(board, chess.WHITE, move)
            assert decode(board, chess.WHITE, pair) == move
            seen.add((chess.square_name(move.to_square), pair[1]))
    assert seen == {(f"{'abcdefgh'[f - 1]}{r}", 10 * f + r) for f in range(1, 9) for r in range(1, 9)}


@pytest.mark.parametrize(
    ("fen", "pair", "uci"),
    [
        (CASTLING, (51, 71), "e1g1"),
        (EN_PASSANT, (55, 46), "e5d6"),
        (CASTLING, (51, 81), None),
        (PROMOTING, (27, 28), None),
        (PROMOTING, (27, 102), None),
        (CASTLING, (11, 99), None),
    ],
)
def test_plain_squares_and_unknown_pairs(fen, pair, uci):
    assert decode(chess.Board(fen), chess.WHITE, bytes(pair)) == (uci and chess.Move.from_uci(uci))


@given(st.integers(0, 20), st.binary(min_size=2, max_size=2))
def test_any_pair_is_legal_or_nothing_and_a_repeated_move_is_nothing(seed, pair):
    board = chess.Board()
    *earlier, last = generated_game(seed, 10 + 2 * seed)
    for move in earlier:
        board.push(move)
    assert decode(board, board.turn, pair) in [None, *Signal, *board.legal_moves]
    mover, repeated = board.turn, encode(board, board.turn, last)
    board.push(last)
    for reply in list(board.legal_moves)[:3]:
        board.push(reply)
        assert decode(board, mover, repeated) is None
        board.pop()


@pytest.mark.parametrize(
    ("text", "address"),
    [("5000", "127.0.0.1:5000"), (":0", "127.0.0.1:0"), (" TCP://Pi:7/ ", "pi:7"), ("[::1]:9", "[::1]:9")],
)
def test_addresses(text, address):
    assert str(Address.parse(text)) == address


@pytest.mark.parametrize("text", ["", "pi", "pi:", "pi:70000", "pi:x", "::1", "a..b:1", "pi:1/x", "me@pi:1"])
def test_what_is_no_address(text):
    with pytest.raises(PawnbridgeError, match="HOST:PORT"):
        Address.parse(text)


async def url_of(seat):
    return (await seat.until(lambda: seat.all(Listening)))[0].url


def new(home, address, listens, color=chess.WHITE):
    return KIND.new(
        home, Options({"listen" if listens else "connect": address, "color": chess.COLOR_NAMES[color]})
    )


@asynccontextmanager
async def client(seat):
    address = Address.parse(await url_of(seat))
    reader, writer = await asyncio.open_connection(address.host, address.port)
    with closing(writer):
        yield reader, writer


@pytest.fixture
async def seat(home):
    async with seated(new(home, "0", listens=True)) as seat:
        yield seat


@pytest.mark.parametrize("color", chess.COLORS)
async def test_a_listener_and_a_client_play_a_game(home, tmp_path, color):
    with Home(tmp_path / "other") as other:
        async with (
            seated(new(home, "0", True, color)) as host,
            seated(new(other, await url_of(host), False, not color)) as guest,
        ):
            white, black = (host, guest) if color else (guest, host)
            for count, move in enumerate(EVERY_KIND):
                mover = black if count % 2 else white
                await mover.plies(count)
                mover.move(move)
            await white.plies(len(EVERY_KIND))
            black.opponent.act(Action.RESIGN)
            assert await white.ended() == await black.ended() == Outcome("1-0", "resignation")
        for each in (home, other):
            assert [ply.move for ply in each.games.load(each.games.find(None)).plies] == EVERY_KIND


async def test_bad_pairs_are_answered_with_zeros_and_zeros_are_only_shown(seat):
    async with client(seat) as (reader, writer):
        writer.write(
            bytes([57, 55, 200, 200, 58, 91, 58, 92])
        )  # out of turn, unknown, and no offer to answer
        assert await reader.readexactly(8) == bytes(8)
        writer.write(bytes(2))
        await seat.until(lambda: "calls your last message illegal" in seat.all(Notice)[-1].text)
        seat.move("e2e4")
        assert await reader.readexactly(2) == bytes([52, 54])
        for byte in (57, 55):
            writer.write(bytes([byte]))
            await asyncio.sleep(0.02)
        await seat.until(lambda: seat.moves == ["e2e4", "e7e5"])


async def test_draws_declined_both_ways_then_accepted_across_a_move(seat):
    async with client(seat) as (reader, writer):
        writer.write(bytes([58, 90]))
        await seat.until(lambda: seat.game and Action.DECLINE_DRAW in seat.game.actions)
        seat.act(Action.DECLINE_DRAW)
        seat.act(Action.OFFER_DRAW)
        writer.write(bytes([58, 92]))
        await seat.until(lambda: seat.game.draw_offer is None)
        seat.move("e2e4")
        seat.act(Action.OFFER_DRAW)
        assert await reader.readexactly(8) == bytes([51, 92, 51, 90, 52, 54, 51, 90])
        writer.write(bytes([57, 55, 58, 91]))
        assert await seat.ended() == Outcome.draw("agreement")


async def test_a_move_declines_their_offer_and_a_later_one_can_be_accepted(seat):
    async with client(seat) as (reader, writer):
        for answer in (lambda: seat.move("e2e4"), lambda: seat.act(Action.ACCEPT_DRAW)):
            writer.write(bytes([58, 90]))
            await seat.until(lambda: seat.game and seat.game.draw_offer == chess.BLACK)
            answer()
            assert seat.game.draw_offer is None
        assert await reader.read() == bytes([52, 54, 51, 91])


async def test_a_second_client_is_turned_away(seat):
    async with client(seat) as (reader, _):
        await seat.plies(0)
        async with client(seat) as (second, _):
            assert await second.read() == b""
        seat.move("e2e4")
        assert await reader.readexactly(2) == bytes([52, 54])


async def test_a_move_made_with_the_link_down_waits_for_it(seat):
    async with client(seat):
        await seat.plies(0)
    await seat.until(lambda: not seat.all(Presence)[-1].here)
    seat.move("e2e4")
    assert (seat.moves, seat.pending.delayed) == ([], True)
    async with client(seat) as (reader, _):
        assert await reader.readexactly(2) == bytes([52, 54])
        assert seat.moves == ["e2e4"]


async def test_a_waiting_move_outlasts_a_restart(home):
    async with seated(new(home, "0", listens=True)) as seat:
        async with client(seat):
            await seat.plies(0)
        await seat.until(lambda: not seat.presence.here)
        seat.move("e2e4")
    async with seated(resume(home, home.games.find(None))) as seat, client(seat) as (reader, _):
        assert await reader.readexactly(2) == bytes([52, 54])
        seat.act(Action.RESIGN)
        assert await reader.read() == bytes([51, 99])


async def test_resuming_takes_the_same_port_and_recovers_a_move_lost_in_flight(home, tmp_path):
    with Home(tmp_path / "other") as other:
        async with seated(new(home, "0", True)) as host:
            url = await url_of(host)
            async with seated(new(other, url, False, chess.BLACK)) as guest:
                await host.plies(0)
                host.move(FOOLS_MATE[0])
                await guest.plies(1)
                host.task.cancel()
                guest.move(FOOLS_MATE[1])
                await asyncio.wait([host.task])
                assert host.moves == ["f2f3"]
                async with seated(resume(home, home.games.find(None))) as again:
                    assert await url_of(again) == url
                    await again.plies(2)
                    again.move(FOOLS_MATE[2])
                    await guest.plies(3)
                    guest.move(FOOLS_MATE[3])
                    assert await again.ended() == await guest.ended() == Outcome("0-1", "checkmate")


async def test_a_port_in_use_is_explained(home, seat):
    with pytest.raises(PawnbridgeError, match="Cannot listen"):
        async with seated(new(home, await url_of(seat), True)) as second:
            await second.ended()


async def test_a_client_that_overtakes_its_old_connection_is_let_in(seat):
    async with client(seat) as (_, old):
        await seat.plies(0)
        async with client(seat) as (reader, _):
            old.close()
            await seat.until(lambda: sum(link.here for link in seat.all(Presence)) == 2)
            seat.move("e2e4")
            assert await reader.readexactly(2) == bytes([52, 54])


async def test_a_client_says_why_it_cannot_connect(home):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        async with seated(new(home, address, listens=False)) as seat:
            await seat.until(lambda: len(seat.all(Presence)) == 2)
    assert seat.all(Presence)[-1].text == f"dialling {address} (Connection refused)"
