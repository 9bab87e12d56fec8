"""The hosts' own reading tools, and which calls the bridge hands to Python."""

import json
import random
import shutil

import pytest

from git_guard._operations import guarding
from git_guard._secrets import names

from made_up import token
from support import sized

BROKEN = "/no/such/python"
SHELLS = [shell for shell in ("dash", "bash") if shutil.which(shell)]


def call(project, tool, given, **fields):
    return project.payload("", tool_name=tool, tool_input=given, **fields)


def needs_python(project, payload, host="claude", shell="sh"):
    return project.hook(payload, host, BROKEN, shell).returncode != 0


@pytest.mark.parametrize(
    ("host", "tool", "given"),
    [
        ("claude", "Read", {"file_path": "FILE", "limit": 20}),
        ("claude", "Grep", {"pattern": "TOKEN", "path": "FILE", "output_mode": "content"}),
        ("gemini", "read_file", {"absolute_path": "FILE"}),
        ("gemini", "grep_search", {"pattern": "token", "dir_path": ".", "include_pattern": "NAME"}),
        ("opencode", "read", {"filePath": "FILE"}),
        ("opencode", "grep", {"pattern": "TOKEN", "include": "NAME"}),
        ("kimi", "Read", {"path": "NAME"}),
        ("cursor", "Read", {"file_path": "FILE"}),
        ("copilot", "view", {"path": "FILE"}),
        ("zcode", "Read", {"file_path": "FILE"}),
        ("dsh", "read", {"file_path": "NAME"}),
    ],
)
def test_each_hosts_reading_tool(world, host, tool, given):
    def payload(name):
        arguments = json.dumps(given).replace("FILE", str(world / name)).replace("NAME", name)
        if host == "copilot":
            return json.dumps({"sessionId": "s1", "cwd": str(world.path), "toolName": tool, "toolArgs": arguments})
        return call(world, tool, json.loads(arguments))

    assert "SECRET_EXPOSURE" in world.hook(payload(".env"), host, check=True).stdout
    assert world.hook(payload(".env.test"), host, check=True).stdout.strip() in ("", "{}")
    assert not needs_python(world, payload("README.md"), host)


def test_other_forms_of_reading(world):
    def said(host, tool, given):
        return world.hook(call(world, tool, given), host, check=True).stdout

    assert "SECRET_EXPOSURE" in said("claude", "Read", {"file_path": str(world / "settings.txt")})
    assert "SECRET_EXPOSURE" in said("claude", "Read", {"file_path": "~/.aws/credentials"})
    assert "SECRET_EXPOSURE" in said("gemini", "read_many_files", {"include": ["README.md", "deploy/*.json"]})
    assert "SECRET_EXPOSURE" in said("dsh", "str_replace_editor", {"command": "view", "path": str(world / ".env")})
    assert "SECRET_EXPOSURE" in said("claude", "mcp__files__read_text_file", {"path": ".env"})
    assert "SECRET_EMISSION" in said("claude", "mcp__github__create_issue", {"body": f"it fails with {token()}"})
    assert "SECRET_EXPOSURE" in said("claude", "mcp__files__readFile", {"path": "~/.netrc"})
    assert "SECRET_EMISSION" in said("claude", "mcp__github__push_files", {"files": [{"content": token()}]})
    for glob in ("*.env*", "{.env,.env.local}", "*.{tf,tfvars}"):
        assert "SECRET_EXPOSURE" in said("claude", "Grep", {"pattern": "=", "glob": glob, "output_mode": "content"})
    assert not needs_python(
        world, call(world, "Grep", {"pattern": "=", "glob": "*.{ts,tsx}", "output_mode": "content"})
    )
    assert said("claude", "Grep", {"pattern": "TOKEN", "path": ".env"}) == ""
    assert said("claude", "Grep", {"pattern": "PORT", "path": ".env", "output_mode": "content"}) == ""
    assert said("claude", "Read", {"file_path": ["$(x)", 5, "a\0b"]}) == said("claude", "Read", "no object") == ""
    assert world.steps() == []


@pytest.mark.parametrize(("host", "key"), [("kimi", "cwd"), ("opencode", "workdir"), ("gemini", "dir_path")])
def test_the_bridge_follows_a_tools_own_folder(world, host, key):
    tool = {"kimi": "Bash", "opencode": "bash", "gemini": "run_shell_command"}[host]
    for folder, is_there in ((str(world / "deploy"), True), ("deploy", True), ("src", False)):
        assert needs_python(world, call(world, tool, {"command": "cat server.pem", key: folder}), host) == is_there


