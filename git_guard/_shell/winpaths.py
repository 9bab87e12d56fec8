"""Windows paths, read the same way on every system.

Elsewhere than on Windows a drive is looked for where WSL mounts it, so `C:\\x` is `/mnt/c/x`. That
keeps it absolute, and it is the real file when `cmd.exe` is started from WSL.
"""

import ntpath
import os
import re

from .._base import environment, fspaths
from . import globs
from .invocations import UNKNOWN

_ON_WINDOWS = os.name == "nt"
_SHARES = "/mnt/unc/"  # nothing is mounted here: it only keeps a share apart from local paths
_SYSTEM_FOLDERS = r"windows|users|documents and settings|programdata|program files(?: \(x86\))?"


def normalise(text: str) -> str:
    """One spelling of a path: forward slashes, an upper-case drive, and no `\\\\?\\`."""
    path = text.replace("\\", "/")
    path = re.sub(r"(?i)^//[?.]/unc/", "//", path)
    path = re.sub(r"(?i)^//[?.]/(?=[a-z]:)", "", path)
    if share := re.match(r"(?i)//(?:localhost|127\.0\.0\.1)/([a-z])\$(?:/|$)", path):
        path = f"{share[1]}:/{path[share.end() :]}"
    return path[0].upper() + path[1:] if has_drive(path) else path


def has_drive(text: str) -> bool:
    return bool(re.match("[A-Za-z]:", text))


def is_absolute(text: str) -> bool:
    """Does the path start anywhere but in the current folder?"""
    return text.startswith(("/", "\\", UNKNOWN)) or has_drive(text)


def locate(text: str, cwd: str) -> str:
    """The absolute path here that `text` names. Wildcards and unknown parts stay as they are."""
    path = normalise(text)
    if path.startswith(UNKNOWN):
        return path
    here = _as_windows(cwd) or cwd
    drive = ntpath.splitdrive(here)[0]
    if has_drive(path) and path[2:3] != "/":
        # Each drive has a current folder of its own. Only this one's is known, and a bare drive is its root.
        path = f"{here if path[:2] == drive and path[2:] else path[:2]}/{path[2:]}"
    elif not is_absolute(path):
        path = f"{here.rstrip('/')}/{path}"
    elif not has_drive(path) and not _is_share(text, path):
        path = f"{drive}/{path.lstrip('/')}"
    return _real_spelling(_as_local(path))


def _is_share(text: str, path: str) -> bool:
    """On POSIX, `//tmp/x` is an ordinary path."""
    server = re.match("//([^/]+)", path)
    return bool(server and (_ON_WINDOWS or text.startswith("\\\\") or not os.path.isdir("/" + server[1])))


def _as_local(path: str) -> str:
    drive, rest = ntpath.splitdrive(path)
    names: list[str] = []
    for name in rest.split("/"):
        if name == ".." and UNKNOWN not in "".join(names):
            del names[-1:]
        elif name not in ("", "."):
            names.append(name)
    if drive and not _ON_WINDOWS:
        drive = f"/mnt/{drive[0].lower()}" if has_drive(drive) else _SHARES + drive[2:].rstrip("/")
        return "/".join((drive, *names))
    root = "" if path.startswith(UNKNOWN) else drive + "/"
    return (root + "/".join(names)).replace("/", os.sep)


def _as_windows(path: str) -> str | None:
    """A local path in the spelling of `normalise`, if it is on a drive or a share."""
    if _ON_WINDOWS:
        return normalise(path)
    if mount := re.match("/mnt/([a-z])(?:/|$)", path):
        return f"{mount[1].upper()}:/{path[mount.end() :]}"
    return "//" + path.removeprefix(_SHARES) if path.startswith(_SHARES) else None


def _real_spelling(path: str) -> str:
    """Windows ignores case, and the dots and spaces that end a name. A name that exists as spelled wins."""
    if path.startswith(UNKNOWN) or os.path.lexists(path):
        return path
    drive, rest = os.path.splitdrive(path)
    found = drive + os.sep
    walk, missing = globs.Walk(), False
    names = rest.split(os.sep)
    for index, name in enumerate(names):
        if missing:
            return os.path.join(found, os.sep.join(n.rstrip(". ") or n for n in names[index:]))
        if not os.path.lexists(os.path.join(found, name)):
            name = name if globs.has_wildcard(name) else name.rstrip(". ")
            alike = [entry.name for entry in walk.entries(found) if entry.name.lower() == name.lower()]
            name, missing = alike[0] if alike else name, bool(name) and not alike
        found = os.path.join(found, name) if name else found
    return found


def shown(path: str) -> str:
    """A located path as a Windows user would write it."""
    windows = _as_windows(path)
    return windows.replace("/", "\\") if windows else path


def _drive_and_folder(path: str) -> tuple[str, str]:
    """`folder\\*` is the folder in all but name."""
    drive, rest = ntpath.splitdrive(_as_windows(path) or path)
    return drive, re.sub(r"(?:^|/)\*[*.]*$", "", rest.strip("/").lower())


def is_root(path: str) -> bool:
    return not _drive_and_folder(path)[1]


def protected(path: str) -> str | None:
    """Why a located path must not be deleted."""
    drive, rest = _drive_and_folder(path)
    if not rest:
        return "the root of a share" if drive.startswith("//") else "the root of a drive"
    if drive.startswith("//"):
        return None
    if re.fullmatch("users/[^/]+", rest):
        return "a home folder"
    in_windows = drive and rest.startswith("windows/") and not rest.startswith("windows/temp/")
    return "a system folder" if in_windows or re.fullmatch(_SYSTEM_FOLDERS, rest) else None


def missing_drive(path: str) -> str | None:
    """The drive or share of a located path, if this system does not have it."""
    drive = ntpath.splitdrive(_as_windows(path) or "")[0]
    return drive if drive and not os.path.isdir(_as_local(drive)) else None


def from_powershell(text: str) -> str | None:
    """A PowerShell path without its `~` or its provider. None for one on a drive such as `Env:`."""
    path = re.sub(r"(?i)^(?:microsoft\.powershell\.core\\)?filesystem::", "", text)
    if special := re.match(r"(?i)~(?=[\\/]|$)|(temp:)", path):
        return f"{variables()['TEMP' if special[1] else 'HOME']}/{path[special.end() :]}"
    return None if re.match(r"[A-Za-z]\w+:", path) else path


def variables() -> dict[str, str]:
    """The environment variables that name standard folders. The hook's other variables are not trusted."""
    home, temp = fspaths.untilde("~"), (fspaths.temp_dirs() or [UNKNOWN])[0]
    drive, rest = os.path.splitdrive(home)
    system = (_ON_WINDOWS and environment.get("SYSTEMDRIVE")) or "C:"
    return {
        **dict.fromkeys(("HOME", "USERPROFILE"), home),
        **dict.fromkeys(("TEMP", "TMP", "TMPDIR"), temp),
        **dict.fromkeys(("SYSTEMROOT", "WINDIR"), system + "\\Windows"),
        **dict.fromkeys(("PROGRAMDATA", "ALLUSERSPROFILE"), system + "\\ProgramData"),
        "HOMEDRIVE": drive,
        "HOMEPATH": rest,
        "APPDATA": os.path.join(home, "AppData", "Roaming"),
        "LOCALAPPDATA": os.path.join(home, "AppData", "Local"),
        "SYSTEMDRIVE": system,
        "PROGRAMFILES": system + "\\Program Files",
        "PROGRAMFILES(X86)": system + "\\Program Files (x86)",
        "PUBLIC": system + "\\Users\\Public",
    }
