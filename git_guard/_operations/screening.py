"""What may be shown of files' content. Every patch that an operation returns has come through here."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from .. import _secrets
from .._base import fspaths
from .._base.text import size, some
from .._secrets import patches
from .._secrets.names import is_credential_name, is_template
from .._store.privacy import is_credential, is_listed
from .._store.snapshots import Changes, Snapshot
from .._store.versions import Version

if TYPE_CHECKING:
    from .._timeline.diffing import Differ, FilePatch

# For one diff, or for one step or prompt of a list. A file that there is no room left for is left out.
MAX_SEARCHED = 16 << 20

Withheld = Literal["credential-file", "binary", "too-large", "masked"]
_WORDING: dict[Withheld, str] = {
    "credential-file": "left out as a credential file",
    "binary": "left out for a credential that cannot be masked",
    "too-large": f"left out, since at most {size(MAX_SEARCHED)} are searched for credentials",
    "masked": "credentials are masked",
}
_CONTENT = re.compile(r"^(?:@@ -|GIT binary patch$)", re.MULTILINE)
# These ids would confirm a guess at the content.
_INDEX_LINE = re.compile(r"^index .*\n", re.MULTILINE)


class Patch(NamedTuple):
    """One file's patch, fit to be shown."""

    path: str
    data: bytes
    withheld: Withheld | None = None


class Screen(NamedTuple):
    """The rules for one workspace."""

    root: str
    private: Sequence[str]  # guard.private
    reveal: bool = False

    def is_credential_file(self, path: str) -> bool:
        """A workspace may itself be a folder of credentials, such as ~/.aws."""
        if is_template(path):
            return is_listed(path, self.private)
        return is_credential(path.lstrip("/"), self.private) or is_credential_name(fspaths.absolute(path, self.root))

    def patches(self, differ: "Differ", runs: Iterable[Changes[Version]], steps: Iterable[Snapshot]) -> list[Patch]:
        """`runs` may have only some of the changes of `steps`."""
        return list(self.screened((patch for run in runs for patch in differ.patch(run)), self.aliases(differ, steps)))

    def aliases(self, differ: "Differ", steps: Iterable[Snapshot]) -> set[str]:
        return {path for step in steps for path in self._aliases(differ, step.delta.covered)}

    def _aliases(self, differ: "Differ", changes: Changes[Version]) -> set[str]:
        """The paths that a credential file was renamed to or from, or that have the very same content."""
        named = set() if self.reveal else set(filter(self.is_credential_file, changes))
        if not named:
            return set()
        contents = {side.oid for path in named for side in changes[path] if side and side.oid and side.size}
        copies = (path for path, pair in changes.items() if any(side and side.oid in contents for side in pair))
        found = {path for path in copies if not is_template(path)}
        if any(None in changes[path] for path in named):
            renames = ({change.source, change.path} for change in differ.changes(changes) if change.source)
            found.update(path for ends in renames if ends & named for path in ends)
        return found

    def screened(self, raw: Iterable["FilePatch"], aliases: Collection[str] = ()) -> Iterator[Patch]:
        """`aliases` count as credential files too."""
        search = _Search()
        for patch in raw:
            if self.reveal:
                yield Patch(patch.path, patch.data)
                continue
            text = os.fsdecode(patch.data)
            start = _CONTENT.search(text)
            header, body = (text[: start.start()], text[start.start() :]) if start else (text, "")
            if body and any(path in aliases or self.is_credential_file(path) for path in {patch.path, patch.source}):
                shown, withheld = _left_out(body, "credential-file")
            else:
                shown, withheld = search.through(body, patch.old, patch.new)
            if (masked_header := _secrets.mask(header)) != header and not withheld:
                shown, withheld = _notice(_WORDING["masked"]) + shown, "masked"
            if withheld:
                masked_header = _INDEX_LINE.sub("", masked_header)
            yield Patch(patch.path, os.fsencode(masked_header + shown), withheld)


class _Search:
    def __init__(self) -> None:
        self.room = MAX_SEARCHED

    def _has_room_for(self, texts: Iterable[str]) -> bool:
        """A line that was emptied costs next to nothing."""
        needed = sum(len(text) - text.count("\n") for text in texts)
        if needed > self.room:
            return False
        self.room -= needed
        return True

    def through(self, body: str, old: bytes, new: bytes) -> tuple[str, Withheld | None]:
        """What may be shown of a patch after its header."""
        if not body:
            return body, None
        if not body.startswith("@@") or b"\0" in old or b"\0" in new:
            texts = [patches.readable(old), patches.readable(new)]
            if not self._has_room_for(texts):
                return _left_out(body, "too-large")
            return _left_out(body, "binary") if any(map(_secrets.has_credential, texts)) else (body, None)
        hunks = patches.Hunks(body, os.fsdecode(old), os.fsdecode(new))
        if not self._has_room_for(hunks.searched):
            return _left_out(body, "too-large")
        shown, is_masked = hunks.masked()
        return (_notice(_WORDING["masked"]) + shown, "masked") if is_masked else (shown, None)


def _left_out(body: str, why: Withheld) -> tuple[str, Withheld | None]:
    added, removed = body.count("\n+"), body.count("\n-")
    amount = f"+{added} -{removed}" if body.startswith("@@") else "binary"
    return _notice(f"{amount}, {_WORDING[why]}"), why


def _notice(text: str) -> str:
    """An empty hunk. Git refuses a patch that has one, where it would otherwise write markers or empty files."""
    return f"@@ -0,0 +0,0 @@ {text}\n"


def notes(shown: Iterable[Patch]) -> list[str]:
    """What to tell the reader of these patches. It is nothing if they are whole."""
    paths: dict[Withheld, dict[str, None]] = {}
    for patch in shown:
        if patch.withheld:
            paths.setdefault(patch.withheld, {})[_secrets.mask(patch.path)] = None
    lines = [f"{wording}: {some(list(paths[why]), 10)}" for why, wording in _WORDING.items() if why in paths]
    if lines:
        lines.append("this patch is not whole, and will not apply; `--reveal` shows all of it")
    return lines
