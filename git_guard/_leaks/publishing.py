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
from .._shell.invocations import Invocation, Word
from . import commits, patches
from .flow import Flow
from .secret import Secret, origins

_MAX_COMMITS = 10_000
_MAX_BASES = 8
_WITH_A_MESSAGE = ("commit", "merge", "tag", "notes")


def hazards(inv: Invocation, staged: list[commits.Staging], flow: Flow) -> Iterator[Hazard]:
    """It is given each git command of a line in turn, and gathers in `staged` those that change the index."""
    git, _ = resolved(inv, flow.line)
    with suppress(Unbounded, GitError):  # what git cannot read, it cannot commit or push
        if git.name in _WITH_A_MESSAGE:
            if secrets := _committed(git, staged, flow):
                yield Hazard("SECRET_EMISSION", f"would commit a credential, in {origins(secrets)}", "commit")
        elif git.name == "push":
            if secrets := _pushed(git, flow):
                yield Hazard("SECRET_EMISSION", f"would push a credential, in {origins(secrets)}", "push")
        elif staging := commits.staging_by(git):
            staged.append(staging)


def _committed(git: GitCommand, staged: list[commits.Staging], flow: Flow) -> list[Secret]:
    options = parse(git.args, commits.COMMIT_OPTIONS)
    if options.has("dry-run", "-h", "--help"):
        return []
    found = commits.added(git, options, staged, flow) if git.name == "commit" else []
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
    unpushed = (
        f"--max-count={_MAX_COMMITS}",
        "--ignore-missing",
        *_tips(git, options, repo),
        "--not",
        "--remotes",
        "--",
    )
    changed = patches.suspects(repo, repo.root, ("log", "--root", "--format="), unpushed, flow.search)
    found = list(patches.in_blobs(repo, repo.root, changed, flow.search))
    if found:
        bases = [each[1:] for each in _git.lines(repo, "rev-list", "--boundary", *unpushed) if each.startswith("-")]
        found = patches.new_among(found, repo, bases[:_MAX_BASES])
    messages = _git.records(repo, "log", "-z", "--format=%h %B", *unpushed, ok=(0, 128))
    if contents.tokens_of(" ".join(messages).encode(errors="replace")):
        found += [Secret(f"the message of {each.partition(' ')[0]}") for each in messages if tokens(each)]
    return found


def _tips(git: GitCommand, options: Options, repo: Repo) -> list[str]:
    """A branch that the line has yet to make starts at HEAD."""
    tips = [*(["--branches"] if options.has("all") else []), *(["--tags"] if options.has("tags") else [])]
    for word in options.operands[1:]:
        source = word.text.removeprefix("+").partition(":")[0]
        if "*" in source:
            tips.append(f"--glob={source}")
        elif source:
            tips.append(git.commit(repo, Word(source)) or "HEAD")
    return tips or ["HEAD"]
