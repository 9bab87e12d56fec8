"""What macOS and Windows do, and neither imitation in tests/platforms shows, with stand-ins for those calls."""

import fcntl
import os
import stat
from types import SimpleNamespace

import pytest

from git_guard._base import fs, windows

from stepping import Work


@pytest.fixture
def work(home):
    return Work.start(home / "project")


@pytest.fixture
def read_only_stays(monkeypatch):
    def refusing(call):
        def as_windows_does(*paths, **options):
            if os.path.isfile(paths[-1]) and not os.stat(paths[-1]).st_mode & stat.S_IWUSR:
                raise PermissionError(paths[-1])
            call(*paths, **options)

        return as_windows_does

    monkeypatch.setattr(os, "unlink", refusing(os.unlink))
    monkeypatch.setattr(os, "replace", refusing(os.replace))
    monkeypatch.setattr(fs, "_ON_WINDOWS", True)


def test_read_only_files_are_replaced_and_removed(work, read_only_stays):
    work.user("echo mine >locked.txt; chmod 444 locked.txt")
    before = work.files()
    work.step("rm -f locked.txt; echo other >locked.txt; echo new >new.txt; chmod 444 locked.txt new.txt")
    assert not work.undo().not_restored
    assert work.files() == before


def test_a_file_that_cannot_be_replaced_keeps_its_flag(work, read_only_stays):
    work.user("echo mine >locked.txt; chmod 444 locked.txt")
    with pytest.raises(FileNotFoundError):
        fs.replace(str(work / "missing"), str(work / "locked.txt"))
    assert stat.S_IMODE((work / "locked.txt").stat().st_mode) == 0o444


def test_a_junction_is_a_link_and_no_folder(work, monkeypatch):
    """A symlink stands in for it, with the mode and the tag that Python gives a junction."""
    work.user("ln -s src junction")
    path, real = str(work / "junction"), os.stat(work / "src")

    class Junction(tuple):
        st_mode, st_reparse_tag, st_mtime_ns = real.st_mode, 0xA0000003, 5

    with monkeypatch.context() as patch:
        patch.setattr(os, "lstat", lambda _: Junction(real))
        patch.setattr(fs, "lstat", windows.lstat)
        patch.setattr(fs, "_ON_WINDOWS", True)
        info = fs.lstat(path)
        entry = SimpleNamespace(is_dir=lambda **_: True, stat=lambda **_: Junction(real))
        assert fs.is_link(path) and not fs.is_real_folder(path) and not fs.is_folder_entry(entry)
    assert (info.st_size, info.st_mtime_ns, info.st_ino) == (len("src"), 5, real.st_ino)


def test_the_drive_is_flushed_before_a_save_gets_its_ref_and_after(work, monkeypatch):
    flushed = []

    def flush(descriptor, command):
        assert command == fcntl.F_FULLFSYNC
        has_ref = any((work / ".git/refs/agent-guard").glob("2*"))
        flushed.append((os.path.splitext(os.readlink(f"/proc/self/fd/{descriptor}"))[1], has_ref))

    work.write("NOTES.md", "mine\n")
    work.step("true")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", flush)
    work.begin("rm NOTES.md")
    assert flushed.index((".idx", False)) < flushed.index((".jsonl", True))
