"""The repository's config on the timeline."""

import json
import marshal
import os
import secrets
import time

import pytest

from git_guard._base.errors import GuardError
from git_guard._collect import folding
from git_guard._collect.kept import Kept
from git_guard._operations.putback.result import InTheWay
from git_guard._restore import config as planning
from git_guard._restore.plan import Plan
from git_guard._store import format2
from git_guard._store.snapshots import Delta, Snapshot
from git_guard._timeline import ledger

from stepping import Work, killed_at, not_restored, warnings
from support import run, sized

ODD = r"""
# a comment of mine
[core]
	hooksPath = .githooks
[my "Sub.Section with \"quotes\""]
	flag
	empty =
	text = "two\nlines, \"quoted\" # and \\ a tab\t "
	dash = --unset
[my "sub.section with \"quotes\""]
	flag = other
[my]
	many = one ; the first
	many
	many = two
	many = one
	list = a ; why a
	list = b
"""


def config(work):
    """As git reads the file: each key's values, in their order."""
    found = {}
    listing = run("sh", "-c", "git config --file .git/config -z --list | od -An -v -tx1", cwd=work.path, check=True)
    for record in bytes.fromhex(listing.stdout).split(b"\0")[:-1]:
        key, has_value, value = os.fsdecode(record).partition("\n")
        found.setdefault(key, []).append(value if has_value else None)
    return found


def add(work, text):
    with open(work / ".git/config", "ab") as file:
        file.write(os.fsencode(text))


def authors(work):
    return [(each.snapshot.by, set(each.snapshot.delta.config)) for each in work.timeline()]


def stored(work, home):
    """All that the guard keeps: its own files, and the objects in each store."""
    files = [path for path in (home / ".local/state").rglob("*") if path.is_file()]
    stores = [str(path.parent) for path in files if path.name == "HEAD"]
    assert stores
    dump = 'git --git-dir "$0" cat-file --batch --batch-all-objects | tr -cd "[:print:]"'
    objects = [run("sh", "-c", dump, store).stdout for store in (*stores, str(work / ".git"))]
    return "".join([*objects, *(path.read_bytes().decode("latin-1") for path in files)])


@pytest.fixture
def linked(work, home):
    work.git("worktree", "add", "-q", "../linked", "-b", "task")
    other = Work(home / "linked")
    other.calls = 100
    work.save("start")
    other.save("start")
    return other


@pytest.mark.parametrize(
    "script",
    [
        "git config core.hooksPath /dev/null",
        "git config core.bare true",
        "git config alias.st status; echo x >> src/a.py; git commit -qam x",
        "git config --unset-all my.many",
        "git config --add my.list c",
        "git config --unset my.list a; git config --add my.list a",
        "git config --replace-all my.many three",
        "git config --rename-section 'my.Sub.Section with \"quotes\"' my.other",
        "git config --remove-section raw",
        "git remote remove origin",
        "git remote rename origin upstream",
        "printf '[core]\\n\\trepositoryformatversion = 0\\n' > .git/config",
        "rm .git/config",
    ],
)
def test_undo_redo_and_rewind_put_every_value_back(work, script):
    work.push()
    work.git("branch", "-u", "origin/main")
    add(work, ODD + '[raw]\n\treturn = "a\r"\n\tbytes = \udcff\n')
    before = config(work)
    step = work.step(script)
    after = config(work) if (work / ".git/config").exists() else {}
    assert after != before
    if not after:
        del before["core.repositoryformatversion"]

    assert not work.undo(step).not_restored
    assert config(work) == before
    work.undo(redo=True)
    assert config(work) == after
    work.rewind(step)
    assert config(work) == before
    work.fsck()


@pytest.mark.parametrize("how", ["--last", "--turn"])
def test_a_script_that_makes_the_repository_bare(work, how):
    before = work.state()
    work.step("echo x >> src/a.py; git config core.bare true", turn="t1")
    work.guard("undo", how, check=True)
    assert work.state() == before and config(work)["core.bare"] == ["false"]


