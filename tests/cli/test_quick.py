"""The commands that people wait for import little."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("log -n 5", {"pygit2"}),
        ("status", {"pygit2", "git_guard._collect.collect"}),
        ("timeline --stat src", set()),
        ("diff --last", set()),
    ],
)
@pytest.mark.sweep(every=2)
def test_they_import_nothing_heavy_that_they_can_do_without(worked, command, unused):
    argv = [sys.executable, "-X", "importtime", "-m", "git_guard", *command.split()]
    timings = subprocess.run(argv, cwd=worked.path, check=True, capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "subprocess" in imported and not imported & {"rich", "prompt_toolkit", "tomlkit", *unused}
