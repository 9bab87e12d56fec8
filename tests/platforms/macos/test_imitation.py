"""The imitation is what the manual says. If it were not, the other tests would pass and prove nothing."""

import errno
import os
import socket
import sys

import pytest
from platforms.spellings import NFC, NFD

from support import CHECKOUT, run


def test_the_volume_keeps_names_and_compares_them_loosely(work):
    work.write(f"{NFD}.md", "text")
    assert (work / f"{NFC.upper()}.MD").read_text() == "text"
    assert f"{NFD}.md" in os.listdir(work.path)
    with pytest.raises(OSError) as refusal:
        work.write("caf\udce9")
    assert refusal.value.errno == errno.EILSEQ


def test_git_ignores_case_and_composes_names(work):
    assert work.git("config", "core.ignoreCase") == work.git("config", "core.precomposeUnicode") == "true"
    work.write(f"{NFD}.md")
    assert work.git("ls-files", "--others", "-z") == f"{NFC}.md\0"


def test_a_hooks_python_says_darwin_to_git_guard_alone():
    code = "import sys; print(sys.platform, eval(compile('sys.platform', '/git_guard/module.py', 'eval')))"
    assert run(sys.executable, "-I", "-S", "-c", code, check=True).stdout == "linux darwin\n"


def test_the_system_is_laid_out_as_macos_is(home):
    assert " " in str(home) and not os.path.exists("/proc")
    assert [os.path.realpath(name) for name in ("/tmp", "/var")] == ["/private/tmp", "/private/var"]
    assert run("env", "-0").returncode == 1
    assert run("/bin/sh", "-c", "echo $BASH_VERSION").stdout.strip()


def test_the_machine_is_out_of_reach():
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    assert all(os.statvfs(folder).f_flag & os.ST_RDONLY for folder in ("/usr", "/etc", CHECKOUT, sys.prefix))
