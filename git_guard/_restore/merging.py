"""Taking a change back out of files that have changed again since."""

import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from .._store.chain import Chain
from .._store.pack import object_id
from .._store.snapshots import Snapshot
from .._store.versions import Version, is_gap, same
from .._timeline import borrowing

if TYPE_CHECKING:
    from .._timeline.diffing import Differ

Sides = tuple[Version | None, Version | None, Version | None]  # before the change, after it, and now
Favour = Literal["now", "old"]  # whose lines are taken where two versions of a text conflict


class Merger:
    def __init__(self, chain: Chain, merged: dict[str, bytes]) -> None:
        """`merged` gets the content that merges produce, by its id."""
        self.chain, self.merged = chain, merged

    @contextmanager
    def _differ(self) -> Iterator["Differ"]:
        from .._timeline.diffing import differ_for  # most undos merge nothing, and libgit2 is slow to load

        with differ_for(self.chain) as differ:
            differ.made = self.merged
            yield differ

    def text(self, version: Version | None) -> bytes | None:
        """Its content, if it is a file that can be taken line by line."""
        from .._timeline import lines

        if version is None or is_gap(version) or not stat.S_ISREG(version.mode) or version.size > lines.MAX_TEXT:
            return None
        data = self.merged[version.oid] if version.oid in self.merged else borrowing.content(self.chain, version)
        return data if lines.is_text(data) else None

    def with_content(self, version: Version, data: bytes) -> Version:
        oid = object_id(self.chain.store.object_format, "blob", data)
        self.merged[oid] = data
        return version._replace(oid=oid, size=len(data), hold="")

    def renames(self, old: Mapping[str, Version], new: Mapping[str, Version]) -> dict[str, str]:
        with self._differ() as differ:
            return differ.renames(old, new)

    def merge(
        self, sides: Mapping[str, Sides], favour: Favour | None = None
    ) -> tuple[dict[str, Version | None], set[str]]:
        """What becomes of each path that merges, and the paths that do not."""
        from .._timeline.diffing import can_compare

        def is_file(path: str, version: Version | None) -> bool:
            return version is None or bool(version.oid and can_compare(path, version))

        files = {path: each for path, each in sides.items() if all(is_file(path, side) for side in each)}
        old, new, now = ({path: side for path, each in files.items() if (side := each[n])} for n in range(3))
        with self._differ() as differ:
            merged, conflicts = differ.merge(new, now, old)
            back, since = differ.renames(new, old), differ.renames(new, now)
            for name in sorted(conflicts & new.keys()):
                source, place = back.get(name, name), since.get(name, name)
                is_name_taken = (source != name and source in now) or (place != name and place in old)
                if favour and not is_name_taken:
                    settled = self._settled(differ, (old.get(source), new[name], now.get(place)), favour)
                    if settled:
                        merged[since.get(name, source)] = settled
                        conflicts -= {name, source, place}
        origins = {path: source for renamed in (back, since) for source, path in renamed.items()}
        for path, version in merged.items():
            name = origins.get(path, path)
            before, after, present = old.get(back.get(name, name)), new.get(name), now.get(since.get(name, name))
            version = _with_permissions(version, before, after, present)
            merged[path] = version._replace(links=before.links if before else ())
        results = {path: merged.get(path) for path in {*files, *merged} - conflicts}
        return results, conflicts | {path for path in sides.keys() - files.keys() if not same(*sides[path][1:])}

    def _settled(self, differ: "Differ", sides: Sides, favour: Favour) -> Version | None:
        """A merge in which one side wins each conflict, with git's mode. None unless all three are text."""
        from .._timeline.libgit2 import pygit2

        repo, trees = differ.repo, []
        for version in sides:
            data = self.text(version)
            if version is None or data is None:
                return None
            builder = repo.TreeBuilder()
            builder.insert("file", repo.create_blob(data), version.git_mode)
            trees.append(builder.write())
        old, new, now = trees
        winner = pygit2.enums.MergeFavor.OURS if favour == "now" else pygit2.enums.MergeFavor.THEIRS
        entry = repo.merge_trees(new, now, old, favor=winner)["file"]
        return self.with_content(Version(int(entry.mode)), repo[entry.id].peel(pygit2.Blob).data)


def arrivals(later: Iterable[Snapshot]) -> list[str]:
    """The files made since, among which is any that a file was renamed to."""
    return [path for each in later for path, (old, new) in each.delta.files.items() if new and new.oid and not old]


def _with_permissions(merged: Version, old: Version | None, new: Version | None, now: Version | None) -> Version:
    """Git's merge knows only whether a file is executable."""
    ours = old if now is None or (old and new and now.mode == new.mode) else now
    if ours and ours.git_mode == merged.mode:
        return merged._replace(mode=ours.mode)
    return merged._replace(mode=stat.S_IFLNK | 0o777) if stat.S_ISLNK(merged.mode) else merged
