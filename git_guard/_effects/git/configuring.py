"""The keys of the repository's config that a git command is known to change."""

from ..options import parse
from .command import GitCommand

# An entry is a key in lower case, or the start of several with its final dot. The empty one stands for all.
_EVERY_KEY = ("",)
# Git LFS notes what it has learnt of a server during a transfer.
_SECTIONS = {
    **dict.fromkeys(("branch", "checkout", "switch", "worktree"), ("branch.",)),
    **dict.fromkeys(("fetch", "pull", "push", "remote"), ("branch.", "remote.", "lfs.")),
    "submodule": ("submodule.",),
}
_OPTIONS = """
    other-file|file|f= other-scope|global|system edit|e type|t= default= comment= value=
    section|remove-section|rename-section
"""
_VERBS = ("set", "unset", "remove-section", "rename-section")


def only_sets_keys(git: GitCommand) -> bool:
    """Is it a `git config` that writes no file but the repository's config?"""
    if git.name != "config" or "GIT_CONFIG" in git.inv.env:
        return False
    options = parse(git.args, _OPTIONS)
    names = options.operands[:1]
    is_plain = bool(names) and names[0].known and names[0].text != "edit"
    return is_plain and not options.has("other-file", "other-scope", "edit")


def keys(git: GitCommand) -> tuple[str, ...]:
    if not only_sets_keys(git):
        return _SECTIONS.get(git.name, ())
    options = parse(git.args, _OPTIONS)
    words = options.operands
    verb = words.pop(0).text if words[0].text in _VERBS else ""
    is_section = options.has("section") or verb.endswith("-section")
    names = words if is_section else words[:1]
    if not all(word.known for word in names):
        return _EVERY_KEY
    return tuple(_entry(word.text, is_section) for word in names)


def _entry(name: str, is_section: bool) -> str:
    """A name with a credential is stored neither in the call's record nor in its step, so its section stands for it."""
    from ..._secrets.gitconfig import masked

    if masked(name) != name:
        name, is_section = name.partition(".")[0], True
    return name.lower() + ("." if is_section else "")
