"""The paths of Git for Windows's bash, as the rest of Windows spells them."""

import os
import re

from ..._base import fspaths
from .. import globs
from ..invocations import Word

# Alone, or as the value in `--out=/tmp/x` or `of=/c/x`.
_MOUNT = re.compile(r"(?P<option>[\w-]+=)?(?:(?:/cygdrive)?/(?P<drive>[A-Za-z])|/tmp)(?:/|$)")


def native(words: list[Word]) -> list[Word]:
    """Elsewhere than on Windows, the words stay as they are. So does all after `cmd`, which has its `/c`."""
    if os.name != "nt":
        return words
    names = [os.path.basename(word.text).lower().removesuffix(".exe") for word in words]
    end = names.index("cmd") if "cmd" in names[:-1] and words[names.index("cmd") + 1].text[:1] == "/" else len(words)
    return [*map(_native, words[:end]), *words[end:]]


def _native(word: Word) -> Word:
    mount = _MOUNT.match(word.text)
    if mount is None:
        return word
    folder = f"{mount['drive'].upper()}:/" if mount["drive"] else os.path.join(next(iter(fspaths.temp_dirs()), ""), "")
    if not os.path.isdir(folder):  # such as sed's `/x/d`
        return word
    start = (mount["option"] or "") + folder.replace(os.sep, "/")
    pattern = word.pattern and globs.escape(start) + word.pattern[mount.end() :]
    return word._replace(text=start + word.text[mount.end() :], pattern=pattern)
