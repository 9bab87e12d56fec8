"""The credentials that git would newly commit or push, in the files or a message."""

from collections.abc import Iterator
from contextlib import suppress

from .. import _git
from .._effects.git import resolved
from .._effects.git.command import GitCommand, Unbounded
from .._effects.git.history import PUSH_OPTIONS
from .._effects.model import Hazard
from .._effects.options import Options, parse
from .._git import GitError, Repo
from .._secrets import contents, tokens
from .._shell.invocations import UNKNOWN, Invocation, Word
from . import commits, patches
from .flow import Flow
from .secret import Secret, origins

_MAX_BASES = 8
_WITH_A_MESSAGE = ("commit", "merge", "tag", "notes")
_SWITCHING = ("checkout", "switch")
_MERGING = ("merge", "cherry-pick", "rebase", "reset")


def hazards(inv: Invocation, flow: Flow) -> Iterator[Hazard]:
    """It is given each `git` and `gh` of a line in turn."""
    if inv.program == "gh":
        if not {"repo", "create", "--push"} <= {word.text for word in inv.args}:
            return
        inv = inv.running([Word("git"), Word("push"), Word(UNKNOWN)])
    git, _ = resolved(inv, flow.line)
    with suppress(Unbounded, GitError):  # what git cannot read, it cannot commit or push
        if git.name in _WITH_A_MESSAGE and (secrets := _committed(git, flow)):
            yield Hazard("SECRET_EMISSION", f"would commit a credential, in {origins(secrets)}", "commit")
        elif git.name == "push" and (secrets := _pushed(git, flow)):
            yield Hazard("SECRET_EMISSION", f"would push a credential, in {origins(secrets)}", "push")
    flow.git_commands.append(git)


def _committed(git: GitCommand, flow: Flow) -> list[Secret]:
    options = parse(git.args, commits.COMMIT_OPTIONS)
    if options.has("dry-run", "-h", "--help"):
        return []
    found = commits.added(git, options, flow) if git.name == "commit" else []
    return [*found, Secret("its message")] if _is_in_message(git, options, flow) else found


def _is_in_message(git: GitCommand, options: Options, flow: Flow) -> bool:
    words, files = options.given.get("message", []), options.given.get("file", [])
    texts = [word.text for word in words]
    for file in files:
        texts.append(git.line.text_of(Word("/dev/stdin") if file.text == "-" else file, git.inv) or "")
    return any(map(tokens, texts)) or bool(flow.in_words(words) or flow.in_files(files, git.inv))


def _pushed(git: GitCommand, flow: Flow) -> list[Secret]:
    options = parse(git.args, f"{PUSH_OPTIONS} tags")
    if options.has("dry-run", "delete") or not (repo := git.repo()):
        return []
    tips = _tips(options, git, repo, _head_by_then(repo, flow))
    unpushed = (f"--max-count={patches.MAX_COMMITS}", "--ignore-missing", *tips, *_pushed_already(options, repo), "--")
    changed = patches.suspects(repo, repo.root, patches.LOG, unpushed, flow.search)
    found = list(patches.in_blobs(repo, repo.root, changed, flow.search))
    if found:
        bases = [each[1:] for each in _git.lines(repo, "rev-list", "--boundary", *unpushed) if each.startswith("-")]
        found = patches.new_among(found, repo, bases[:_MAX_BASES])
    messages = _git.records(repo, "log", "-z", "--format=%h %B", *unpushed, ok=(0, 128))
    if contents.tokens_of(" ".join(messages).encode(errors="replace")):
        found += [Secret(f"the message of {each.partition(' ')[0]}") for each in messages if tokens(each)]
    return found


def _pushed_already(options: Options, repo: Repo) -> list[str]:
    """A remote that has never been fetched from or pushed to may be public, and gets the whole history."""
    remote = options.operands[0].text if options.operands else ""
    return ["--not", "--remotes"] if UNKNOWN not in remote and _git.refs(repo, f"refs/remotes/{remote}") else []


def _head_by_then(repo: Repo, flow: Flow) -> list[str]:
    """The commits that HEAD will reach, once the line has switched and merged."""
    tips = ["HEAD"]
    for git in flow.git_commands:
        if git.name in (*_SWITCHING, *_MERGING) and git.repo() == repo:
            options = parse(git.args, "new|b|B|c|C= message|m= strategy|s= X=")
            named = list(filter(None, (git.commit(repo, word) for word in options.operands)))
            is_switch = git.name in _SWITCHING and len(named) == len(options.operands) == 1
            tips = named if is_switch else [*tips, *named] if git.name in _MERGING else tips
    return tips


def _tips(options: Options, git: GitCommand, repo: Repo, head: list[str]) -> list[str]:
    """A branch that the line has yet to make starts at HEAD, and any may be the one that it merges into."""
    tips = [*(["--branches"] if options.has("all") else []), *(["--tags"] if options.has("tags") else [])]
    for word in options.operands[1:]:
        source = word.text.removeprefix("+").partition(":")[0]
        commit = git.commit(repo, Word(source)) if source != "HEAD" else None
        if "*" in source:
            tips.append(f"--glob={source}")
        elif source:
            tips += [commit, *head[1:]] if commit else head
    return tips or head
