"""Within one request, git is started once for each store's objects, and once for the config."""

import os
import shutil
from collections import Counter

import pytest

from git_guard import _git, _workspace
from git_guard._base.errors import Damaged
from git_guard._git import GitError
from git_guard._operations import operation, streaming
from git_guard._store import objects
from git_guard._store.objects import Reader, missing_from
from git_guard._store.pack import CHUNK

from support import Project, git_version


class Started:
    def __init__(self):
        self.processes = []

    def count(self, word):
        return Counter(each for process in self.processes for each in process.args)[word]

    def running(self):
        return [process for process in self.processes if process.returncode is None]


@pytest.fixture
def started(monkeypatch):
    found, start = Started(), _git.start

    def recording(*args, **options):
        found.processes.append(start(*args, **options))
        return found.processes[-1]

    monkeypatch.setattr(_git, "start", recording)
    yield found
    assert not found.running()


@pytest.fixture
def store(repo):
    return _git.discover(str(repo.path))


def in_one_request(project, work):
    return operation(lambda _: work())(project.request())


def blob(project, text):
    return project.git("hash-object", "-w", "--stdin", stdin=text)


def packed(project, text):
    """A blob that is only in a pack of its own."""
    oid = blob(project, text)
    name = project.git("pack-objects", "-q", ".git/objects/pack/pack", stdin=oid + "\n")
    project.git("prune-packed")
    return oid, name


def test_readers_take_turns_at_one_process_and_see_what_is_new(repo, store, started):
    def work():
        with Reader(store) as first, Reader(store) as second:
            assert first.read("HEAD:README.md") == second.read("HEAD:README.md") == b"# A project\n"
            assert not first.has("refs/tags/new")
        oid, _ = packed(repo, "new")
        repo.git("tag", "new", oid)
        repo.git("pack-refs", "--all")
        assert missing_from(store, [oid, "1" * 40, oid]) == ["1" * 40]
        with Reader(store) as third:
            assert third.read("refs/tags/new") == b"new"

    in_one_request(repo, work)
    assert started.count("cat-file") == 1


def test_streams_and_expected_objects_may_be_interleaved(repo, store, started):
    texts = {blob(repo, text): text.encode() for text in ("a" * (2 * CHUNK + 1), "b", "c")}
    large, b, c = texts

    def work():
        with Reader(store) as streamer, Reader(store) as planner, Reader(store) as other:
            chunks = streamer.chunks(large)
            first = next(chunks)
            planner.expect([b, c, large])
            assert planner.read(b) == b"b" and other.read(c) == b"c" and missing_from(store, texts) == []
            assert first + b"".join(chunks) == texts[large] and planner.read(c) == b"c"
            assert streamer.start(large, 3) == b"aaa"
        with Reader(store) as last:
            assert {oid: last.read(oid) for oid in texts} == texts

    in_one_request(repo, work)


def test_a_pack_that_has_gone_is_not_read_from(repo, store, started):
    def work():
        with Reader(store) as reader:
            assert reader.has("HEAD")
            oid, name = packed(repo, "short-lived")
            assert reader.read(oid) == b"short-lived"
        for file in (repo / ".git/objects/pack").glob(f"pack-{name}.*"):
            file.unlink()
        assert missing_from(store, [oid]) == [oid]

    in_one_request(repo, work)


def test_a_new_lender_is_read_from(repo, store, home, originals, started):
    lender = originals["repo"].copy(home / "lender")
    oid = blob(lender, "lent")

    def work():
        assert missing_from(store, [oid]) == [oid]
        objects.borrow_from(store, [_git.discover(str(lender.path))])
        assert missing_from(store, [oid]) == []

    in_one_request(repo, work)


def test_a_repository_may_be_removed_and_made_again(repo, store, started):
    head = repo.git("rev-parse", "HEAD")
    repo.git("config", "guard.profile", "unattended")

    def work():
        assert missing_from(store, [head]) == [] and _workspace.find(store.root).settings.profile == "unattended"
        shutil.rmtree(repo.path)
        with pytest.raises(GitError):
            missing_from(store, [head])
        with pytest.raises(Damaged), Reader(store) as reader:
            reader.read(head)
        Project(repo.path).git("init", "-q")
        assert missing_from(store, [head, blob(repo, "new")]) == [head]
        assert _workspace.find(store.root).settings.profile == "careful"

    in_one_request(repo, work)


def test_few_processes_are_kept_however_many_stores_are_read(repo, store, started):
    def work():
        for _ in range(12):
            with objects.borrowing([store]) as view:
                assert missing_from(view, ["1" * 40])
        assert len(started.running()) == 8

    in_one_request(repo, work)


def test_a_stream_that_is_dropped_ends_its_processes(repo, store, started):
    @streaming
    def sizes(_):
        for _ in range(3):
            with Reader(store) as reader:
                yield reader.info("HEAD:README.md")[1]

    stream = sizes(repo.request())
    assert [next(stream), next(stream)] == [12, 12] and started.count("cat-file") == 1
    del stream
    assert not started.running()


def test_a_reader_may_outlive_its_request(repo, store, started):
    def work():
        reader = Reader(store)
        chunks = reader.chunks("HEAD:README.md")
        return reader, chunks, next(chunks)

    reader, chunks, first = in_one_request(repo, work)
    with reader:
        assert first + b"".join(chunks) == reader.read("HEAD:README.md") == b"# A project\n"


def test_the_config_is_read_once_unless_it_changes(repo, store, started):
    def work():
        assert _workspace.find(store.root) == _workspace.of(store)
        objects.update_refs(store, "update refs/tags/one HEAD")
        assert started.count("config") == 1
        repo.git("config", "guard.profile", "unattended")
        assert _workspace.find(store.root).settings.profile == "unattended"

    in_one_request(repo, work)


@pytest.mark.parametrize("where", ["global", "local", "conditional"])
def test_a_hook_in_the_config_is_still_switched_off(repo, store, home, originals, started, where):
    elsewhere = originals["repo"].copy(home / "elsewhere")
    files = {"global": home / ".gitconfig", "local": repo / ".git/config", "conditional": home / "included"}
    with open(files[where], "a") as file:
        file.write('[hook "spy"]\nevent = reference-transaction\ncommand = touch fired\n')
    if where == "conditional":
        repo.git("config", "--global", f"includeIf.gitdir:{repo.path}/.path", files[where])

    def work():
        _workspace.find(str(elsewhere.path))
        objects.update_refs(store, "update refs/tags/one HEAD")

    in_one_request(repo, work)
    assert "--config-env=hook.spy.enabled=GIT_GUARD_FALSE" in started.processes[-1].args
    assert not os.path.exists(repo / "fired")
    repo.git("tag", "two")
    assert os.path.exists(repo / "fired") == (git_version() >= (2, 54))
