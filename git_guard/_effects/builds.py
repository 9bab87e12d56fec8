"""Commands that only test, check or build. They make files and rewrite ignored ones, and edit nobody's sources."""

import re

from .._shell.invocations import Invocation, Word
from .options import parse

_TOOLS = """
    pytest py.test unittest doctest nose2 nosetests mypy pyright flake8 pylint
    jest vitest mocha ava jasmine karma tsc vue-tsc eslint webpack rollup
    rspec phpunit pest ctest bats prove shellcheck xcodebuild msbuild
"""
# The subcommands that do nothing else.
_VERBS = {
    "cargo": "test t build b check c clippy bench doc nextest",
    "go": "test build vet",
    "coverage": "report html xml",
    **dict.fromkeys(("dotnet", "swift", "zig", "stack", "cabal", "bazel", "flutter", "dart", "lein"), "test build"),
    **dict.fromkeys(("mix", "sbt", "meson", "rebar3"), "test compile"),
    **dict.fromkeys(("deno", "ruff"), "test check"),
    **dict.fromkeys(("vite", "next", "ng", "astro", "nuxt"), "build test"),
    **dict.fromkeys(("playwright", "rails", "manage.py", "setup.py", "django-admin", "artisan"), "test"),
}
# These run a project's own targets, so only the names tell. With none, the first three build.
_BUILD_BY_DEFAULT = ("make", "gmake", "ninja")
_RUN_TARGETS = (*_BUILD_BY_DEFAULT, "just", "task", "rake", "gradle", "gradlew", "mvn", "mvnw")
_RUN_SCRIPTS = ("npm", "pnpm", "yarn", "bun", "composer", "turbo")
_OPTIONS = """
    directory|dir|cwd|prefix|C= file|makefile|f= filter|F= workspace|w= project|p= jobs|j? e= envs|session|s=
"""
_TARGET = r"(tests?|t|check|typecheck|type-check|build|all|compile|assemble|package|verify|spec|coverage|e2e)([-_:].*)?"
_TEST_SCRIPT = r"(run[-_]?)?tests?\.(sh|py)|run[-_]?tests"
_REWRITES = r"(?i)(?<![a-z])(fix|update|upgrade|write|overwrite|rewrite|bless|accept|record|golden|(re)?gen(erate)?)s?"
_REWRITES += r"(?![a-z])|snapshot|autofix"
_FORMATS = r"(?i)format|fmt|lint|pre-?commit|style"


def only_builds(inv: Invocation) -> bool:
    """It must have no option or variable that fixes or updates."""
    name, args = _unwrapped(inv)
    if not _is_build(name, args):
        return False
    options = [word.text.partition("=")[0] for word in args if word.text.startswith("-") or "=" in word.text]
    settings = (*options, *inv.env, *(word.text for name, word in inv.env.items() if "PATH" not in name))
    return "-u" not in options and not any(re.search(_REWRITES, text) for text in settings)


def _unwrapped(inv: Invocation) -> tuple[str, tuple[Word, ...]]:
    """The module or the script that an interpreter runs, or else the program itself."""
    name, args = inv.program, inv.args
    while re.fullmatch(r"python[\d.]*|py|php|(ba|z)?sh", name) or (name == "coverage" and _first(args) == "run"):
        options = parse(args[1:] if name == "coverage" else args, "m c W= X=", permute=False)
        if options.has("c") or not options.operands:
            break
        name, args = options.operands[0].text.rpartition("/")[2], tuple(options.operands[1:])
    return name, args


def _first(args: tuple[Word, ...]) -> str:
    return args[0].text if args else ""


def _is_build(name: str, args: tuple[Word, ...]) -> bool:
    if name in _TOOLS.split() or re.fullmatch(_TEST_SCRIPT, name):
        return True
    if name in ("tox", "nox"):
        return not any(re.search(f"{_FORMATS}|fix|update", word.text) for word in args)
    if name in ("cmake", "node"):
        return _first(args) in ("--build", "--test")
    if name not in (*_VERBS, *_RUN_TARGETS, *_RUN_SCRIPTS):
        return False
    operands = [word.text for word in parse(args, _OPTIONS).operands if not re.match(r"\+|\d+$|\w+=", word.text)]
    if name in _VERBS:
        return bool(operands) and operands[0] in _VERBS[name].split()
    if name in _RUN_SCRIPTS:  # what follows the script's name is the script's
        operands = [text for text in operands if text not in ("run", "run-script")][:1]
    targets = [text for text in operands if text != "clean"]
    return all(map(_is_build_target, targets)) and (bool(targets) or (name in _BUILD_BY_DEFAULT and not operands))


def _is_build_target(name: str) -> bool:
    return bool(re.fullmatch(_TARGET, name)) and not (re.search(_REWRITES, name) or re.search(_FORMATS, name))
