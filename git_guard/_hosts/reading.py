"""A call of a host's reading tool, as the shell command that shows the same."""

import shlex

from .._base import fspaths
from .._base.request import Request
from . import tools
from .host import Fields

# The bridge looks at the same.
_PATHS = ("file_path", "filePath", "absolute_path", "target_file", "notebook_path", "path", "dir_path")
_LISTS = ("paths", "include")  # of `read_many_files`, and they may have wildcards
_FILTERS = ("glob", "include", "include_pattern", "includePattern", "glob_pattern")


def as_command(request: Request, arguments: Fields) -> Request | None:
    """None if it shows no file's content."""
    paths = [fspaths.untilde(path) for path in _texts(arguments, _PATHS)]
    label = " ".join((request.tool, *paths))
    if request.tool in tools.SEARCHING:
        command = _search(request, arguments, paths)
    else:
        patterns = [_as_pattern(fspaths.untilde(each)) for each in _texts(arguments, _LISTS)]
        command = " ".join(("cat --", *map(shlex.quote, paths), *patterns, *(each + "/*" for each in patterns)))
    return request._replace(command=command, label=label, dialect="bash") if command else None


def _texts(arguments: Fields, names: tuple[str, ...]) -> list[str]:
    values = (arguments.get(name) for name in names)
    listed = (each for value in values for each in (value if isinstance(value, list) else [value]))
    return [each for each in listed if isinstance(each, str) and each]


def _as_pattern(text: str) -> str:
    return "*".join(shlex.quote(part) if part else "" for part in text.split("*"))


def _search(request: Request, arguments: Fields, paths: list[str]) -> str:
    usual = "files_with_matches" if (request.host, request.tool) == ("claude", "Grep") else "content"
    if arguments.get("output_mode", usual) != "content":
        return ""
    context = [value for name, value in arguments.items() if name in ("-A", "-B", "-C", "context", "before", "after")]
    words = ["rg", "-i", *(f"-C{each}" for each in context), *(["-U"] if arguments.get("multiline") else [])]
    words += [f"--glob={each}" for each in _texts(arguments, _FILTERS)]
    return shlex.join([*words, "-e", "".join(_texts(arguments, ("pattern", "query"))), "--", *paths])
