"""`git guard rewind` with no argument, on a real pseudo-terminal."""

import pytest

import made_up

UP, DOWN, PAGE_DOWN, ENTER = "\x1b[A", "\x1b[B", "\x1b[6~", "\r"
ESCAPE, BACKSPACE, CLEAR = "\x1b", "\x7f", "\x15"


def test_a_prompt_goes_back_to_before_its_first_step(worked, terminal):
    screen = terminal(worked, "rewind")
    screen.shows(
        f'> {worked.prompts.second}  claude s1: "now tidy up"',
        f"Would rewind 2 steps, back to before {worked.ids.tidy}",
    )
    screen.shows("  restore  helper.py\n  replace  src/a.py\n  replace  src/b.py\n  remove   util.py\n")
    assert screen.ends(after=ENTER) == 0
    assert worked.git("status", "--short") == "?? NOTES.md\n?? helper.py"
    assert worked.steps()[0]["command"] == f"git guard rewind {worked.prompts.second}"


def test_a_step_shows_its_patch_and_a_save_its_warnings(worked, terminal):
    screen = terminal(worked, "rewind", rows=50)
    screen.shows("Would rewind")
    screen.shows(f"> {worked.ids.tidy}", f"What {worked.ids.tidy} itself changed:", "+a tidy", after=DOWN * 3 + UP)
    warning = "warning: this takes back 1 step of outside work, in 1 file: NOTES.md"
    screen.shows(">        saved as good", "back to the save 'good'", warning, after="jj")
    assert screen.ends(after=ENTER) == 0
    assert worked.git("status", "--short") == "?? helper.py"


def test_a_prompt_shows_the_patch_of_all_its_steps_masked(worked, terminal):
    secret = made_up.token()
    worked.write("../token", f"{secret}\n")
    worked.agent("cp ../token pasted.txt")
    screen = terminal(worked, "rewind", rows=110)
    screen.shows(f"What {worked.prompts.second} itself changed:", "+a tidy", "rename to util.py", "+[REDACTED:")
    assert screen.ends(after="q") == 0 and secret.encode() not in screen.raw


def test_a_search_narrows_the_list_by_prompt_command_and_file(worked, terminal):
    screen = terminal(worked, "rewind")
    screen.shows("/: search")
    screen.shows(f"> {worked.prompts.first}", "/A HELP_", "Esc: leave the search", after="/A HELP")
    screen.shows(f"> {worked.ids.tidy}", "/sed -i_", after=CLEAR + "sed -i")
    screen.shows(f"> {worked.ids.move}", "/helper.py_", after=CLEAR + "helper.py")
    screen.shows(f"> {worked.ids.helper}", after=DOWN)
    screen.shows(f"> {worked.ids.notes}", "/notes.MD_", "Would rewind 3 steps", after=CLEAR + "notes.MD")
    assert worked.ids.move not in screen.text.partition("---")[0]
    assert screen.ends(after=ENTER) == 0
    assert worked.steps()[0]["command"] == f"git guard rewind {worked.ids.notes}"


def test_a_search_without_a_match_says_so_and_can_be_left(worked, terminal):
    before = worked.steps()
    screen = terminal(worked, "rewind")
    screen.shows("Would rewind")
    screen.shows("nothing matches 'notesq <b>é'", after="/notesq <b>" + ENTER + DOWN + "\x1bOP" + "é")
    screen.shows(f"> {worked.ids.notes}", "/notes_", after=BACKSPACE * 6)
    screen.shows(f"> {worked.ids.notes}", f"  {worked.ids.move}", "/: search", after=ESCAPE)
    assert screen.ends(after="q") == 0 and worked.steps() == before


def test_a_search_reaches_rows_that_were_never_in_view(worked, terminal):
    for number in range(25):
        worked.agent(f"touch file{number}")
    screen = terminal(worked, "rewind", rows=10)
    screen.shows("Would rewind")
    screen.shows(">        saved as good", "back to the save 'good'", after="/good")
    assert screen.ends(after="\x04") == 0


