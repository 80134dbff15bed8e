"""Small files to study, all made up, and a Bridge with no board to study them on."""

from contextlib import asynccontextmanager

from pawnbridge.bridge import Bridge
from pawnbridge.events import Ended, Notice
from pawnbridge.notation import parse_move
from tests.rig.seat import until

GAME = """[Event "Club night"]
[Date "2024.03.09"]
[White "Ann"]
[Black "Zoë"]
[Result "1-0"]
[Annotator "Ann"]

{A short one.} 1. e4 e5 2. Bc4 {[%clk 0:04:55] Eyeing f7.} Nc6 3. Qh5?! Nf6??
({Better is} 3... g6 4. Qf3 (4. Qd1 $15) 4... Nf6) 4. Qxf7# {Mate.} 1-0
"""
REPERTOIRE = """[Event "Open games"]

1. e4 e5 (1... c5 2. c3 (2. Nc3) (2. Ke2? d5 3. Ke3)) (1... e6 2. d4 d5) 2. Nf3 {Attacks the pawn.} *
"""
BACK_RANK = "6k1/5ppp/8/8/8/8/r4PPP/1R1R2K1 b - - 0 30"  # after Ra3, either rook mates
FORK = "r3k3/7p/8/3N4/8/8/7P/6K1 b - - 0 40"
PUZZLE_CSV = f"""PuzzleId,FEN,Moves,Rating,RatingDeviation,Popularity,NbPlays,Themes,GameUrl,OpeningTags
aaaa1,{BACK_RANK},a2a3 d1d8,650,80,95,120,backRankMate mateIn1,,
aaaa2,{FORK},h7h6 d5c7 e8d7 c7a8,1250,75,90,300,endgame fork,,
"""
PUZZLE_PGN = """[Event "Fork"]
[FEN "r3k3/8/7p/3N4/8/8/7P/6K1 w - - 0 41"]

41. Nc7+ Kd7 42. Nxa8 Kc6 *
"""


def written(folder, name, text):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


class Student:
    def __init__(self, table):
        self.table, self.events = table, []

    @property
    def prompt(self):
        return self.table.view().prompt

    @property
    def sans(self):
        return " ".join(ply.san for ply in self.table.game.plies)

    @property
    def notices(self):
        return [event.text for event in self.events if isinstance(event, Notice)]

    @property
    def verdicts(self):
        return [event.outcome.reason for event in self.events if isinstance(event, Ended)]

    @property
    def is_asked(self):
        return self.table.view().can_move and self.prompt.words and not self.prompt.study.get("wrong")

    async def asked(self):
        await until(lambda: self.is_asked)

    async def play(self, sans):
        for san in sans.split():
            await self.asked()
            self.table.enter(parse_move(self.table.view().position, san))

    async def act(self, action):
        await self.asked()
        self.table.act(action)

    async def ended(self, count):
        await until(lambda: len(self.verdicts) >= count)


@asynccontextmanager
async def studying(home, **options):
    async with Bridge(home) as bridge:
        student = Student(await bridge.add_table("screen"))
        bridge.subscribe(student.events.append)
        await bridge.start(student.table, "study", **options)
        yield student
