"""Build tools and package managers that may delete a regenerable folder, though no rule reads that in their words."""

import os
import re

from .. import _git
from .._shell.invocations import UNKNOWN, Invocation
from .options import parse

_INSTALLS = """
    ci clean-install ic install-clean cit install-ci-test install i add update up upgrade uninstall remove rm un prune
    dedupe
"""
# program: (the words that make it delete, the folder). An install removes the packages that it does not know.
_CLEANERS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), (_INSTALLS, "node_modules")),
    **dict.fromkeys(("cargo", "mvn", "mvnw"), ("clean", "target")),
    **dict.fromkeys(("gradle", "gradlew", "flutter"), ("clean", "build")),
    "tox": ("-r --recreate", ".tox"),
    "pipenv": ("--rm", ".venv"),
}
# These run a project's own targets, so only the names tell.
_RUN_TARGETS = ("make", "gmake", "ninja", "just", "task", "rake", "npm", "pnpm", "yarn", "bun", "composer", "turbo")
_CLEANS = r"(?i)clean|clear|clobber|mrproper|purge|nuke|wipe|reset|fresh|reinstall"
_FOLDER_OPTIONS = "directory|dir|cwd|prefix|C="


def emptied_by(inv: Invocation) -> list[str]:
    """The folders in which it may delete what is regenerable."""
    texts = [word.text for word in inv.args]
    folders = _environments(inv.program, texts)
    if not (folders or inv.program in _CLEANERS or inv.program in _RUN_TARGETS):
        return []
    options = parse(inv.args, _FOLDER_OPTIONS)
    place = os.path.join(inv.cwd, *options.texts("directory"))
    verbs, folder = _CLEANERS.get(inv.program, ("", ""))
    if set(texts).intersection(verbs.split()) or (inv.program == "yarn" and not options.operands):
        folders.append(folder)
    if inv.program in _RUN_TARGETS and any(re.search(_CLEANS, word.text) for word in options.operands):
        folders += filter(None, [_git.enclosing(os.path.normpath(place))])
    return [path for folder in folders if UNKNOWN not in (path := os.path.join(place, folder))]


def _environments(program: str, texts: list[str]) -> list[str]:
    """Each word that may name a virtual environment that is made anew. Uv may replace one without `--clear`."""
    is_uv = program == "uv" and "venv" in texts
    if is_uv or ("--clear" in texts and not {"venv", "virtualenv"}.isdisjoint((program, *texts))):
        return [".venv", *(text for text in texts if text and not text.startswith("-"))]
    return []