@pytest.mark.parametrize("options", [(), ("--reveal",)])
def test_a_preview_shows_credentials_only_if_asked_to(fresh, terminal, options):
    secret = made_up.token()
    fresh.guard("save", "start", check=True)
    fresh.write(".env", "FOO=hunter2\n")
    fresh.write("notes.md", f"{secret}\n")
    screen = terminal(fresh, "rewind", *options, rows=60)
    screen.shows(*(("+FOO=hunter2", secret) if options else ("left out as a credential file", "+[REDACTED:")))
    assert screen.ends(after="q") == 0
    assert options or not (b"hunter2" in screen.raw or secret.encode() in screen.raw)


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize(("key", "status"), [("\x1b", 0), ("q", 0), ("\x03", 130)])
def test_cancelling_changes_nothing(worked, terminal, key, status):
    before = worked.state(), worked.steps()
    screen = terminal(worked, "rewind")
    screen.shows("Would rewind")
    assert screen.ends(after=key) == status
    assert (worked.state(), worked.steps()) == before
    assert b"\x1b[?1049l" in screen.raw, "the screen was not given back"


def test_an_agent_works_on_while_the_list_is_open_and_dry_run_holds(worked, terminal):
    screen = terminal(worked, "rewind", "--dry-run")
    screen.shows("Would rewind 2 steps")
    assert worked.agent("touch meanwhile").notes == ()
    assert screen.ends(after=ENTER) == 0
    assert b"Would rewind 3 steps" in screen.raw and (worked / "meanwhile").exists()


def test_a_small_window_scrolls_both_panes(worked, terminal):
    screen = terminal(worked, "rewind", rows=8, columns=30)
    screen.shows("Would rewind", "Enter: rewind")
    screen.shows(f"> {worked.ids.helper}", after=PAGE_DOWN * 9)
    screen.shows("Would rewind 4 steps")
    screen.shows("+def helper(): pass", after=" " * 30)
    assert screen.ends(after="q") == 0


def test_the_timeline_fits_eighty_columns(worked, terminal):
    worked.agent("echo " + "long " * 30 + ">>src/a.py; git add src")
    worked.guard("undo", "--last", check=True)
    screen = terminal(worked, "timeline", columns=80, env={"GIT_PAGER": "cat"})
    assert screen.ends() == 0
    assert "agent    src/a.py            +1     $ echo long long l... (undone)\n" in screen.text


def test_hostile_text_stays_text(fresh, terminal):
    fresh.prompt("<b>bold</b> {0} \x1b]0;title\x07 \x01\x1b[5m\x02 \x9b31m")
    fresh.agent("printf '\\033]0;title\\007\\n' >$'\\e[5m\\xff<i>'")
    screen = terminal(fresh, "rewind")
    screen.shows(r"<b>bold</b> {0} \x1b]0;title\x07 \x01\x1b[5m\x02 \x9b31m", r"remove   \x1b[5m\xff<i>")
    screen.shows(r"+\x1b]0;title\x07", after=DOWN)
    assert screen.ends(after="q") == 0
    assert b"\x1b]0;title" not in screen.raw and b"\x1b[5m" not in screen.raw


def test_an_empty_timeline(fresh, terminal):
    screen = terminal(fresh, "rewind")
    assert screen.ends() == 1
    assert screen.text.startswith("error: there is nothing to rewind to yet\n")


def test_without_a_usable_terminal_it_says_what_to_give(fresh, terminal):
    assert fresh.said("rewind", status=1) == (
        "error: name a prompt, a step, a save or a time to rewind to\n"
        "hint: `git guard timeline` lists the prompts, steps and saves;"
        " a time is an age such as 10m, today, yesterday, or an ISO 8601 time\n"
        "hint: at a terminal, and without --json, `git guard rewind` offers a list\n"
    )
    for screen in (terminal(fresh, "rewind", "--json"), terminal(fresh, "rewind", env={"TERM": "dumb"})):
        assert screen.ends() == 1 and screen.text.startswith("error: name a prompt")


def test_plain_git_gets_the_terminal_and_its_pager(worked, terminal):
    screen = terminal(worked, "git", "log", "--oneline", env={"GIT_PAGER": "sed s/^/paged:/"})
    assert screen.ends() == 0 and b"paged:\x1b[33m" in screen.raw
