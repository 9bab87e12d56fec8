"""Commands that look as if they only read, or that write more than they name, are run for real beside the guard."""

import shutil

import pytest

from git_guard._operations import guarding

from support import Project, run, tree, without_times

HIDDEN = "'a[$(rm NOTES.md)]'"
# Each deletes the notes in bash, in zsh or in both.
EVALUATING = [
    *("printf %d {}", "printf '%*s' {} x", "printf %n {}", "printf -v {} x", "test -v {}", "[ -t {} ]", "let {}"),
    *("[[ {} -eq 1 ]]", "(( {} ))", "n={}; echo $((n))", "echo 1 | read {}", "unset {}", "declare -i n={}"),
    *("export {}=1", "shift {}", "exit {}", "set -A {} 1", "mapfile -c1 -C 'rm NOTES.md #' lines <<< x"),
]
needs_keygen = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
@pytest.mark.parametrize("form", EVALUATING)
def test_a_command_that_a_builtin_runs_is_saved_for(repo, form):
    command = "a=(1); " + form.format(HIDDEN)
    repo.write("NOTES.md")
    analysis = guarding.check(repo.request(command))
    assert analysis.verdict.decision == "RELOCATE" and analysis.verdict.paths == ("NOTES.md",)
    for shell in ("bash", "zsh"):
        run(shell, "-c", command, cwd=repo.path)
    assert not (repo / "NOTES.md").exists()


def test_printf_makes_its_variable_unknown(project):
    for option in ("-v target", "-vtarget"):
        assert project.check(f"target=build; printf {option} src; rm -r $target").decision == "BLOCK"


@pytest.mark.parametrize("command", ["sort *", "uniq [ab].txt", "xxd -ps a.txt b.txt", "arch -arm64 -e A=1 rm b.txt"])
def test_a_file_outside_that_a_reader_overwrites_comes_back(repo, home, command):
    papers = Project(home / "papers")
    for name in ("a.txt", "b.txt", "-ob.txt"):
        papers.write(name)
    # It stands in for the one of macOS.
    Project(home).write("bin/arch", '#!/bin/sh\nshift 3; exec "$@"\n').chmod(0o755)
    repo.git("config", "guard.profile", "unattended")
    before = papers.files()
    repo.agent(f"cd ../papers; {command.replace('arch', '../bin/arch')}")
    assert papers.files() != before
    repo.guard("undo", check=True)
    assert papers.files() == before


@pytest.mark.parametrize(
    "command",
    [
        "git symbolic-ref refs/heads/feature refs/heads/main",
        "git remote remove origin",
        "git replace -d feature",
        "git replace -f feature main~1",
        "git fetch --prune --prune-tags origin",
    ],
)
def test_refs_that_go_on_the_side_come_back(project, command):
    project.git("clone", "-q", "--bare", ".", "../origin.git")
    project.git("remote", "add", "origin", "../origin.git")
    project.git("fetch", "-q", "origin")
    project.git("tag", "local-only", "feature")
    project.git("replace", "feature", "main")
    listing = ("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
    kinds = ("refs/heads", "refs/tags", "refs/replace", "refs/remotes/origin/feature", "refs/remotes/origin/main")
    before, state = project.git(*listing, *kinds), project.state()
    assert project.agent(command).txid
    assert project.git(*listing, *kinds) != before
    project.guard("undo", check=True)
    assert project.git(*listing, *kinds) == before
    assert without_times(project.state()) == without_times(state)


@pytest.fixture
def keys(home):
    """A folder outside the workspace, with a file at every name that some mode writes."""
    keys = Project(home / "keys")
    for name in ("key", "ca"):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name, cwd=keys.path, check=True)
    public = (keys / "key.pub").read_text()
    keys.write("hosts", f"one.example {public}two.example {public}")
    for name in ("hosts.old", "key-cert.pub", "lone.pub", "revoked", "message", "message.sig"):
        keys.write(name)
    keys.write("root/etc/ssh/ssh_host_ed25519_key.pub")
    for kind in ("rsa", "dsa", "ecdsa"):
        keys.write(f"root/etc/ssh/ssh_host_{kind}_key")
    return keys


