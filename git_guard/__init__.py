"""git-guard makes a coding agent's work undoable.

The interface is the ``git guard`` command, and the names in ``__all__``. Every module in this package is private.
"""

__all__ = [
    "BadArgument", "Call", "Change", "ConfigChange", "Error", "File", "RefChange", "Refused", "Restored", "Step",
    "Verdict", "check", "guarded", "rewind", "timeline", "undo",
]  # fmt: skip

# Every hook imports this package, so its names are loaded on first use, and `typing` not at all.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._api.errors import BadArgument, Error, Refused
    from ._api.functions import check, guarded, rewind, timeline, undo
    from ._api.records import Call, Change, ConfigChange, File, RefChange, Restored, Step, Verdict
    from ._base.version import __version__ as __version__
else:

    def __getattr__(name):
        if name == "__version__":
            from ._base.version import __version__

            return __version__
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._api import errors, functions, records

        return next(vars(module)[name] for module in (errors, records, functions) if name in vars(module))

    def __dir__():
        return sorted({*globals(), *__all__, "__version__"})
