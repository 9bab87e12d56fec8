"""What may be a secret stays out of the repository's refs, and still comes back."""

import json

import pytest

from git_guard._store import searching

import made_up
import secrecy
from stepping import Work

TOKEN = "ghp_" + "aB3dE5fG7h" * 3 + "J9kL1m"
both_ways = pytest.mark.parametrize("is_script", [False, True])


def destroy(work, command, is_script):
    work.step(command) if is_script else work.agent(command)


def check(work, name, secret):
    assert not work.git("grep", "-l", secret, *work.git("rev-list", "--all").split(), check=False)
    work.guard("undo", check=True)
    assert secret in (work / name).read_text()


@both_ways
@pytest.mark.parametrize("command", ["git checkout -q .", "rm vault.yml", "git reset -q --hard"])
@pytest.mark.sweep(every=5)
def test_the_plaintext_of_an_encrypted_file(home, command, is_script):
    work = Work.start(home / "work")
    for side in ("clean", "smudge"):
        work.git("config", f"filter.crypt.{side}", "tr a-z n-za-m")
    work.user("echo 'vault.yml filter=crypt' > .gitattributes; echo 'db: old' > vault.yml; git add .; git commit -qm 1")
    work.write("vault.yml", "password: canary\n")
    destroy(work, command, is_script)
    check(work, "vault.yml", "canary")


@both_ways
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.sweep(every=3)
def test_an_ignored_file_with_a_token(home, is_script, encoding):
    work = Work.start(home / "work")
    content = f'{{"token": "{TOKEN}"}}'.encode(encoding)
    oid = work.git("hash-object", work.write("data/tools.json", content))
    destroy(work, "git clean -qfdx", is_script)
    assert oid not in work.git("rev-list", "--objects", "--all")
    work.guard("undo", check=True)
    assert (work / "data/tools.json").read_bytes() == content


@both_ways
@pytest.mark.sweep(every=2)
def test_what_a_dotfiles_repository_does_not_track(home, is_script):
    work = Work.start(home)
    work.write(".config/tool/hosts.yml", "oauth: canary\n")
    destroy(work, "rm .config/tool/hosts.yml", is_script)
    check(work, ".config/tool/hosts.yml", "canary")


def test_a_script_that_takes_the_rules_away_too(home):
    work = Work.start(home / "work")
    work.git("config", "filter.crypt.clean", "tr a-z n-za-m")
    work.user("mkdir ops local; echo 'vault filter=crypt' > ops/.gitattributes; echo canary > ops/vault")
    work.step("git clean -qfd ops")
    check(work, "ops/vault", "canary")
    work.user("echo local/ >> .gitignore; for n in $(seq 20); do echo $n > local/$n; done")
    work.write("local/tools.json", TOKEN)
    work.step("git checkout -q .; git clean -qfd local")
    check(work, "local/tools.json", TOKEN)


def test_the_urls_of_a_nested_repository(home):
    work = Work.start(home / "work")
    Work.start(work / "inner").write(".git/FETCH_HEAD", "https://me:canary@example.com")
    work.agent("rm -r inner")
    assert work.git("hash-object", "--stdin", stdin="https://me:canary@example.com") not in work.git(
        "rev-list", "--objects", "--all"
    )


