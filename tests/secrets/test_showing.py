"""What patches, messages and records leave out, and what `--reveal` shows."""

import json
import random

import pytest

import git_guard
from git_guard._operations import comparing, screening
from git_guard._reach.choosing import Selection
from git_guard._store import auditlog

import made_up
from stepping import Work, lines
from support import run

MARKER = "[REDACTED:github-token]"
MASKED = "@@ -0,0 +0,0 @@ credentials are masked\n"
NOT_WHOLE = "warning: this patch is not whole, and will not apply; `--reveal` shows all of it\n"


@pytest.fixture
def work(home):
    return Work.start(home / "work")


def change(work, files):
    """One step that writes the files, or removes those whose content is None."""
    with work.call():
        for name, content in files.items():
            (work / name).unlink() if content is None else work.write(name, content)
    return work.snapshots()[0].id


def applies(work, patch):
    return run("git", "apply", "--check", "-R", cwd=work.path, stdin=patch).returncode == 0


def test_a_credential_file_is_named_and_counted_but_not_shown(work):
    step = change(work, {".env": "FOO=hunter2\nPORT=1\n", "src/a.py": lines("a", {3: "edited"})})
    for command in (("diff", step), ("show", "-p", step), ("timeline", "-p"), ("diff", "--color=always", step)):
        done = work.guard(*command, check=True)
        assert "@@ -0,0 +0,0 @@ +2 -0, left out as a credential file" in done.stdout and "+edited" in done.stdout
        assert "hunter2" not in done.stdout
        assert done.stderr == f"warning: left out as a credential file: .env\n{NOT_WHOLE}"
        done = work.guard(*command, "--reveal", check=True)
        assert "+FOO=hunter2" in done.stdout and done.stderr == ""
    patch = work.guard("diff", step).stdout
    assert work.git("hash-object", ".env")[:7] not in patch and not applies(work, patch)
    assert applies(work, work.guard("diff", "--reveal", step).stdout)
    assert applies(work, work.guard("diff", step, "src").stdout)


def test_a_template_is_shown_masked_and_guard_private_is_left_out(work):
    work.git("config", "guard.private", "customers")
    template = f"PORT=1\nTOKEN={made_up.token()}\n"
    step = change(work, {".env.example": template, ".env": template, "customers/list.sample.csv": "Kim\n"})
    done = work.guard("diff", step)
    assert f"+PORT=1\n+TOKEN={MARKER}\n" in done.stdout and "Kim" not in done.stdout
    assert (
        "credential file: .env, customers/list.sample.csv\nwarning: credentials are masked: .env.example\n"
        in done.stderr
    )


@pytest.mark.parametrize("after", ["", "MORE=1\n"])
def test_a_credential_file_under_a_new_name(work, after):
    text = "".join(f"NAME{number}=hunter{number}\n" for number in range(9))
    first = change(work, {".env": text})
    second = change(work, {".env": None, "notes.txt": text + after})
    for command in ((second,), (second, "notes.txt"), (first, second)):
        shown = work.guard("diff", *command, check=True).stdout
        assert "notes.txt" in shown and "hunter" not in shown
    assert "hunter" not in work.guard("timeline", "-p", "notes.txt", check=True).stdout


def test_a_secret_that_changed_is_a_changed_line(work):
    change(work, {"src/a.py": lines("a", {9: f"T = '{made_up.token()}'"})})
    step = change(work, {"src/a.py": lines("a", {9: f"T = '{made_up.token()}'"})})
    done = work.guard("diff", step)
    assert f"+++ b/src/a.py\n{MASKED}@@ -6,7 +6,7 @@ line 05 of the module a\n" in done.stdout
    assert f"\n-T = '{MARKER}'\n+T = '{MARKER}'\n" in done.stdout
    assert done.stderr == f"warning: credentials are masked: src/a.py\n{NOT_WHOLE}"


def test_a_patch_with_a_marker_is_not_applied(work):
    step = change(work, {"new.py": f"T = '{made_up.token()}'\n"})
    (work / "new.py").unlink()
    assert run("git", "apply", cwd=work.path, stdin=work.guard("diff", step).stdout).returncode != 0
    assert not (work / "new.py").exists()


def test_a_secret_that_the_patch_does_not_show_leaves_it_whole(work):
    password = made_up.password(60)
    first = f"DATABASE = 'postgres://user:{password}@db.example/app'\n" + "    indented\n" * 60
    change(work, {"settings.py": first})
    done = work.guard("diff", change(work, {"settings.py": first + "    more\n"}))
    assert "\n@@ -59,3 +59,4 @@\n" in done.stdout and password[:9] not in done.stdout
    assert done.stderr == "" and applies(work, done.stdout)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_middle_of_a_private_key(work, newline):
    key = made_up.key_lines(100)
    edited = [*key[:50], *made_up.key_lines(1), *key[51:]]
    texts = [made_up.private_key(key), made_up.private_key(edited), "\n".join(edited) + "\n"]
    steps = [change(work, {"fixture.txt": "\ufeff" + text.replace("\n", newline)}) for text in texts]
    for step in steps:
        shown = work.diff(step).decode()
        assert not [line for line in (*key, *edited) if line[:12] in shown]
    assert f"-[REDACTED:private-key]{newline}+[REDACTED:private-key]{newline}" in work.diff(steps[1]).decode()


