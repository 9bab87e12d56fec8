"""A project whose review a test reads and decides on, within its own process."""

import os
from types import SimpleNamespace

from git_guard._operations import blaming, deciding, reviewing, reviewreports, turning
from git_guard._review.selecting import Named

from stepping import Work


class Reviewed(Work):
    def prompt(self, text, **fields):
        turning.begin(self.request(**fields), text)

    def by_hand(self, command):
        return self.request(f"git guard {command}", session="", host="cli")

    def hunks(self, reveal=False):
        """As the JSON has them, each also with its `changed` lines."""
        found = []
        for each in map(reviewreports.hunk, reviewing.listing(self.by_hand("review"), reveal=reveal).hunks):
            lines = each["patch"].partition("\n@@")[2].split("\n")[1:]
            found.append(SimpleNamespace(**each, changed=[line for line in lines if line[:1] in ("+", "-")]))
        return found

    def changed(self):
        return [line for hunk in self.hunks() for line in hunk.changed]

    def kinds(self):
        return [(hunk.path, hunk.kind) for hunk in self.hunks()]

    def hunk(self, text):
        (found,) = (hunk for hunk in self.hunks() if any(text in line for line in hunk.changed))
        return found

    def keep(self, *hunks, why=""):
        """With none, all."""
        return deciding.keep(self.by_hand("review --keep"), Named([each.id for each in hunks]) if hunks else None, why)

    def reject(self, *hunks, why=""):
        named = Named([each.id for each in hunks or self.hunks()])
        return deciding.reject(self.by_hand("review --reject"), named, why).done

    def redo(self):
        return self.undo(redo=True)

    def blame(self, name):
        """For each line, its prompt, or else who wrote it."""
        found = blaming.blame(self.by_hand("blame"), name)
        return {each.text: each.step and (each.step.caller.prompt or each.step.by) for each in found}

    def text(self, name):
        return os.fsdecode((self / name).read_bytes())
