"""Random sessions, in which agents and the person take turns at the same files."""

import random
from itertools import count

import pytest

from reviewed import Reviewed
from support import sized


class Session:
    """It keeps its own account of each file: its lines with who has them, and its name and mode for both."""

    def __init__(self, work, seed):
        self.work, self.random, self.numbers = work, random.Random(seed), count()
        self.files = []
        for _ in range(3):
            self.create(by_person=True, length=40)
        self.write()
        work.user("git add .; git commit -qm more")

    def line(self, by_person):
        words = " ".join(self.random.choices(("if", "else", "return", "total", "price", "count", "(", ")"), k=4))
        return {"text": f"{next(self.numbers)} {words}\n", "there": True, "persons": by_person}

    def create(self, by_person, length=6):
        place = {"name": f"lib/{next(self.numbers)}.txt", "mode": 0o644}
        lines = [self.line(by_person) for _ in range(length)]
        self.files.append({"lines": lines, "there": place, "persons": dict(place) if by_person else None})

    def change(self, by_person):
        file = self.random.choice([each for each in self.files if each["there"]])
        sides = ["there", "persons"] if by_person else ["there"]
        kind = self.random.choices(("edit", "create", "delete", "rename", "chmod"), (12, 1, 1, 1, 1))[0]
        if kind == "edit":
            self.edit(file["lines"], by_person)
        elif kind == "create":
            self.create(by_person)
        elif kind == "delete" and sum(bool(each["there"]) for each in self.files) > 2:
            file |= dict.fromkeys(sides)
        elif kind != "delete":
            fact = (
                {"name": f"moved/{next(self.numbers)}.txt"}
                if kind == "rename"
                else {"mode": file["there"]["mode"] ^ 0o111}
            )
            for side in filter(file.get, sides):
                file[side] = file[side] | fact

    def edit(self, lines, by_person):
        """The person stays off the agents' lines, though they come right up to them."""
        start = self.random.randrange(len(lines))
        span = lines[start : start + self.random.randint(1, 3)]
        if by_person and not all(line["there"] and line["persons"] for line in span):
            return
        inserts = len(span) > 1 and self.random.random() < 0.4
        if not inserts and sum(line["there"] for line in lines) > 8:
            for line in span:
                line |= {"there": False, "persons": line["persons"] and not by_person}
        if inserts or not by_person or not span[0]["there"]:
            lines[start + 1 : start + 1] = [self.line(by_person) for _ in range(self.random.randint(inserts, 3))]

    def expected(self, side):
        places = ((file[side], file["lines"]) for file in self.files if file[side])
        return {at["name"]: ("".join(n["text"] for n in lines if n[side]), at["mode"]) for at, lines in places}

    def actual(self):
        found = self.work.files().items()
        return {name: (data.decode(), mode) for name, (_, data, mode) in found if name.endswith(".txt")}

    def write(self):
        wanted, actual = self.expected("there"), self.actual()
        for name in actual.keys() - wanted.keys():
            (self.work / name).unlink()
        for name, (text, mode) in wanted.items():
            if actual.get(name) != (text, mode):
                self.work.write(name, text).chmod(mode)

    def play(self):
        for number in range(12):
            by_person = self.random.random() < 0.4
            self.work.prompt(f"prompt {number}")
            call = None if by_person else self.work.begin()
            self.change(by_person)
            self.write()
            if call:
                self.work.end(call)


@pytest.mark.parametrize("seed", range(sized(4, 100)))
def test_rejecting_all_leaves_the_persons_edits_and_keeping_changes_no_file_in_any_order(work, seed):
    session = Session(work, seed)
    session.play()
    there, persons, hunks = session.expected("there"), session.expected("persons"), work.hunks()
    assert there != persons and hunks
    work.reject(*hunks)
    assert session.actual() == persons and not work.hunks()
    work.redo()
    assert session.actual() == there and [each.id for each in work.hunks()] == [each.id for each in hunks]

    first, *_ = [work.reject(hunk).step for hunk in session.random.sample(hunks, len(hunks))]
    assert session.actual() == persons and not work.hunks()
    work.rewind(first)

    left = session.random.sample(hunks, len(hunks))
    while left:
        work.keep(left.pop())
        assert {each.id for each in work.hunks()} == {each.id for each in left}
    assert session.actual() == there


@pytest.mark.parametrize("seed", range(sized(2, 40)))
def test_the_order_does_not_matter_among_lines_that_look_alike(home, seed):
    """Here the person also edits the agents' lines, and steps are undone."""

    def play(name, order):
        work, source = Reviewed.start(home / name), random.Random(seed)

        def lines(number):
            return source.choices(
                ("\n", "}\n", "    return x\n", "    x += 1\n", *(f"f{n}() {{\n" for n in range(9))), k=number
            )

        def edit():
            text = work.text("code.c").splitlines(keepends=True)
            for _ in range(source.randint(1, 3)):
                start = source.randrange(len(text))
                text[start : start + source.randint(0, 4)] = lines(source.randint(0, 4))
            work.write("code.c", "".join(text))

        work.write("code.c", "".join(lines(150)))
        for number in range(6):
            work.prompt(f"prompt {number}")
            with work.call():
                edit()
            if source.random() < 0.2:
                work.undo()
            if source.random() < 0.5:
                edit()
        hunks = work.hunks()
        decisions = [(hunk, source.random() < 0.5) for hunk in hunks]
        for number, (hunk, keeps) in enumerate(order(decisions), 1):
            work.keep(hunk) if keeps else work.reject(hunk)
            assert len(work.hunks()) == len(hunks) - number
        return work.text("code.c")

    assert play("forwards", list) == play("backwards", reversed)
