"""The paths of Git for Windows's bash, as the rest of Windows spells them."""

import os
import re

from ..._base import fspaths
from .. import globs
from ..invocations import Word

# Alone, or as the value in `--out=/tmp/x`, `-o/c/x` or `file=@/c/x`.
_MOUNT = re.compile(r"(?P<option>(?:[^/=\s]+=|-[A-Za-z]+)?[@<]?)(?:(?:/cygdrive)?/(?P<drive>[A-Za-z])|/tmp)(?:/|$)")
_SWITCH = re.compile(r"//?[A-Za-z](?::\w+)?")


def native(words: list[Word]) -> list[Word]:
    """Elsewhere than on Windows, the words stay as they are. So do the switches of `cmd`, such as `/c`."""
    if os.name != "nt":
        return words
    found, is_for_cmd = [], False
    for number, word in enumerate(words):
        is_switch = bool(_SWITCH.fullmatch(word.text))
        program = os.path.basename(words[number - 1].text).lower() if number else ""
        is_for_cmd = is_for_cmd or (is_switch and program in ("cmd", "cmd.exe"))
        found.append(word if is_switch and is_for_cmd else _native(word))
    return found


def matches(word: Word, cwd: str) -> list[str]:
    """Those of a word's wildcards, as bash spells them. In a variable, `/tmp` has no space to be split at."""
    (there,) = native([word])
    found = globs.expand(there.pattern or "", cwd)
    if there == word or not (mount := _MOUNT.match(word.text)):
        return found
    length = len(there.text) - len(word.text) + mount.end()
    return [mount[0] + match[length:] for match in found]


def _native(word: Word) -> Word:
    mount = _MOUNT.match(word.text)
    if mount is None:
        return word
    folder = f"{mount['drive'].upper()}:/" if mount["drive"] else os.path.join(next(iter(fspaths.temp_dirs()), ""), "")
    if not os.path.isdir(folder):  # such as sed's `/x/d`
        return word
    start = mount["option"] + folder.replace(os.sep, "/")
    pattern = word.pattern and globs.escape(start) + word.pattern[mount.end() :]
    return word._replace(text=start + word.text[mount.end() :], pattern=pattern)
