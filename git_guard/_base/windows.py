"""What only Windows needs: junctions, long paths, and files that are in use."""

import os
import stat
import sys

_JUNCTION = 0xA0000003
_LONG_PATHS, _FLAGS_IN_THE_PROCESS_BLOCK = 0x80, 3
_READ_AND_DELETE, _OPEN_EXISTING, _LINK_ITSELF, _SHARING_VIOLATION = 0x80010000, 3, 0x00200000, 32


def is_junction(info: os.stat_result) -> bool:
    """Python takes one for a plain folder, though it leads elsewhere as a symlink does."""
    return getattr(info, "st_reparse_tag", 0) == _JUNCTION


def lstat(path: str) -> os.stat_result:
    """As on other systems, a link of either kind has the mode of one, and the size of its target's name."""
    info = os.lstat(path)
    if not (is_junction(info) or stat.S_ISLNK(info.st_mode)):
        return info
    fields = list(info)
    fields[stat.ST_MODE], fields[stat.ST_SIZE] = stat.S_IFLNK | 0o777, len(os.fsencode(os.readlink(path)))
    named = {name: getattr(info, name) for name in dir(info) if name.endswith(("time", "time_ns"))}
    return os.stat_result(fields, named)


def make_link(target: str, path: str, leads_to_folder: bool) -> None:
    """A link to a folder by its whole path is made as a junction, which takes no privilege."""
    if sys.platform == "win32" and os.path.isabs(target) and leads_to_folder:
        import _winapi

        _winapi.CreateJunction(target.removeprefix("\\\\?\\"), path)
    else:
        os.symlink(target, path, leads_to_folder)


def allow_long_paths() -> None:
    """Without this, a path of 260 characters looks as if nothing were there, unless the machine's policy allows them.

    No documented call does it for one process. This is the flag that Go's runtime sets in each of its programs.
    """
    if sys.platform == "win32":
        import ctypes

        block = ctypes.WINFUNCTYPE(ctypes.c_void_p)(("RtlGetCurrentPeb", ctypes.windll.ntdll))()
        ctypes.c_ubyte.from_address(block + _FLAGS_IN_THE_PROCESS_BLOCK).value |= _LONG_PATHS


def is_sharing_violation(error: Exception) -> bool:
    return getattr(error, "winerror", 0) == _SHARING_VIOLATION


def is_in_use(path: str) -> bool:
    """Has any program got the file open? If so, Windows lets nobody replace it."""
    if sys.platform == "win32":
        import ctypes
        from ctypes.wintypes import DWORD, HANDLE

        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        kernel.CreateFileW.restype = HANDLE
        handle = kernel.CreateFileW(path, DWORD(_READ_AND_DELETE), 0, None, _OPEN_EXISTING, _LINK_ITSELF, None)
        if handle == HANDLE(-1).value:
            return ctypes.get_last_error() == _SHARING_VIOLATION
        kernel.CloseHandle(HANDLE(handle))
    return False
