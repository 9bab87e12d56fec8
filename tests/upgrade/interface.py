"""What scripts and agents rely on, read from whichever release is installed."""

import asyncio
import json
import os
import re
import sysconfig
from typing import NamedTuple

from mcp import Client, StdioServerParameters
from upgrade import agents

from support import guard, run

_DESCRIBE_API = """
import dataclasses, inspect, json, git_guard

def describe(value):
    if dataclasses.is_dataclass(value):
        return {field.name: "field" for field in dataclasses.fields(value)}
    if inspect.isclass(value):
        return {base.__name__: "base" for base in value.__mro__}
    parameters = inspect.signature(value).parameters.values()
    return {each.name: [each.kind.name, each.default is each.empty] for each in parameters}

print(json.dumps({name: describe(getattr(git_guard, name)) for name in git_guard.__all__}))
"""


class Answer(NamedTuple):
    status: int
    keys: set[str]


def help_pages():
    """The output of -h for each command, and under "" for `git guard` itself."""
    top = guard("-h", check=True).stdout
    commands = re.findall(r"^  ([a-z][\w-]*)  ", top, re.MULTILINE)
    return {"": top} | {command: guard(command, "-h", check=True).stdout for command in commands}


def flags(page):
    """Each spelling of each option on a help page, with the placeholder for its value, or ""."""
    options = re.findall(r"^  (-[\w-]+(?:(?:, | / )-[\w-]+)*)(?: (\S+))?", page, re.MULTILINE)
    return {flag: value for names, value in options for flag in re.split(", | / ", names)}


def choices(page):
    """The words that a help page offers as alternatives, such as those in start|stop|status."""
    return {word for group in re.findall(r"[a-z]+(?:\|[a-z]+)+", page) for word in group.split("|")}


def keys(value, prefix=""):
    """The path of every key at any depth, such as `[].findings[].state`."""
    if isinstance(value, list):
        return {path for item in value for path in keys(item, f"{prefix}[]")}
    if isinstance(value, dict):
        return {path for key, item in value.items() for path in (f"{prefix}.{key}", *keys(item, f"{prefix}.{key}"))}
    return set()


def narrowed(new, old):
    """The new value without the keys that the old one lacks, at any depth, so that the two can be compared."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: narrowed(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list):
        return [*map(narrowed, new, old), *new[len(old) :]]
    return new


def tour(machine, name, monkeypatch, with_timeline):
    """Use every command that prints JSON in a new project, and meet each kind of exit status."""
    # It has stores of its own, because `log --all` would settle a call that another test needs open.
    monkeypatch.setenv("XDG_STATE_HOME", str(machine.home / f"{name}-state"))
    project, other, answers = machine.project(name), machine.project(f"{name}-other"), {}

    def ask(line, stdin="", where=project, **words):
        done = where.guard(*(words.get(word, word) for word in line.split()), stdin=stdin)
        printed = json.loads(done.stdout) if "--json" in line else None
        answers[line] = Answer(done.returncode, keys(printed))
        return printed

    for label, command in {"SAVED": "rm NOTES.md", "ASKED": "terraform destroy", "BLOCKED": "git push -f"}.items():
        ask(f"check --json {label}", **{label: command})
    project.write("tidy.py", "")
    agents.act(project, "python tidy.py")
    agents.act(project, "git reset --hard && git branch -D feature && git stash drop")
    ask("show --json DISCARD", DISCARD=ask("log --json")[0]["txid"])
    ask("undo --json")
    txid = ask("rm --json drafts .env")["txid"]
    ask("show --json TXID", TXID=txid)
    ask("restore --json TXID", TXID=txid)
    ask("export --json --private FILE", FILE=project / "saved.bundle")
    ask("import --json FILE", FILE=project / "saved.bundle", where=other)
    ask("scan --json -", stdin="token = ghp_" + "x7Kq2Lm9Zr4T" * 3)
    for line in ("log --checkpoints", "log --audit", "log --all", "status", "mode", "verify", "doctor claude"):
        ask(f"{line} --json")
    if with_timeline:
        ask("save --json good")
        agents.prompt(project, "commit the notes")
        agents.act(project, "mv NOTES.md ideas.md && git add ideas.md && git commit -qm ideas")
        step = ask("timeline --json")[0]["id"]
        ask("timeline --json --stat --patch")
        ask("show --json STEP", STEP=step)
        ask("restore --json --dry-run STEP NOTES.md", STEP=step)
        ask("undo --json --dry-run --turn")
        ask("undo --json STEP", STEP=step)
        project.write("later.txt")
        ask("rewind --json good")
        ask("server status --json")
    ask("schedule status --json")
    ask("gc --json --dry-run --retention 0")
    ask("show 19990101")
    ask("log --no-such-option")
    return answers


def problems():
    """Each host that `doctor` reports on, with the checks that find a problem."""
    reports = json.loads(guard("doctor", "--json").stdout)
    return {
        report["host"]: {finding["check"] for finding in report["findings"] if finding["state"] == "problem"}
        for report in reports
    }


def python_api(machine):
    """Each public name, with its parameters, its fields or the classes that it is caught as."""
    return json.loads(run(machine.python, "-P", "-c", _DESCRIBE_API, check=True).stdout)


def mcp_tools(machine):
    """The schema of each tool's arguments. The SDK is large, so it is borrowed from the tests' environment."""
    python, *arguments = machine.guard_after(f"import sys; sys.path.append({sysconfig.get_path('purelib')!r})")

    async def listing():
        async with Client(StdioServerParameters(command=python, args=[*arguments, "mcp"], env=dict(os.environ))) as mcp:
            return {tool.name: tool.input_schema for tool in (await mcp.list_tools()).tools}

    return asyncio.run(listing())
