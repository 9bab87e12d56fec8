"""The sh bridge: its fast path, and what it does when Python cannot answer."""

import json
import random
import shutil
import sys

import pytest

from git_guard._operations import guarding

from support import BRIDGE, run, sized

SHELLS = [shell for shell in ("dash", "bash") if shutil.which(shell)]
BROKEN = "/no/such/python"
LOCALES = ["C.UTF-8", "C"]

EVERYDAY = [
    "git status",
    "git log --oneline | head -5",
    "git -C src --no-pager diff HEAD~1 -- app.py",
    "git show HEAD:README.md 2>/dev/null || true",
    "git branch --show-current && git remote -v",
    "ls -la src/ 2>&1",
    "cd src && cat app.py\nwc -l *.py",
    "grep -rn 'rm -rf' . | sort | uniq -c",
    'grep -n "a\\|b" "drafts/idée 1.md"',
    "sed -n '10,20p' NOTES.md",
    "find . -name '*.py' -type f > /dev/null",
    "rg -n --hidden 'x$' src; tail -3 app.log",
    "# Let's look first; rm comes later\n\ncat app.py # all of it\n",
    "ls 2>/dev/null\nls >/dev/null&&\n\tpwd;",
    "grep -r x . \\\n  --include=*.[ch] |\n  wc -l < NOTES.md",
    "nl -ba app.py | sed -n '1,5p;20,+3p; $p'",
    r"sed -n '/^class [A-Z]/,/a\/b(/p' src/*.py | sed -E 's/ +/ /g;3q'",
    r"""grep -e "^$" -e "a$\|say \"né\"" -e '"' -e '' -e "\\" app.py""",
    r"find . \( -name '*.c' -o ! -type d \) -exec grep -l x {} \; | xargs -r wc -l",
    "awk -F: 'NR>=2 {print $1}' NOTES.md | od -c",
    '[ -f app.py ] && echo "$HOME" $? || printf "%s\\n" none',
    "date +%s; file app.py; tree -L 2; command -v make; test -d src",
    "git stash show -p; git tag -l 'v*'; git config --get user.name",
]
# Each of these may write or run something, at least in one shell or among files with odd names.
DOUBTFUL = [
    *("ls # x\nrm f", "ls a#; rm f", "ls # \\\nrm f", "ls \\ #; rm f", "ls &&", "ls &>/dev/null rm f", "ls & rm f"),
    *(r'echo "\\"; rm f; "\\"', r"echo '\'; rm f; '\'", r"echo \'; rm f; \'", 'echo "$\\\n(rm f)"', "echo $'\\''"),
    *("echo ${x:=y}", 'echo "$x[y=1]"', "cat <>f", "cat <(rm f)", "cat <f >g", "ls >&1x", "ls >/dev/null/f", "l$x"),
    *("sed -n 1p *", "sed -n /a*/p f", "sed -n '1p;w f'", "sed s/a/b/e", "sed s/a/b/gwp", "sed -n 1p f -i"),
    *("sed -n '/[/]/w p'", "sed -n '/[]/p;/]/p'", r"sed -n '/a\/p;/w f/p'", "sed -n '1p\nw f'", "sed -ni 1p f"),
    *("sort *", "sort -? f", "sort $x", 'sort "$x"', "sort [-]o f", 'sort "-\\\no" f', "sort --o=f", "uniq '' f"),
    *("find *", "find . -exec rm {} +", r"find . -exec ls \; -delete", "find . -exec sort -o f {} +", "find . -de*"),
    *("xargs sort", "xargs -I cat rm cat", "xargs", "awk '{print > 1}'", "awk -f f", "awk 'BEGIN{system(1)}'"),
    *("git -C ''>/dev/null clean status", "git -C a* status", "git tag -l -d v", "git stash show --output=f"),
    *("git config --get x --unset", "git reflog expire", "git branch --list -D x", "rg x *", "tree -ao f", "file -C"),
    *("printf -v PATH .", "test -v 'a[$(rm f)]'", "date -s now", "date 0101", "command rm f"),
    *("printf %d 'a[$(rm f)]'", "printf '%s%*s' a 'a[$(rm f)]'", "printf %n PATH", "printf a* x"),
    *("[ -t 'a[$(rm f)]' ]", "find . -rm", "git stash -m list", "git diff *", "[ * ]"),
]


def as_python_writes(payload):
    return json.dumps(json.loads(payload))


def as_go_writes(payload):
    return payload.replace("&", r"\u0026").replace("<", r"\u003c").replace(">", r"\u003e")


ENCODINGS = [str, as_python_writes, as_go_writes]


def passes(project, command, shell="sh", encode=str, **options):
    done = project.hook(encode(project.payload(command)), python=BROKEN, shell=shell, **options)
    assert (done.returncode, done.stdout) in ((0, ""), (2, ""))
    return done.returncode == 0


