"""Writing a transaction's files to disk."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import groupby

from .. import _git
from .._base import fs, fspaths, progress
from .._base.errors import GuardError
from .._git import Repo
from .._store import locks
from .._store.catalog import Catalog, Part
from .._store.objects import Damaged
from .._store.pack import hasher
from .placing import Placer, create_file
from .plan import Item


class Unpacker(Placer):
    def __init__(self, catalog: Catalog, stack: ExitStack) -> None:
        super().__init__(catalog.stores, stack)
        self.catalog, self.stack = catalog, stack
        self.failures: list[str] = []

    def write(self, items: Sequence[Item]) -> None:
        """Do what can be done. What is damaged or cannot be written is added to `failures`."""
        for obstacle in {item.obstacle for item in items if item.obstacle}:
            fs.remove(obstacle)
        advance = progress.counter("Restoring", sum(item.entry.size for item in items))

        # Symlinks go last, so that nothing is written through one that the manifest itself makes.
        ordered = sorted(
            items, key=lambda item: (item.action != "remove", bool(item.entry.version and item.entry.version.is_link))
        )
        for part, run in _by_part(ordered):
            reader = self.catalog.reader(part.store)
            checked_out = self._check_out([item for item in run if item.entry.type == "committed"], part)
            reader.expect(item.entry.oid for item in run if item.entry.is_stored and item.action != "chmod")
            for item in run:
                try:
                    self._write(item, reader.chunks(item.entry.oid), checked_out, advance)
                except (GuardError, OSError) as error:
                    self.failures.append(f"{item.path}: {getattr(error, 'strerror', None) or error}")
        for item in sorted(
            (item for item in items if item.entry.type == "dir"), reverse=True, key=lambda item: item.path
        ):
            if item.path in self.devices:
                with suppress(OSError):
                    _set_attributes(item.path, item)

    def _write(self, item: Item, chunks: Iterable[bytes], checked_out: str, advance: Callable[[int], None]) -> None:
        entry, draft = item.entry, self.draft_for(item.path, item.base)
        if item.action == "chmod":
            os.chmod(item.path, _permissions(item))
            return
        if item.action == "remove":
            fs.unlink(item.path)
            self._remove_emptied(item)
            return
        if entry.type == "dir":
            if item.action == "replace" and item.path not in self.devices:
                fs.remove(item.path)
            self.real_folder(item.path, item.base)
            return

        try:
            if entry.type == "committed":
                shutil.copy2(fspaths.absolute(entry.path, checked_out), draft, follow_symlinks=False)
            else:
                self._draft(item, chunks, draft, advance)
            if item.action == "replace" and stat.S_ISDIR(os.lstat(item.path).st_mode):
                fs.remove_tree(item.path)
                self.devices.clear()
            self.place(draft, item.path)
        except BaseException:
            fs.remove(draft)
            raise

    def _remove_emptied(self, item: Item) -> None:
        """As git does, take away the folders that held only this file, unless they were there before."""
        for parent in fspaths.parents(item.path):
            if len(parent) <= len(item.base) or os.listdir(parent):
                return
            name = fspaths.relative(parent, item.base)
            if any(entry.path == name for entry in item.part.manifest.files):
                return
            os.rmdir(parent)
            self.devices.pop(parent, None)

    def _draft(self, item: Item, chunks: Iterable[bytes], draft: str, advance: Callable[[int], None]) -> None:
        entry = item.entry
        digest = hasher(item.part.store.object_format, "blob", entry.size)

        def hashed() -> Iterator[bytes]:
            for chunk in chunks:
                digest.update(chunk)
                advance(len(chunk))
                yield chunk

        if entry.type != "link":
            create_file(draft, hashed())
        elif b"\0" in (target := b"".join(hashed())):
            raise Damaged("its stored target is not a path")
        else:
            os.symlink(target, draft)
        if digest.hexdigest() != entry.oid:
            raise Damaged("its stored content is damaged")
        _set_attributes(draft, item)

    def _check_out(self, items: list[Item], part: Part) -> str:
        """Have git write committed files, with their line ends and filters, into a folder of ours."""
        repo: Repo | None = self.catalog.workspace.repo if not part.store.root else part.store
        if not items or repo is None:
            return ""
        folder = self.stack.enter_context(locks.scratch(repo))
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        records = _git.terminated(f"{item.entry.blob.mode:o} {item.entry.oid}\t{item.entry.path}" for item in items)
        fill = ("-c", "core.splitIndex=false", "update-index", "-z", "--index-info")
        _git.git(repo, *fill, stdin=records, env=env, locks=True)
        _git.git(repo, "checkout-index", "--all", f"--prefix={folder}/files/", env=env, ok=(0, 1, 128))
        return os.path.join(folder, "files")


def _by_part(items: list[Item]) -> list[tuple[Part, list[Item]]]:
    return [(run[0].part, run) for run in (list(run) for _, run in groupby(items, key=lambda item: id(item.part)))]


def _permissions(item: Item) -> int:
    assert item.entry.version
    return item.entry.version.mode & (0o777 if item.part.foreign else 0o7777)


def _set_attributes(path: str, item: Item) -> None:
    entry = item.entry.version
    assert entry
    if entry.owner and not item.part.foreign and hasattr(os, "lchown"):
        with suppress(OSError):  # only root may
            os.lchown(path, *entry.owner)
    if not entry.is_link:
        os.chmod(path, _permissions(item))
        os.utime(path, ns=(entry.mtime, entry.mtime))
    elif os.utime in os.supports_follow_symlinks:
        os.utime(path, ns=(entry.mtime, entry.mtime), follow_symlinks=False)