def test_the_rest_of_the_file_stays_as_it_is(work, home):
    (home / "included").write_text("[my]\n\tfrom = elsewhere\n")
    add(work, ODD + "[include]\n\tpath = ../../included\n")
    (work / ".git/config").chmod(0o640)
    before = (work / ".git/config").read_text()
    work.step("git config core.hookspath x; git config --add my.list c; git config new.key 1")
    add(work, "[alias]\n\t# mine\n\tmine = status\n")
    (home / "included").write_text("[my]\n\tfrom = changed\n")
    work.undo()
    assert (work / ".git/config").read_text().lower() == before.lower() + "[alias]\n\t# mine\n\tmine = status\n"
    assert (work / ".git/config").stat().st_mode & 0o777 == 0o640
    assert work.git("config", "my.from").strip() == "changed"


def test_a_config_that_is_a_symlink_stays_one(work):
    work.user("mv .git/config ../real; ln -s ../../real .git/config")
    work.step("git config my.key 1")
    work.undo()
    assert (work / ".git/config").is_symlink() and "my.key" not in config(work)


def test_some_keys_are_no_part_of_a_snapshot(work):
    script = "git config guard.prompts false; git config core.repositoryformatversion 1; git config extensions.noop 1"
    assert work.step(script) is None
    work.step("git config guard.prompts true; git config my.key 1")
    work.undo()
    assert config(work)["guard.prompts"] == ["true"] and "my.key" not in config(work)


@pytest.mark.parametrize(
    "command",
    [
        "git config my.Key 1",
        "git config --file .git/config my.key 1",
        "git config --remove-section remote.origin",
        "git remote add other ../other.git",
        "git remote set-url origin ../other.git",
        "git remote remove origin",
        "git branch -u origin/main",
        "git push -qu origin main",
        "git switch -qc topic --track origin/main",
        "printf '[my]\\nkey = 1\\n' >> .git/config",
        "sed -i s/origin.git/other.git/ .git/config",
    ],
)
def test_a_command_that_changes_the_config_is_credited(work, command):
    work.push()
    before = config(work)
    work.agent(command)
    assert config(work) != before and [by for by, _ in authors(work)] == ["agent"]
    work.git("config", "alias.mine", "status")
    work.guard("undo", check=True)
    assert config(work) == before | {"alias.mine": ["status"]}
    assert work.guard("undo").returncode == 1


def test_a_file_tool_is_credited(work):
    with work.call(paths=[".git/config"]):
        add(work, "[my]\n\tkey = 1\n")
    assert authors(work) == [("agent", {"my.key"})]
    work.step("echo x > new")
    (step,) = work.timeline(paths=[".git/config"])
    work.undo(step.snapshot.id, ".git/config")
    assert "my.key" not in config(work)


@pytest.mark.parametrize("command", ["echo x >> src/a.py", "git add src", "git config my.key 1", "make test"])
def test_the_persons_key_during_a_call_is_theirs(work, command):
    work.write("src/new.py")
    with work.call(command, turn="t1"):
        work.user(f"git config alias.mine status; {command.replace('make test', 'touch report')}")
    assert ("outside", {"alias.mine"}) in authors(work)
    work.undo(turn=True)
    assert config(work)["alias.mine"] == ["status"] and "my.key" not in config(work)


def test_a_key_that_has_changed_since_is_a_conflict(work):
    work.git("config", "my.key", "old")
    work.step("git config my.key agent; git config my.other 1; echo x > new")
    work.git("config", "my.key", "mine")
    done = work.guard("undo", "--last")
    assert done.returncode == 1 and "the config key my.key" in done.stderr and "outside work" in done.stderr
    assert config(work)["my.key"] == ["mine"] and (work / "new").exists()
    assert work.check("git guard undo --last --force").code == "BLOCK_OTHER_SESSION"
    work.undo(force=True)
    assert config(work)["my.key"] == ["old"] and "my.other" not in config(work)
    work.undo(redo=True)
    assert config(work)["my.key"] == ["mine"]


def test_an_undo_of_some_paths_leaves_the_config(work):
    step = work.step("git config my.key 1; echo x > new")
    work.undo(step, ".")
    assert config(work)["my.key"] == ["1"] and not (work / "new").exists()


def test_a_rewind_keeps_the_persons_keys_and_says_how_to_take_them_back(work):
    before = config(work)
    step = work.step("git config my.key 1")
    work.git("config", "alias.mine", "status")
    said = warnings(work.rewind(step))
    assert config(work) == before | {"alias.mine": ["status"]}
    work.guard(*said.split("`")[1].split()[2:], check=True)
    assert config(work) == before


