"""Sorting a written transaction again: one of an earlier release, or one whose commits have been abandoned since."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from .. import _git
from .._git import Repo
from .._workspace.settings import Settings
from . import history, layout, marks, places, privacy, stateprivacy
from .manifest import GitState, Manifest
from .objects import Reader
from .pack import new_pack
from .privacy import Rules
from .searching import Search


class Sifted(NamedTuple):
    """The manifests of what a transaction has in a repository, divided."""

    staying: list[Manifest]
    leaving: list[Manifest]


class Sieve:
    """For one repository. `reader` is on a temporary one that sees all objects in question, and takes the new ones."""

    def __init__(self, repo: Repo, settings: Settings, reader: Reader, live: Sequence[str] | None = None) -> None:
        self.repo, self.settings, self.reader, self._live = repo, settings, reader, live

    @cached_property
    def live(self) -> Sequence[str]:
        return stateprivacy.live_tips(self.repo) if self._live is None else self._live

    def sift(self, commit: str) -> Sifted | None:
        """None if it may stay as it is."""
        manifests, search, sifted = layout.manifests(self.reader, commit), Search(), Sifted([], [])
        for manifest in manifests:
            rules = self._rules(manifest)
            if self._has_private_state(manifest, rules, search):
                sifted.leaving.append(manifest)
                sifted.staying.extend(self._anchor(manifest))
                continue
            entries = {entry.path: entry for entry in manifest.files}
            contents = privacy.stored_in(self.reader)
            is_clean = manifest.screened and not self._has_lost_its_commit(manifest.txid, rules)
            secret = set() if is_clean else privacy.private_among(entries, rules, contents, search)
            if secret:
                files = tuple(entry for entry in manifest.files if entry.path in secret)
                sifted.leaving.append(manifest._replace(files=files, git=None))
                manifest = manifest._replace(
                    files=tuple(entry for entry in manifest.files if entry.path not in secret),
                    targets=tuple(name for name in manifest.targets if name not in secret),
                )
            if manifest.files or manifest.git or not secret:
                sifted.staying.append(privacy.masked(manifest))
        return None if sifted.staying == manifests else sifted

    def public_commit(self, sifted: Sifted, private: str = "") -> str:
        """Write what stays; empty if nothing does. `private` names the store that has the rest."""
        return _write(self.reader, [each._replace(private=private or each.private) for each in sifted.staying])

    def private_commit(self, sifted: Sifted, earlier: str, private: Repo) -> str:
        """Write what leaves, together with the private part that the transaction has already, if any."""
        manifests = _together(layout.manifests(self.reader, earlier) if earlier else [], sifted.leaving)
        with new_pack(view := self.reader.store) as pack:
            states = [
                each.git and history.fitted(each.git, view, self.repo, private, self.live, pack) for each in manifests
            ]
            with pack.installed():
                manifests = [each._replace(git=git) for each, git in zip(manifests, states, strict=True)]
        label, has_more = os.path.basename(private.git_dir), bool(sifted.staying)
        return _write(self.reader, [each._replace(in_repository=has_more, private=label) for each in manifests])

    def _anchor(self, manifest: Manifest) -> list[Manifest]:
        """What stays of a part whose git state leaves, if anything has to."""
        anchors = history.anchors(manifest.git, self.reader.store, self.repo, self.live) if manifest.git else ()
        rest = manifest._replace(files=(), targets=(), git=GitState(keeps=anchors), screened=True)
        return [privacy.masked(rest)] if anchors else []

    def _rules(self, manifest: Manifest) -> Rules:
        """A .gitignore that was saved may be gone from the disk, and so may a folder that was closed."""
        repo = self.repo
        if manifest.worktree != repo.worktree and (root := places.worktree_root(repo, manifest.worktree)):
            repo = _git.worktree_at(root) or repo
        before = {} if manifest.screened else {entry.path: entry.version for entry in manifest.files}
        return Rules(repo, self.settings, before)

    def _has_lost_its_commit(self, txid: str, rules: Rules) -> bool:
        """Was the commit that spared its files a search abandoned since, and may it have had a secret?"""
        if not (commit := marks.noted_commit(self.repo, txid)):
            return False
        return not self.reader.has(commit) or stateprivacy.are_private(
            [commit], rules, self.reader, Search(), self.live
        )

    def _has_private_state(self, manifest: Manifest, rules: Rules, search: Search) -> bool:
        if manifest.git is None:
            return False
        if manifest.screened:
            return stateprivacy.are_private(manifest.git.tips, rules, self.reader, search, self.live)
        return stateprivacy.is_private(manifest.git, rules, self.reader, search, self.live, {})


def completed(reader: Reader, private: str, other: str) -> str:
    """A private part with all that another of the same transaction has. If that is nothing new, it is the same."""
    manifests = layout.manifests(reader, private)
    together = _together(manifests, layout.manifests(reader, other))
    return private if _holdings(together) == _holdings(manifests) else _write(reader, together)


def _holdings(manifests: Sequence[Manifest]) -> list[tuple[set[str], bool]]:
    return [({entry.path for entry in each.files}, bool(each.git)) for each in manifests]


def _write(reader: Reader, manifests: Sequence[Manifest]) -> str:
    if not manifests:
        return ""
    with new_pack(reader.store) as pack:
        more = [layout.write(pack, reader, each) for each in manifests[1:]]
        commit = layout.write(pack, reader, manifests[0], more)
        with pack.installed():
            return commit


def _together(private: Sequence[Manifest], arriving: Sequence[Manifest]) -> list[Manifest]:
    manifests = list(private)
    for manifest in arriving:
        same = next((n for n, each in enumerate(manifests) if _is_about_the_same(each, manifest)), None)
        if same is None:
            manifests.append(manifest)
        else:
            manifests[same] = _joined(manifests[same], manifest)
    return manifests


def _is_about_the_same(one: Manifest, other: Manifest) -> bool:
    return one.worktree == other.worktree and _gone_worktree(one) == _gone_worktree(other)


def _gone_worktree(manifest: Manifest) -> str:
    return manifest.git.worktree if manifest.git else ""


def _joined(private: Manifest, leaving: Manifest) -> Manifest:
    """A move that was cut short is made again, so the private part may have it all already."""
    files = {entry.path: entry for entry in (*leaving.files, *private.files)}
    git = leaving.git.joined(private.git) if leaving.git and private.git else leaving.git or private.git
    return private._replace(
        files=tuple(files.values()),
        git=git,
        targets=tuple(dict.fromkeys((*leaving.targets, *private.targets))),
        dropped=tuple(dict.fromkeys((*leaving.dropped, *private.dropped))),
    )
