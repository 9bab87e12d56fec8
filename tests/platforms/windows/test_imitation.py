"""Where wine does as Windows does, and where it does not. What it wrongly allows, no other test here can prove."""

import os
import socket

import pytest
from platforms.windows.driving import unshared

from support import CHECKOUT, run


@pytest.fixture
def files(home):
    for name in "ab":
        (home / name).write_text(name)
    return home / "a", home / "b"


def test_a_file_that_is_open_can_be_neither_deleted_nor_replaced(files):
    first, second = files
    with open(first):
        with pytest.raises(PermissionError):
            first.unlink()
        with pytest.raises(PermissionError):
            second.replace(first)


def test_a_file_that_is_not_shared_cannot_be_read(files):
    with unshared(files[0]), pytest.raises(PermissionError):
        files[0].read_text()


def test_a_read_only_file_can_be_neither_deleted_nor_replaced(files):
    first, second = files
    first.chmod(0o444)
    with pytest.raises(PermissionError):
        first.unlink()
    with pytest.raises(PermissionError):
        second.replace(first)


def test_unlike_windows_it_allows_long_paths_and_makes_no_links(home):
    (home / ("x" * 150) / ("y" * 150)).mkdir(parents=True)
    os.symlink("AppData", home / "link")
    assert not os.path.lexists(home / "link")


def test_git_is_a_windows_program(project):
    assert project.git("rev-parse", "--show-toplevel") == project.path.as_posix()
    assert project.git("config", "core.ignoreCase") == "true" and project.git("config", "core.fileMode") == "false"
    assert "cpu: x86_64" in run("git", "version", "--build-options").stdout


def test_the_machine_is_out_of_reach():
    assert not os.path.exists("Z:\\") and len(socket.if_nameindex()) == 1
    with pytest.raises(OSError):
        (CHECKOUT / "tests/new").touch()
