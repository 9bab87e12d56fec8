"""The git commands that are provably read-only."""

from ..options import parse, without_dashes
from ..readonly import has_plain_arguments
from .command import GitCommand

_READERS = frozenset(
    """
    status log show diff blame annotate shortlog describe grep whatchanged range-diff cherry version var
    ls-files ls-tree cat-file rev-parse rev-list name-rev merge-base show-ref show-branch for-each-ref
    diff-tree diff-index diff-files check-ignore check-attr check-ref-format count-objects
    last-modified diff-pairs
    """.split()  # noqa: SIM905
)
_WRITING_OPTIONS = "output= ext-diff open-files-in-pager|O?"
_HARMLESS_CONFIG = ("color.", "core.quotepath", "log.date", "advice.")

# subcommand: the first operands with which it only reads. "" is no operand.
_READING_VERBS = {
    "stash": ("list", "show"),
    "worktree": ("list",),
    "submodule": ("", "status"),
    "remote": ("", "get-url"),
    "reflog": ("", "show", "HEAD", "list", "exists"),
    "refs": ("list", "exists", "verify"),
    "hook": ("list",),
    "repo": ("info", "structure"),
    "config": ("list", "get"),
}
_LISTING_OPTIONS = """
    list|l all|a remotes|r verbose|v show-current contains= no-contains= merged? no-merged? points-at= sort=
    format= color? no-color column? n? forked=
"""
_CONFIG_OPTIONS = "get|get-all|get-regexp|list|l file|f= blob= type|t= default= comment= value= url="


def is_read_only(git: GitCommand) -> bool:
    others = {(key, value) for key, value in git.config.items() if not key.startswith(_HARMLESS_CONFIG)}
    plain_config = others <= {("core.pager", "cat")}
    if not plain_config or not has_plain_arguments(git.inv.running([git.inv.argv[0], *git.args])):
        return False
    global_options = git.inv.args[: len(git.inv.args) - len(git.args)]
    if any(word.pattern for word in global_options):  # a second match would be the subcommand
        return False
    if git.name in ("branch", "tag"):
        options = parse(git.args, _LISTING_OPTIONS)
        return options.all_recognised and (not options.operands or options.has("list", "merged", "no-merged"))
    if parse(without_dashes(git.args), _WRITING_OPTIONS).has("output", "ext-diff", "open-files-in-pager"):
        return False
    if git.name == "config" and parse(git.args, _CONFIG_OPTIONS, permute=False).has("get"):
        return True
    if git.name == "symbolic-ref":
        options = parse(git.args, "quiet|q short recurse")
        return options.all_recognised and len(options.operands) == 1 and not options.operands[0].pattern
    return git.name in _READERS or not git.name or _verb(git) in _READING_VERBS.get(git.name, ())


def _verb(git: GitCommand) -> str:
    if git.name == "stash":  # after an option or `--`, a word is a message or a path
        return git.args[0].text if git.args else ""
    operands = parse(git.args, _CONFIG_OPTIONS if git.name == "config" else "").operands
    return operands[0].text if operands else ""
