"""Build tools and package managers that delete a regenerable folder which their words do not name."""

import os

from .._shell.invocations import UNKNOWN, Invocation

# program: (the words that make it delete, the folder)
_CLEANERS = {
    "npm": (("ci", "clean-install", "ic", "install-clean", "cit", "install-ci-test"), "node_modules"),
    **dict.fromkeys(("cargo", "mvn", "mvnw"), (("clean",), "target")),
    **dict.fromkeys(("gradle", "gradlew", "flutter"), (("clean",), "build")),
}


def emptied_by(inv: Invocation) -> str | None:
    verbs, folder = _CLEANERS.get(inv.program, ((), ""))
    if verbs and UNKNOWN not in inv.cwd and any(word.text in verbs for word in inv.args):
        return os.path.join(inv.cwd, folder)
    return None