@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.sweep(every=3)
def test_everyday_reads_need_no_python(repo, shell, locale):
    for encode in ENCODINGS:
        assert [line for line in EVERYDAY if not passes(repo, line, shell, encode, env={"LC_ALL": locale})] == []
    after = repo.payload("ls", "PostToolUse", tool_response={"stdout": '"command":"x" ' * 9999})
    assert repo.hook(after, python=BROKEN, shell=shell).stderr == ""


def test_everyday_reads_are_read_only_to_the_classifier(repo):
    assert [command for command in EVERYDAY if not guarding.check(repo.request(command)).read_only] == []


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("shell", SHELLS)
def test_what_may_write_goes_to_python(repo, shell, locale):
    assert [command for command in DOUBTFUL if passes(repo, command, shell, env={"LC_ALL": locale})] == []


def test_an_escape_hides_nothing(repo):
    for escape in (r"\u003b", r"\u000a", r"\r", r"\u0026", r"\u003E", r"\u0060"):
        assert repo.hook(repo.payload("ls @ rm f").replace("@ rm", f"{escape} rm"), python=BROKEN).returncode == 2
    for command in (r"echo a\; rm f", r'echo "a\"; rm f; \""'):  # PowerShell would run rm
        assert passes(repo, command) and not passes(repo, command, env={"OS": "Windows_NT"})


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("locale", ["C.UTF-8", "", None])
def test_python_gets_the_locale_of_the_host(repo, shell, locale, monkeypatch):
    monkeypatch.delenv("LC_ALL", raising=False)
    repo.write("python", '#!/bin/sh\necho "${LC_ALL-None}"\n').chmod(0o755)
    env = {} if locale is None else {"LC_ALL": locale}
    assert repo.hook(repo.payload("make"), python=repo / "python", shell=shell, env=env).stdout == f"{locale}\n"


PROGRAMS = (
    "ls,cat,echo,git,git log,git diff,git grep,git branch,git -C x,sed,sed -n,find,sort,uniq,rg,cd,rm,tee,x=1,"
    "xargs,xargs grep,find . -exec,awk,printf,test,[,date,file,tree,command -v,git tag -l,git stash show,# x"
)
WORDS = [
    *[
        "f",
        "-l",
        "-n",
        "1p",
        "1,2p",
        "$p",
        "p",
        "1w",
        "0p",
        "-i",
        "-o",
        "-ro",
        "-O",
        "-iO",
        "--output=f",
        "--out",
        "--o",
        "--ext-diff",
        "--pre",
        "--pre=x",
        "--p",
        "-delete",
    ],
    *["-exec", "-fprint", "-D", "--", "-", "*", "~", "status", "log", "-v"],
    *("'a b'", '"a b"', "'-o'", '"-o"', "-'o'", "''", '""', "'", '"', "'\"'", '"\'"', '"\\""', '"\\\\"', "'\\'"),
    *("$x", '"$x"', "$(x)", '"$(x)"', "'$(x)'", "`x`", '"`x`"', "\\", "\\;", '"-\\\no"', "{a,-o}", "#", "!", "é", "\t"),
    *(">f", "> f", ">>f", "2>f", ">/dev/null", "2>&1", ">&f", ">/dev/nullx", ">&1x", "<f", "<(x)", "<<E", "(", ")"),
    *("'; rm f; '", '"; rm f; "', '\\"', "\\u0027", '","command":"ls'),
    *("\\(", "\\)", "{} ", "+", "]", "[a]", "a*", "$?", '"a$"', '"$\\|"', "\\\n", "# '", "< f", "<>f", "'é'", "cat"),
    *("/a/p", "'/a/,/b/p;3q'", "'/[/]/p'", "'/[a]/d'", "s/a/b/g", "s/a/b/w", "'s/\\//;/'", "'1p;w f'", "-E", "-R"),
    *("'{print}'", "'{print>1}'", "-F:", "-C", "-s", "-0", "--=x"),
    *("%s", "%d", "%n", "%%", "%", "-t", "'a[$(x)]'", "'*'a*", "?", "--a=*", "-rm", "a=1"),
]
JOINS = [" | ", "; ", " && ", " || ", "\n", " & ", "|", ";", " ", "\n\n", " |\n", ";;", ";\n"]


def random_command(rng):
    steps = [
        rng.choice(PROGRAMS.split(",")) + "".join(rng.choice("    " + "\0").strip("\0") + word for word in words)
        for words in (rng.choices(WORDS, k=rng.randint(0, 3)) for _ in range(rng.choice((1, 1, 2))))
    ]
    return rng.choice(JOINS).join(steps)


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("shell", SHELLS)
def test_whatever_it_passes_is_read_only_to_the_classifier(repo, shell, locale):
    rng = random.Random(shell + locale)
    commands = [random_command(rng) for _ in range(sized(96, 1200))]
    passed = [line for line in commands if passes(repo, line, shell, rng.choice(ENCODINGS), env={"LC_ALL": locale})]
    assert len(passed) > len(commands) / 12
    assert [command for command in passed if not guarding.check(repo.request(command)).read_only] == []