def test_it_is_shown(work):
    work.git("config", "core.hooksPath", ".githooks")
    step = work.step("git config core.hooksPath \"$(printf 'x\\n\\033[2J')\"; echo x >> src/a.py", turn="t1")
    change = {"core.hookspath": {"from": [".githooks"], "to": ["x\n\x1b[2J"]}}
    (listed,) = work.steps()
    assert listed["config"] == change == work.steps("--prompts")[0]["config"]
    turn = listed["turn_id"]
    for words in (("show", step), ("show", turn), ("diff", step), ("diff", "--stat", turn), ("timeline", "--stat")):
        assert r"core.hookspath changed from .githooks to $'x\n\x1b[2J'" in work.guard(*words, check=True).stdout
    assert "(config)" in work.guard("timeline").stdout
    work.git("apply", "--check", "-R", stdin=work.guard("diff", step).stdout)
    assert "config   set core.hookspath to .githooks" in work.guard("undo", "--dry-run").stdout
    assert json.loads(work.guard("undo", "--json").stdout)["config"] == {"core.hookspath": [".githooks"]}


CREDENTIALS = [
    ("remote.origin.url", "https://me:{}@example.com/r.git"),
    ("remote.origin.url", "https://{}@example.com/r.git"),
    ("http.https://example.com/.extraheader", "X-Auth: {}"),
    ("http.proxy", "me:{}@proxy.example:8080"),
    ("http.proxy", "{}@proxy.example:8080"),
    ("remote.origin.proxy", "socks5://me@corp.example:a b/{}@proxy.example"),
    ("http.https://example.com/.proxy", "http://me:a@b/{}@proxy.example"),
    ("core.sshcommand", "env ALL_PROXY=me:{}@proxy.example ssh"),
    ("sendemail.smtppass", "{}"),
    ("credential.helper", "!f() {{ echo password={}; }}; f"),
    ("alias.up", "!curl -H x:ghp_{} example.com"),
]


@pytest.mark.parametrize(("key", "value"), CREDENTIALS)
def test_a_credential_is_never_stored_nor_overwritten(work, home, key, value):
    one, two = (secrets.token_hex(12) for _ in range(2))

    def change_and_undo(new):
        with work.call():
            work.git("config", "my.key", "1")
            work.git("config", *((key, new) if new else ("--unset", key)))
        done = work.undo(force=True)
        assert config(work).get(key) == ([new] if new else None) and "my.key" not in config(work)
        return done

    added = change_and_undo(value.format(one))
    assert key in warnings(added) and not added.not_restored
    for new in (value.format(two), "plain", value.format(one), None):
        assert key in not_restored(change_and_undo(new))
    kept = stored(work, home)
    assert key in kept and one not in kept and two not in kept


@pytest.mark.parametrize(
    "url",
    [
        "https://contoso-engineering-emea@dev.azure.com/contoso-engineering-emea/p/_git/p",
        "https://ContosoEngineeringEmea2@dev.azure.com/p/_git/p",
        "ssh://first.lastname%40corp.example@example.com:29418/p",
        "git@example.com:me/p.git",
        "codecommit::eu-west-1://profile@p",
    ],
)
def test_a_users_name_is_no_credential(work, url):
    work.git("config", "remote.origin.url", url)
    work.step("git remote set-url origin https://example.com/x.git")
    assert not work.undo().not_restored and config(work)["remote.origin.url"] == [url]


@pytest.mark.parametrize("scope", ["--local", "--file .git/config.worktree"])
def test_a_proxys_password_is_kept_neither_with_the_command_nor_for_rebuilding(work, home, scope):
    secret = secrets.token_hex(8)
    command = f"git config {scope} http.proxy me:{secret}@proxy.example:8080"
    work.step(f"{command}; echo more >> src/a.py", command=command)
    kept = stored(work, home)
    assert "proxy.example" in kept and secret not in kept


@pytest.mark.parametrize("scheme", ["https://", ""])
def test_a_credential_in_a_keys_name(work, home, scheme):
    secret = secrets.token_hex(8)
    key = f"url.{scheme}me:{secret}@example.com/.insteadof"
    command = f"git config {key} https://example.com/"
    work.step(command, command=command)
    assert "example.com/.insteadof" in warnings(work.undo())
    assert key in config(work) and secret not in stored(work, home)


