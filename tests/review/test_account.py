"""The account of one file's lines, on many more random histories than real repositories leave time for."""

import random
from types import SimpleNamespace

import pytest

from git_guard._base.request import Caller
from git_guard._review import hunks
from git_guard._review.contents import Contents
from git_guard._review.kept import Keeping, Part, key_of
from git_guard._review.tracks import Change, Track
from git_guard._store.snapshots import Snapshot
from git_guard._timeline import lines

from support import sized

ALIKE = (b"\n", b"\n", b"}\n", b"    return x\n")


class History:
    def __init__(self, seed):
        self.random, self.keepings = random.Random(seed), []
        self.contents = Contents(SimpleNamespace(store=SimpleNamespace(object_format="sha1")))
        first = self.contents.make(0o100644, b"".join(self.lines(120)))
        self.track = Track("f.c", first, "f.c", first)

    def lines(self, number):
        return [
            self.random.choice((*ALIKE, *(b"call%d();\n" % self.random.randrange(999) for _ in range(5))))
            for _ in range(number)
        ]

    def add(self, by, data, way="edit"):
        number = len(self.track.events) + 1
        step = Snapshot(str(number), number, by, Caller())
        self.track.add(Change(number, step, "f.c", self.contents.make(0o100644, data), way))

    def edit(self, by):
        text = lines.split(self.contents.data(self.track.version))
        for _ in range(self.random.randint(1, 3)):
            start = self.random.randrange(len(text))
            text[start : start + self.random.randint(0, 4)] = self.lines(self.random.randint(0, 4))
        self.add(by, b"".join(text))

    def file(self):
        return hunks.of_track(self.track, self.keepings, self.contents)

    def decide(self, id, keeps):
        file = self.file()
        (hunk,) = (each for each in file.hunks if each.id == id)
        if keeps:
            part = Part(tuple((block.new.start, block.new.stop) for block in hunk.blocks), ())
            keeping = Keeping("", "", 0, {key_of("f.c", file.new): part}, False)
            self.keepings.append((len(self.track.events), keeping))
        else:
            old, new = (lines.split(self.contents.data(side)) for side in (file.old, file.new))
            self.add("guard", lines.reverted(old, new, hunk.blocks), "rejection")


def played(seed):
    history = History(seed)
    for by in ("agent", *history.random.choices(("agent", "outside"), k=7)):
        history.edit(by)
    return history


@pytest.mark.parametrize("batch", range(sized(2, 50)))
def test_each_hunk_keeps_its_id_while_the_others_are_decided_in_any_order(batch):
    for seed in range(batch * 50, batch * 50 + 50):
        if not (file := played(seed).file()):
            continue
        source, results = random.Random(seed), set()
        decisions = [(hunk.id, source.random() < 0.5) for hunk in file.hunks]
        for order in (decisions, source.sample(decisions, len(decisions))):
            history = played(seed)
            for decision in order:
                history.decide(*decision)
            assert history.file() is None, seed
            results.add(history.track.version.oid)
        assert len(results) == 1, seed


def test_blocks_turn_one_version_into_the_other():
    source = random.Random(0)
    for _ in range(sized(300, 20_000)):
        old = source.choices((*ALIKE, b"x" * 300 + b"\n", b"a\r\n"), k=source.choice((0, 3, 300)))
        new = list(old)
        for _ in range(source.randint(1, 2)):
            start = source.choice((0, len(new), source.randint(0, len(new))))
            new[start : start + source.randint(0, 40)] = source.choices(ALIKE, k=source.randint(0, 40))
        old, new = (b"".join(side) + source.choice((b"", b"", b"end")) for side in (old, new))
        assert lines.reverted(lines.split(old), lines.split(new), lines.blocks(old, new)) == old
