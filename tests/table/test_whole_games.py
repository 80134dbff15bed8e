import pytest

from pawnbridge.pgn import read_pgn
from pawnbridge.simulation.demo import Script
from tests.rig.games import EVERY_KIND, generated_game, moves_of
from tests.rig.whole_game import play_and_check


@pytest.mark.parametrize(
    ("moves", "result", "reason"),
    [
        (EVERY_KIND, "1-0", "resignation"),
        (moves_of("e4 e5"), "0-1", "resignation"),
        (moves_of("e4 e5 Nf3"), "1/2-1/2", "agreement"),
        (moves_of("Nf3 Nf6 Ng1 Ng8 " * 2 + "e4"), "1-0", "threefold repetition"),
    ],
)
async def test_a_game_ends_as_its_result_calls_for(moves, result, reason):
    assert (await play_and_check(Script(moves, result))).outcome.reason == reason


@pytest.mark.parametrize("moves", [[], moves_of("e4"), moves_of("e4 e5 Nf3")])
async def test_an_unfinished_game_ends_without_a_result(moves):
    assert (await play_and_check(Script(moves, "*"))).outcome.result == "*"


@pytest.mark.parametrize("seed", range(4))
async def test_generated_games(seed):
    assert (await play_and_check(Script(generated_game(seed, 120), "1/2-1/2"))).plies


async def test_a_sample_of_real_games(shared):
    for game in list(read_pgn(shared / "games" / "games.pgn"))[::25]:
        assert (await play_and_check(Script.of(game))).plies
