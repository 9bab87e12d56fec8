"""The releases that users may be upgrading from, and an environment to install them in."""

import sys
import sysconfig
from typing import NamedTuple

import pytest

from support import CHECKOUT, run, tree


class Release(NamedTuple):
    commit: str
    storage_format: int  # the timeline came with 2, and so did prompts, the warm process and the Python API


# Both of these call themselves 0.1.0.
RELEASES = {
    "b79402a": Release("b79402a65f0c13c69392abe53a9d5874e158a2c9", 1),
    "e3e49ce": Release("e3e49ced35b828efda7479c8fda1149a9fa4b73d", 2),
}


def _modules(package):
    return {name: content for name, (_, content, *_) in tree(package).items() if name.endswith(".py")}


class Installation:
    """A virtual environment. An upgrade keeps the dependencies that are in it, as a user's does."""

    def __init__(self, folder):
        self.folder, self.python = folder, folder / "env/bin/python"
        run(sys.executable, "-m", "venv", "--without-pip", folder / "env", check=True)

    def install_release(self, commit):
        archive, source = self.folder / "release.tar", self.folder / "release"
        done = run("git", "archive", "--output", archive, commit, cwd=CHECKOUT)
        if done.returncode:
            advice = "The upgrade test needs the whole history: try `git fetch --unshallow`."
            pytest.fail(f"Released commit {commit} cannot be read from this clone. {advice}\n{done.stderr}", False)
        source.mkdir()
        run("tar", "-xf", archive, "-C", source, check=True)
        self.install(source)

    def install(self, source):
        pip = (sys.executable, "-m", "pip", "--python", self.python)
        run(*pip, "install", "--quiet", "--no-compile", source, check=True)
        packages = sysconfig.get_path("purelib", "venv", {"base": str(self.folder / "env")})
        assert _modules(f"{packages}/git_guard") == _modules(source / "git_guard"), "pip left other code in place"
