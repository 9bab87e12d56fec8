"""Passing over the part of a file's history that the person is done with, so that a long timeline costs little."""

from .kept import key_of
from .replay import Keepings
from .tracks import Change, Commit, Track


def without_its_start(track: Track, keepings: Keepings) -> Track:
    """From an agent's first change after all of the file was last kept or committed.

    An undo or a checkout may bring back what was up for review earlier, so nothing before one is passed over.
    """
    path, version, done_with = track.first_path, track.first, 0
    committed = version.oid if version else ""  # while HEAD has nothing of an agent's that is up for review
    for event in sorted([*track.events, *keepings], key=lambda event: event[0]):
        if isinstance(event, Change):
            path, version = event.path, event.version
            if event.way in ("return", "checkout") or event.incoming:
                done_with = 0
        elif isinstance(event, Commit):
            file = event.file
            if file.old == committed:
                committed = file.new
                if version and (version.oid, version.git_mode) == (file.new, file.mode):
                    done_with = event.number
        elif (part := event[1].files.get(key_of(path, version))) and part.is_whole:
            done_with = event[0]
    return track.since(lambda change: change.is_an_agents and change.number > done_with)