def test_a_credential_that_was_only_there_in_between(work):
    work.git("config", "remote.origin.url", "https://me@example.com/r.git")
    before = config(work)
    work.step(f"git config remote.origin.url https://me:{secrets.token_hex(8)}@example.com/r.git")
    work.step("git config remote.origin.url ../r.git; git config credential.helper store")
    assert not work.undo(session="s1").not_restored
    assert config(work) == before


@pytest.mark.parametrize("words", [["undo"], ["undo", "--last"], ["restore"]])
def test_a_deleted_branch_comes_back_with_its_upstream(work, words):
    work.push()
    work.user("git switch -qc topic --track origin/main; git commit -q --allow-empty -m x; git switch -q main")
    before = work.state(), config(work)
    assert work.agent("git branch -D topic").txid
    work.guard(*words, check=True)
    assert (work.state(), config(work)) == before
    assert work.timeline()[-1].undone


def test_a_locked_config_stops_the_undo_before_it_starts(work):
    work.step("git config my.key 1; echo x > new")
    (work / ".git/config.lock").touch()
    with pytest.raises(GuardError, match=r"config\.lock"):
        work.undo()
    assert (work / "new").exists()
    (work / ".git/config.lock").unlink()
    work.undo()
    assert "my.key" not in config(work)


def test_a_config_that_git_cannot_parse_has_lost_no_keys(work):
    work.step("git config my.key 1")
    text = (work / ".git/config").read_text()
    request = work.begin()
    add(work, "[broken\n")
    work.guard("timeline")
    assert work.guard("undo").returncode and (work / ".git/config").read_text() == text + "[broken\n"
    (work / ".git/config").write_text(text)
    work.end(request)
    assert authors(work) == [("agent", {"my.key"})]


@pytest.mark.parametrize("point", sized(range(3, 34, 3), range(1, 40)))
def test_an_undo_that_is_killed_can_be_finished(work, point):
    add(work, ODD)
    before = config(work)
    work.step("git config --unset-all my.many; git config core.hooksPath x")
    after = config(work)
    killed_at(point, work.undo, start="config.mutex")
    assert config(work) in (before, after)
    if not work.timeline()[-1].undone:
        work.undo()
    assert config(work) == before and "outside" not in dict(authors(work))
    work.git("config", "my.key", "1")


def test_the_keys_of_a_branch_in_another_worktree_are_left(work, linked):
    work.git("branch", "side")
    step = work.step("git config branch.side.remote origin; git config my.key 1")
    linked.git("switch", "-q", "side")
    linked.git("config", "branch.side.merge", "refs/heads/side")
    assert "branch.side.remote" in warnings(work.rewind(step))
    assert {key for key in config(work) if key.startswith(("branch", "my"))} == {
        "branch.side.remote",
        "branch.side.merge",
    }
    assert not any("branch.side.merge" in keys for _, keys in authors(work))


@pytest.mark.parametrize("ends_first", [True, False])
def test_a_call_does_not_get_what_an_agent_in_another_worktree_sets(work, linked, ends_first):
    ours, theirs = work.begin(), linked.begin("git config my.theirs 1", session="s2")
    work.user("git config my.theirs 1; git config my.ours 1")
    for who, request in [(work, ours), (linked, theirs)][:: 1 if ends_first else -1]:
        who.end(request)
    work.undo()
    assert "my.theirs" in config(work) and "my.ours" not in config(work)
    linked.undo()
    assert "my.theirs" not in config(work)


def test_a_key_that_another_worktree_has_changed_since_is_a_conflict(work, linked):
    work.step("git config my.key 1")
    linked.step("git config my.key 2", session="s2")
    with pytest.raises(InTheWay):
        work.undo()
    linked.undo()
    work.undo()
    assert "my.key" not in config(work)


def test_a_new_repository_keeps_the_config_that_it_starts_with(home):
    work = Work(home / "plain")
    work.write("notes.txt")
    step = work.step("git init -q; echo x >> notes.txt")
    before = config(work)
    work.step("git config my.key 1")
    work.rewind(step)
    assert config(work) == before


