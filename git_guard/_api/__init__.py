"""The Python API. The package exports it, and docs/python.md describes it."""

from importlib import import_module
from pkgutil import walk_packages

from . import errors, functions, records

__all__ = ["errors", "functions", "records"]

# The hook loads the packages in these layers only when it needs them. Python can deadlock, and raise, if one thread
# first imports a package while another imports a module in it. Walking imports every package, and no other module.
for _layer in (import_module(f"..{name}", __name__) for name in ("_effects", "_leaks", "_shell", "_secrets")):
    list(walk_packages(_layer.__path__, f"{_layer.__name__}."))