# What makes the file, with SECRET for its content; and what destroys it.
FILES = {
    "ignored": ("mkdir data; echo PLAIN > data/customers.csv", "rm data/customers.csv"),
    "an ignored folder": ("mkdir -p data/a; echo PLAIN > data/a/b", "rm -r data"),
    "excluded": ("echo notes >> .git/info/exclude; echo PLAIN > notes", "rm notes"),
    "ignored in a folder that goes": ("mkdir d; echo x > d/.gitignore; echo PLAIN > d/x", "rm -r d"),
    "ignored by a rule that goes": ("echo x >> .gitignore; echo PLAIN > x", "git checkout -q .gitignore; rm x"),
    "excluded by a nested repository": ("git init -q n; echo x > n/.git/info/exclude; echo PLAIN > n/x", "rm n/x"),
    "a sample in a listed folder": (
        "git config guard.private clients; mkdir clients; echo PLAIN > clients/list.sample.csv",
        "rm clients/list.sample.csv",
    ),
    "closed": ("echo PLAIN > notes; chmod 600 notes", "rm notes"),
    "closed and tracked": ("echo PLAIN >> src/a.py; chmod 600 src/a.py", "git checkout -q src/a.py"),
    "in a closed folder": ("mkdir -p d/e; echo PLAIN > d/e/f; chmod 700 d", "rm d/e/f"),
    "in a closed folder that goes": ("mkdir -p d/e; echo PLAIN > d/e/f; chmod 700 d", "rm -r d"),
    "an edit": ("echo \"TOKEN = 'SECRET'\" >> src/a.py", "git checkout -q src/a.py"),
    "untracked": ("echo 'use SECRET' > NOTES.md", "rm NOTES.md"),
    "CRLF and a BOM": (r"printf '\xef\xbb\xbfSECRET\r\n' > notes", "rm notes"),
    "UTF-16": ("echo 'use SECRET' | iconv -t utf-16 > notes", "rm notes"),
    "UTF-16 after other text": ("echo 'use SECRET' | iconv -t utf-16le >> src/a.py", "git checkout -q ."),
    "a symlink": ("ln -s SECRET link; echo other > other", "git clean -qfd"),
    "a name": ("echo text > SECRET.txt", "git clean -qfd"),
    "past the limit": ("seq 500000 > big; echo SECRET >> big", "rm big"),
}


@both_ways
@pytest.mark.parametrize("case", FILES)
def test_a_private_file_never_reaches_the_repository(home, case, is_script):
    work, secret = Work.start(home / "work"), made_up.token()
    making, command = FILES[case]
    work.user(making.replace("SECRET", secret).replace("PLAIN", "canary"))
    before = work.files()
    destroy(work, command, is_script)
    assert work.log() and work.files() != before
    objects = secrecy.in_objects(work)
    assert secret not in objects and "canary" not in objects
    work.guard("undo", check=True)
    assert work.files() == before
    assert secret not in secrecy.in_objects(work)


@pytest.mark.parametrize("change", ["echo > .git/info/exclude", "git config core.excludesFile ../none"])
def test_a_script_that_changes_what_git_ignores_everywhere(home, change):
    work = Work.start(home / "work")
    work.user("echo x > .git/info/exclude; echo y > ../rules; git config core.excludesFile ../rules")
    name = "x" if "info" in change else "y"
    work.write(name, "canary\n")
    work.step(f"{change}; rm {name}")
    check(work, name, "canary")


def test_only_what_is_private_leaves_an_ordinary_save(project):
    project.write("key.txt", made_up.token())
    txid = project.agent("rm -r NOTES.md key.txt data drafts").txid
    entries = json.loads(project.guard("show", "--json", txid).stdout)["entries"]
    assert {each["path"] for each in entries if each["store"] == "private"} == {"key.txt", "data", "data/dev.db"}
    assert project.git("show", f"agent-guard/{txid}:NOTES.md") == "the only copy of NOTES.md"


def test_what_is_committed_needs_no_search(home, monkeypatch):
    work = Work.start(home / "work")
    work.user("seq 100000 > src/big; git add .; git commit -qm big; echo new > src/new; seq 1000 > src/longer")
    monkeypatch.setattr(searching, "MAX_BYTES", 100)
    txid = work.agent("rm -r src").txid
    saved = work.git("ls-tree", "--name-only", f"agent-guard/{txid}:src").split()
    assert saved == ["a.py", "b.py", "big", "c.py", "new"]


def test_of_too_many_files_none_is_searched(home, monkeypatch):
    work = Work.start(home / "work")
    work.user("mkdir many; for n in $(seq 20); do echo canary > many/$n; done")
    monkeypatch.setattr(searching, "MAX_FILES", 19)
    work.agent("rm -r many")
    check(work, "many/7", "canary")