def test_other_tools_and_a_set_dialect_go_to_python(repo):
    assert not passes(repo, "ls", env={"AGENT_GUARD_DIALECT": "bash"})
    for payload in (repo.payload("ls", tool_name="apply_patch"), repo.payload("ls")[:-9], ""):
        assert repo.hook(payload, python=BROKEN).returncode == 2


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize("script", [None, "exit 1", "kill -9 $$", "exec sleep 60"])
def test_a_broken_or_stalled_python_refuses_with_a_repair(repo, script):
    python = repo / "python"
    if script:
        repo.write("python", f"#!/bin/sh\n{script}\n").chmod(0o755)
    options = {"python": python, "env": {"GIT_GUARD_BRIDGE_SECONDS": "1"}}
    done = repo.hook(repo.payload("rm README.md"), **options)
    assert done.returncode == 2 and "install.sh" in done.stderr
    assert repo.hook(repo.payload("rm README.md", "PostToolUse"), **options).returncode == 0


def test_a_save_is_announced_and_never_approved(project):
    reply = json.loads(project.hook(project.payload("rm NOTES.md"), check=True).stdout)
    txid = project.log()[0]["txid"]
    assert txid in reply["systemMessage"] and txid in reply["hookSpecificOutput"]["additionalContext"]
    assert "permissionDecision" not in reply["hookSpecificOutput"]


def test_the_hook_needs_no_posix_only_api_and_neither_typer_nor_pygit2(project):
    script = """
import os, signal, sys
for name in ("fcntl", "pwd", "grp", "resource", "termios", "typer", "pygit2"):
    sys.modules[name] = None
for name in ("uname", "geteuid", "getuid", "fork", "killpg", "lchown", "O_NOFOLLOW", "O_NONBLOCK"):
    delattr(os, name)
del signal.SIGALRM, signal.alarm
from git_guard.__main__ import main
main()
"""
    payload = project.payload("rm NOTES.md; git reset --hard; make")
    done = run(sys.executable, "-c", script, "hook", "claude", stdin=payload, check=True)
    assert json.loads(done.stdout)["systemMessage"].count("git-guard: ") == 1
    assert len(project.log()) == len(project.log("--checkpoints")) == 1


@pytest.mark.thorough
def test_a_16_mb_payload_is_read_and_one_past_the_limit_is_refused(project):
    def heredoc(megabytes):
        return project.payload("cat > NOTES.md <<'EOF'\n" + ("x" * 1023 + "\n") * 1024 * megabytes + "EOF")

    assert "saved NOTES.md" in project.hook(heredoc(16), check=True).stdout
    refused = project.hook(heredoc(33))
    assert refused.returncode == 2 and "32" in refused.stderr


@pytest.mark.parametrize("ids", [("toolu_1", "toolu_10"), (None, None)])
def test_a_settled_call_starts_python_only_for_its_own_late_event(project, ids):
    def payload(number, event="PreToolUse"):
        return project.payload(("make tidy", "make all")[number], event, tool_use_id=ids[number])

    for number in (0, 1):
        project.hook(payload(number), check=True)
    project.hook(payload(1, "PostToolUse"), check=True)
    assert project.hook(payload(1, "PostToolUse"), python=BROKEN).stderr == ""
    (project / "NOTES.md").unlink()
    assert "NOTES.md" in project.hook(payload(0, "PostToolUse"), check=True).stdout


@pytest.mark.parametrize("shell", ["sh", pytest.param("pwsh", marks=pytest.mark.thorough)])
def test_on_windows_a_fault_is_refused_to_codex_in_json(repo, shell):
    """PowerShell, which runs its hooks there, does not pass exit 2 on."""
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    cases = ((BROKEN, repo.payload("make"), "status 127"), (sys.executable, repo.payload("make", cwd="x"), "`cwd`"))
    for python, payload, reason in cases:
        argv = (shell, "-c", f"sh '{BRIDGE}' codex '{python}'")
        assert run(*argv, stdin=payload).returncode == (1 if shell == "pwsh" else 2)
        reply = json.loads(run(*argv, stdin=payload, env={"OS": "Windows_NT"}, check=True).stdout)["hookSpecificOutput"]
        assert reply["permissionDecision"] == "deny" and reason in reply["permissionDecisionReason"]
    after = repo.hook(repo.payload("make", "PostToolUse"), "codex", BROKEN, env={"OS": "Windows_NT"}, check=True)
    assert after.stdout == ""