def test_a_password_far_down_a_command(work):
    script = "mysql \\\n" + "".join(f"  --option{number} \\\n" for number in range(60)) + "  -p{}\n"
    old, new = made_up.password(), made_up.password()
    change(work, {"load.sh": script.format(old)})
    shown = work.diff(change(work, {"load.sh": script.format(new)})).decode()
    assert "\n-  -p[REDACTED:password-option]\n+  -p[REDACTED:password-option]\n" in shown


def test_binary_files_and_wide_text(work):
    line, noise = f"token = {made_up.token()}\r\n", random.Random(0).randbytes(3000)
    files = {f"{name}.txt": line.encode(name) for name in ("utf-16", "utf-16-be", "utf-32")}
    files |= {"app.db": b"\0" + noise + b"\0" + line.encode(), "wide.db": noise + b"\0\0" + line.encode("utf-16-le")}
    files["late.txt"] = b"text\n" * 2000 + line.encode("utf-16-le")
    step = change(work, files | {"image.png": b"\0" + noise})
    patches = comparing.diff(work.request(), Selection((step,))).patch
    assert {each.path: each.withheld for each in patches} == dict.fromkeys(files, "binary") | {"image.png": None}
    assert work.diff(step).count(b"GIT binary patch") == 1 and b"g\0h\0p" not in work.diff(step)
    assert applies(work, work.guard("diff", step, "image.png").stdout)


def test_what_there_is_no_room_to_search_is_left_out(work, monkeypatch):
    monkeypatch.setattr(screening, "MAX_SEARCHED", 5_000)
    large = "".join(f"row {number}\n" for number in range(5_000))
    shown = work.diff(change(work, {"large.csv": large, "small.txt": "shown\n"}))
    assert b"+5000 -0, left out, since at most" in shown and b"row" not in shown and b"+shown" in shown
    assert b"+edited\n" in work.diff(change(work, {"large.csv": large.replace("row 2500", "edited")}))


def test_what_a_restore_would_change(work):
    secret = made_up.token()
    work.write(".env", "FOO=hunter2\n")
    work.write("notes.md", f"use {secret}\n")
    txid = work.agent("rm .env notes.md").txid
    done = work.guard("show", "-p", txid)
    assert f"+use {MARKER}\n" in done.stdout and "hunter2" not in done.stdout and NOT_WHOLE in done.stderr
    revealed = work.guard("show", "-p", "--reveal", txid).stdout
    assert secret in revealed and "+FOO=hunter2" in revealed


def test_names_and_subjects_are_masked_before_they_are_cut(work):
    secret = made_up.token()
    work.save("start")
    work.user(f"echo 1 >{secret}.txt; git add .; git commit -qm 'use the {secret}'; git branch {secret}")
    for width in range(60, 130, 10):
        assert secret[:9] not in work.guard("timeline", env={"COLUMNS": str(width)}).stdout
    (step,) = work.steps()
    assert (step["subject"], step["changes"][0]["path"]) == (f"use the {MARKER}", f"{MARKER}.txt")
    assert f"refs/heads/{MARKER}" in step["refs"] and secret not in work.guard("diff", step["id"]).stdout
    assert work.steps("--reveal")[0]["subject"] == f"use the {secret}"
    assert git_guard.timeline(cwd=work.path)[0].changes[0].path == f"{MARKER}.txt"
    assert git_guard.timeline(cwd=work.path, reveal=True)[0].changes[0].path == f"{secret}.txt"
    with pytest.raises(git_guard.Error) as raised:
        git_guard.rewind(f"no-{secret}", cwd=work.path)
    assert f"no-{MARKER}" in str(raised.value)


def test_check_does_not_repeat_a_password_that_a_variable_carries(work):
    password = made_up.password()
    command = f"DB_PASSWORD={password}; psql app $DB_PASSWORD; git clone --depth 1 --{'x' * 60} https://me:{password}@a.example"
    shown = work.guard("check", "-", stdin=command).stdout
    assert "psql app '[REDACTED:" in shown and password[:6] not in shown


def test_a_secret_at_the_end_of_what_is_searched_of_a_command():
    secret, key = made_up.token(), made_up.private_key(made_up.key_lines(230))
    command = key.ljust(auditlog.MAX_COMMAND * 4 - 20) + secret
    assert auditlog.excerpt(command).startswith("[REDACTED:private-key]") and "ghp_" not in auditlog.excerpt(command)


def test_a_calls_record_is_not_named_after_its_secret(work, home):
    secret = made_up.token()
    payload = json.loads(work.payload(f"touch made; true {secret}"))
    del payload["tool_use_id"]
    work.hook(json.dumps(payload), check=True)
    (record,) = (home / ".local/state/git-guard/calls").iterdir()
    assert secret[4:] not in record.name + record.read_text()
    work.write("made")
    work.hook(json.dumps(payload | {"hook_event_name": "PostToolUse"}), check=True)
    assert not record.exists() and work.steps()[0]["by"] == "agent"
