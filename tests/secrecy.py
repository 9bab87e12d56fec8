"""Looking for a secret in what leaves a repository: all its objects, what our refs reach, and bundles."""

import secrets
from contextlib import contextmanager

import pytest

from git_guard._store import format1, privacy, sheltering, stateprivacy

from support import Project, run


def _text(project, *options, stdin=""):
    """Without its NULs, UTF-16 reads as ASCII."""
    return (
        project.git("cat-file", "--batch", *options, stdin=stdin).replace("\0", "").encode("ascii", "replace").decode()
    )


def in_objects(project):
    return _text(project, "--batch-all-objects")


def in_our_refs(project):
    listed = project.git("rev-list", "--objects", "--no-object-names", "--glob=refs/agent-guard")
    return _text(project, stdin=listed + "\n") if listed else ""


def in_plain_export(project):
    """Empty if there is nothing that may be exported."""
    file = project.path.parent / f"{secrets.token_hex(4)}.bundle"
    done = project.guard("export", file)
    if done.returncode:
        assert "nothing to export" in done.stderr, done.stderr
        return ""
    run("git", "clone", "-q", "--mirror", file, file.with_suffix(".git"), check=True)
    return in_objects(Project(file.with_suffix(".git")))


@contextmanager
def as_earlier_release():
    """Saves in this process put everything in the repository. tests/upgrade has the real releases do it."""
    dumps = format1.dumps
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(privacy, "private_among", lambda entries, *_: {".env"} & entries.keys())
        patch.setattr(privacy, "masked", lambda manifest: manifest)
        patch.setattr(stateprivacy, "is_private", lambda *_: False)
        patch.setattr(sheltering, "after_abandoning", lambda *_: None)
        patch.setattr(format1, "dumps", lambda manifest: dumps(manifest._replace(screened=False)))
        yield