@pytest.mark.parametrize("scripts", [["rm -rf .git; git init -q"], ["rm -rf .git", "git init -q"], ["rm -rf .git"]])
def test_a_repository_that_is_replaced_gets_its_config_back(work, scripts):
    work.git("remote", "add", "origin", "../origin.git")
    before = config(work)
    for script in ("git config my.key 1", *scripts):
        work.step(script)
    work.undo(session="s1")
    assert config(work) == before


def test_a_ledger_from_before_keys_were_kept_gives_no_step(work):
    work.git("config", "my.key", "1")
    time.sleep(0.05)  # so that the ledger trusts the file's stamp
    work.save("start")
    with open(ledger.path_of(work.chain().store, "current"), "r+b") as file:
        fields = marshal.load(file)
        fields["git"] = fields["git"][: ledger.GitLook._fields.index("keys")]
        file.seek(0)
        file.truncate()
        marshal.dump(fields, file)
    work.step("git config my.key 2")
    assert [each.snapshot.delta.config for each in work.timeline()] == [{"my.key": (("1",), ("2",))}]


def test_collected_steps_keep_their_keys_and_whose_they_were(work):
    work.save("start")
    work.step("git config my.key 1; git config my.passing 1")
    work.git("config", "alias.mine", "status")
    work.step("git config my.key 2; git config --unset my.passing")
    line = work.snapshots()[::-1]
    _, one = folding.folded(line, range(1, len(line)), Kept(set(), {0}, {}, set()))
    one = format2.loads(format2.dumps(one).encode())
    assert one.delta.config == {"my.key": (None, ("2",)), "alias.mine": (None, ("status",))}
    assert planning.as_rewound(Plan(""), {}, [one]) == {"my.key": None}


def test_an_imported_step_never_changes_the_config(work, home):
    work.user("git config core.hooksPath theirs; git config alias.st '!theirs'")
    first = work.step("git config --unset core.hooksPath; git config --unset alias.st; echo x > one")
    second = work.step("git config core.hooksPath later; echo x > two")
    work.guard("export", "--private", "../all.bundle", check=True)
    work.git("clone", "-q", ".", "../clone")
    clone = Work(home / "clone")
    before = config(clone)
    clone.guard("import", "../all.bundle", check=True)
    for words in (("rewind", second), ("undo", "--force", first), ("redo",), ("rewind", first)):
        clone.guard(*words, check=True)
        assert config(clone) == before


@pytest.mark.parametrize(
    "changes",
    [{"guard.profile": (None, ("x",))}, {"--global": (None, ("x",))}, {"a.b": ("x", None)}, {"a.b": ((1,), None)}],
)
def test_a_record_with_a_bad_key_is_damaged(changes):
    with pytest.raises(GuardError, match="bad config"):
        format2.loads(format2.dumps(Snapshot("ghjkl", 1, delta=Delta(config=changes))).encode())


def test_a_worktree_that_the_config_names_does_not_take_the_workspaces_place(work, home):
    (home / "elsewhere").mkdir()
    before = work.state()
    work.step("git config core.worktree ../../elsewhere; echo more >> src/a.py")
    assert work.said == []
    work.guard("undo", "--last", check=True)
    assert work.state() == before and not list((home / "elsewhere").iterdir())


@pytest.mark.parametrize(
    ("command", "is_lost"),
    [
        ("git remote remove origin", True),
        ("git remote set-url origin https://example.com/r.git", True),
        ("git remote rename origin upstream", False),
        ("sed -i /url/d .git/config", False),
    ],
)
def test_a_call_is_told_of_a_credential_that_it_has_lost(work, command, is_lost):
    secret = secrets.token_hex(8)
    work.git("remote", "add", "origin", f"https://me:{secret}@example.com/r.git")
    work.step(command, command=command)
    said = "".join(work.said)
    assert ("remote.origin.url. Its credential is NOT saved" in said) == is_lost and secret not in said


def test_the_undo_of_a_remotes_rename_names_the_fetch_that_completes_it(work):
    work.push()
    work.step("git remote rename origin upstream")
    work.user(warnings(work.undo()).split("`")[1])
    assert work.git("rev-parse", "origin/main") == work.git("rev-parse", "main")