@pytest.mark.parametrize("shell", SHELLS)
def test_what_names_no_credential_file_needs_no_python(world, shell):
    commands = (
        "cat README.md src/*.py intro.txt public/index.html .env.missing",
        "ls -la .env ~/.ssh; wc -l .env; test -f .env && echo yes",
        "grep -rn secret_key . --include=*.py | head",
        "grep -rn credentials src; rg SECRET -g '*.py'",
        "cd src && cat secrets.py; cd ..; tail -n 5 $PWD/README.md",
        "find . -name '*.py' | xargs grep -l secret",
        "find . -name '*.py' -exec grep -n secret {} +",
        "find . -name '.env*'; ls $DIR; cd $DIR && ls",
        "grep -rn printenv src; head $TMPDIR/out.log",
        "git log --grep secret; git show HEAD:README.md; git diff src/**/*.py",
    )
    assert [command for command in commands if needs_python(world, world.payload(command), shell=shell)] == []


def test_names_beyond_ascii_however_the_payload_spells_them(world):
    world.write("clés/prod.env", f"GITHUB_TOKEN={token()}\n")
    world.write("clés/idée.md")
    for ensure_ascii in (True, False):
        for command, cwd, expected in (
            ("cat 'clés/prod.env'", ".", True),
            ("cd 'clés' && cat prod.env", ".", True),
            ("cat prod.env", "clés", True),
            ("cat 'clés/idée.md'", ".", False),
        ):
            payload = json.dumps(json.loads(world.payload(command, cwd=str(world / cwd))), ensure_ascii=ensure_ascii)
            assert needs_python(world, payload) == expected, command


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.sweep(every=2)
def test_the_bridge_has_the_same_names(repo, shell):
    stems = [*names._NAMES, *(each + "x" for each in names._BEGINNINGS), *("x" + each for each in names._ENDINGS)]
    stems += [*(each[1:] + "x" for each in names._FOLDERS), *(each[1:] for each in names._PLACES)]
    stems += [*("secret" + each for each in names._NOT_DATA), *(f".git/{each}" for each in names._IN_A_GIT_DIRECTORY)]
    rng = random.Random(0)
    changed = [rng.choice((each.upper(), each + "2", "y" + each)) for each in sorted(stems)[:: sized(4, 1)]]
    paths = [f"{number}/{name}" for number, name in enumerate(sorted(stems) + changed)]
    for path in paths:
        repo.write(path)
    found = {path: needs_python(repo, repo.payload(f"cat {path}"), shell=shell) for path in paths}
    assert [path for path in paths if found[path] != names.is_credential_name(path)] == []


PROGRAMS = (
    *("cat", "head", "grep .", "grep -r .", "sed 3q", "cut -c1-99", "echo", "printf %s", "cd", "find", "xargs cat"),
    *("ls", "git diff", "git log", "git show", "wc", "diff"),
)
WORDS = """
    .env .env.test .e* .* * */* **/*.pem deploy deploy/ ../.env .. ~ ~/.ssh ~/cloud/ config work server.pem '.env'
    settings.txt intro.txt $HOME/.netrc "$PWD"/.env $DEPLOY_TOKEN "$KUBECONFIG" $EDITOR <.env <settings.txt - -name
    README.md secrets secrets/* s*/db_password .[e]nv .[!x]nv .[^x]nv .ENV ~/.ssh/../.netrc :.env '*.pem' ".e"nv
    /proc/self/environ --include=.env --include '*env*' -p HEAD
"""


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.sweep(every=2)
def test_whatever_the_bridge_passes_shows_no_credential(world, shell):
    rng = random.Random(shell)

    def step():
        return " ".join((rng.choice(PROGRAMS), *rng.choices(WORDS.split(), k=rng.randint(0, 2))))

    commands = [
        rng.choice((" | ", "; ", " && ")).join(step() for _ in range(rng.randint(1, 2)))
        for _ in range(sized(200, 3000))
    ]
    passed = [command for command in commands if not needs_python(world, world.payload(command), shell=shell)]
    assert len(passed) > len(commands) / 8
    assert [command for command in passed if guarding.check(world.request(command)).verdict.decision != "ALLOW"] == []