# Every one names its file, since ssh-keygen finds the default ones through the password database and not HOME.
@needs_keygen
@pytest.mark.parametrize(
    "arguments",
    [
        "-qt ed25519 -N '' -f key",
        "-t ed25519 -N '' -flone",
        "-p -P '' -N 'a phrase' -f key",
        "-c -C comment -f key",
        "-R one.example -f hosts",
        "-Hf hosts",
        "-s ca -I name key.pub",
        "-s ca -I name k*y.pub",
        "-k -s ca.pub -f revoked key.pub",
        "-Y sign -n file -f key message",
        "-A -f root",
    ],
)
def test_what_ssh_keygen_overwrites_is_named_and_comes_back(repo, keys, arguments):
    before = keys.files()
    verdict = repo.agent(f"cd ../keys; echo y | ssh-keygen {arguments}")
    after = keys.files()
    overwritten = {str(keys / name) for name in before if after[name] != before[name]}
    assert overwritten and set(verdict.paths) == overwritten
    repo.guard("undo", check=True)
    assert {name: keys.files()[name] for name in before} == before


@needs_keygen
@pytest.mark.parametrize(("name", "is_split"), [("lone", True), ("key", False)])
def test_a_new_private_key_that_stays_beside_the_old_public_one_is_named(repo, keys, name, is_split):
    repo.agent(f"cd ../keys; echo y | ssh-keygen -t ed25519 -N '' -f {name}")
    assert (f"keys/{name} stays" in repo.guard("undo", check=True).stderr) == is_split


@needs_keygen
@pytest.mark.parametrize(
    "arguments", ["-lf key", "-y -f key", "-e -f key", "-H -F one.example -f hosts", "-Bf key.pub"]
)
def test_nothing_is_saved_where_ssh_keygen_only_reads(repo, keys, arguments):
    before = tree(keys.path)
    assert repo.agent(f"cd ../keys; ssh-keygen {arguments}").code == "ALLOW_NOOP"
    assert tree(keys.path) == before


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("ssh-keygen", "id_ed25519 id_ed25519.pub id_rsa id_rsa.pub"),
        ("printf '\\ny\\n' | ssh-keygen -t RSA -b 4096", "id_rsa id_rsa.pub"),
        ("ssh-keygen -t ecdsa-sk", "id_ecdsa_sk id_ecdsa_sk.pub"),
        ("printf '%s\\n' ~/.ssh/work y | ssh-keygen -t rsa", "work work.pub"),
        ("ssh-keygen -p -t rsa", "id_rsa"),
        ("ssh-keygen -R one.example", "known_hosts known_hosts.old"),
        ("ssh-keygen -H", "known_hosts known_hosts.old"),
        ("ssh-keygen -M generate ~/.ssh/work", "work"),
        ("ssh-keygen -M screen -f candidates ~/.ssh/work", ""),
        ("cd ~/.ssh; ssh-keygen -K", "id_ed25519_sk_rk id_ed25519_sk_rk.pub"),
        ("ssh-keygen -F one.example", ""),
        ("sudo -u no-such-user ssh-keygen -t rsa", ""),
    ],
)
def test_the_files_that_ssh_keygen_chooses_itself(repo, home, command, names):
    """These are only checked, and never run."""
    for name in ("id_rsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk_rk", "work"):
        Project(home).write(f".ssh/{name}")
        Project(home).write(f".ssh/{name}.pub")
    for name in ("known_hosts", "known_hosts.old"):
        Project(home).write(f".ssh/{name}")
    assert sorted(repo.check(command).paths) == [str(home / ".ssh" / name) for name in names.split()]


def test_a_table_that_is_doubled_again_and_again_is_still_followed(repo):
    doubling = 'jobs=$(echo "$jobs"; echo "$jobs")\n' * 30
    for start, code in (("crontab -l", "ALLOW_NOOP"), ("some-tool", "EXTERNAL_DATA")):
        command = f'while more; do jobs=$({start}); {doubling} echo "$jobs" | crontab -; done'
        assert repo.check(command).code == code
