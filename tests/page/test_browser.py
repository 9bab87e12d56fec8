"""The page's main jobs, in a real browser."""

import base64
import re
import shutil
import signal

from playwright.sync_api import expect

from git_guard._following import tidings

import made_up
from stepping import lines

TWO = "sed -i -e '2s/.*/first change/' -e '19s/.*/second change/' src/a.py"
# A picture of one pixel.
GIF = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw==")


def hunk(page, text):
    return page.locator(".hunk", has_text=text)


def heard(work):
    return "\n".join(tidings.collect("s1", "", str(work.path)))


def test_keeping_rejecting_and_taking_that_back(work, opened):
    work.step(TWO, command="./codemod")
    work.prompt("Add a dependency")
    work.step("echo requests >requirements.txt")
    page = opened()
    expect(page.locator("#summary")).to_contain_text("3 hunks in 2 files")
    expect(page.locator("#summary")).to_contain_text("Dependencies · 1")
    expect(page.locator(".origins a")).to_have_text(["Add a dependency", "Tidy the modules"])
    expect(hunk(page, "first change").locator(".origin")).to_contain_text("Tidy the modules $ ./codemod")

    hunk(page, "first change").get_by_role("button", name="Keep").click()
    expect(page.locator(".hunk")).to_have_count(2)
    hunk(page, "second change").get_by_role("button", name="Reject").click()
    expect(page.locator(".hunk")).to_have_count(1)
    assert work.text("src/a.py") == lines("a", {2: "first change"})
    for number in (2, 3):
        page.locator("#back").click()
        expect(page.locator(".hunk")).to_have_count(number)
    assert "second change" in work.text("src/a.py") and not heard(work)

    page.get_by_role("button", name="Keep all").click()
    expect(page.locator("#summary")).to_contain_text("Nothing to review")
    page.locator("#history").get_by_text("Tidy the modules").click()
    expect(page.locator(".hunk")).to_have_count(2)
    assert not work.hunks()


def test_by_keyboard_alone_in_a_narrow_dark_window(work, opened):
    work.step(f"{TWO}; echo third >>src/b.py; echo fourth >>src/c.py")
    page = opened(viewport={"width": 800, "height": 600}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(16, 19, 25)"
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Reject the hunk")
    page.keyboard.press("Escape")
    page.keyboard.type("sjyx")
    expect(page.locator("table.split")).to_have_count(2)
    page.keyboard.type("JKcwhy x, y or z?")
    expect(page.locator("textarea")).to_have_value("why x, y or z?")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".hunk .note")).to_contain_text("waiting for the agent")
    assert "src/b.py, line 20 (`line 20 of the module b`), and says: why x, y or z?" in heard(work)
    expect(page.locator(".hunk .note")).to_contain_text("has heard it")
    page.keyboard.type("nX")
    expect(page.locator(".hunk")).to_have_count(1)
    assert work.git("diff", "--name-only") == "src/a.py\nsrc/b.py" and "second" not in work.text("src/a.py")


def test_the_place_and_a_draft_outlive_decisions_and_an_agents_new_work(work, opened):
    work.step("for n in $(seq 10 40); do seq $n 50 >m$n.txt; done")
    page = opened()
    page.keyboard.type("j" + "n" * 12)
    expect(page.locator(".card:has(.current) .path")).to_have_text("m22.txt")
    card = page.locator(".card", has_text="m22.txt")
    card.locator(".number").nth(1).click()
    page.keyboard.type("half")
    top = card.bounding_box()["y"]
    work.step("seq 30 >a-first.txt; echo more >>m22.txt; rm m10.txt")
    expect(card).to_contain_text("more")
    page.keyboard.type(" written")
    expect(page.locator("textarea")).to_have_value("half written")
    assert abs(card.bounding_box()["y"] - top) < 2 and card.locator("textarea").count() == 1

    position = page.evaluate("scrollY")
    card.locator(".hunk").get_by_role("button", name="Keep").dispatch_event("click")
    expect(card).to_have_count(0)
    expect(page.locator("#strays textarea")).to_have_value("half written")
    assert page.evaluate("scrollY") == position


def test_a_prompt_is_found_rejected_undone_and_rewound(work, opened):
    work.step(TWO)
    work.push()
    work.prompt("Ship it")
    work.agent("echo shipped >>src/b.py; git push -q origin main:other")
    assert work.agent("git push --force origin main").decision == "BLOCK"
    page = opened()
    page.get_by_role("searchbox").fill("PUSH")
    expect(page.locator("#history .title")).to_have_text(["Ship it"])
    page.keyboard.press("Enter")
    expect(page.locator(".panel", has_text="Cannot be undone")).to_contain_text("main:other")
    expect(page.locator(".panel", has_text="Stopped by the guard")).to_contain_text("--force")
    page.keyboard.press("R")
    page.get_by_role("dialog").get_by_role("button", name="Reject").click()
    expect(page.locator("#summary")).to_contain_text("Nothing of this prompt is left")
    assert work.git("diff", "--name-only") == "src/a.py"

    page.get_by_role("searchbox").fill("")
    page.locator("#history").get_by_text("Tidy the modules").click()
    page.locator(".open", has_text="Tidy the modules").locator(".steps a").click()
    expect(page.locator("#summary")).to_contain_text("For the prompt")
    for button, verb in (("Undo step", "Undo"), ("Rewind to before", "Rewind")):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("dialog")).to_contain_text("change src/a.py")
        assert "first change" in work.text("src/a.py")
        page.get_by_role("dialog").get_by_role("button", name=verb).click()
        expect(page.locator("#toast")).to_contain_text("Undid" if verb == "Undo" else "Rewound")
        assert work.text("src/a.py") == lines("a")
        page.keyboard.press("z")
        expect(page.locator("#toast")).to_contain_text("Took back")


def test_every_entry_opens_and_a_rewind_goes_through_while_a_server_writes(work, opened):
    work.step(TWO)
    work.write("NOTES.md")
    work.prompt("Second")
    work.undo(work.step("echo more >>src/b.py"))
    work.write("data/dev.db")
    work.prompt("Third")
    page = opened()
    expect(page.locator("#history .aside")).to_have_text(
        [re.compile("You ran undo"), re.compile("You changed NOTES.md")]
    )
    for entry in page.locator("#history ol .entry").all():
        entry.click()
        expect(entry).to_have_attribute("aria-current", "page")
    page.keyboard.press("w")
    expect(page.get_by_role("dialog")).to_contain_text("remove NOTES.md, which you or your programs changed")
    work.append("data/dev.db", "another row")
    page.get_by_role("dialog").get_by_role("button", name="Rewind").click()
    expect(page.locator("#toast")).to_contain_text("Rewound")
    assert not work.git("status", "--short")


def test_a_prompts_view_has_only_its_part_of_a_hunk_and_more_context_on_request(work, opened):
    work.step("sed -i '10s/.*/by one/' src/a.py")
    work.prompt("Second")
    work.step("sed -i '12s/.*/by two/' src/a.py")
    page = opened()
    expect(page.locator(".code")).to_have_count(11)
    page.get_by_role("button", name="Context").click()
    expect(page.locator(".code")).to_have_count(22)
    page.locator(".asked", has_text="Second").click()
    expect(page.locator(".code.add")).to_have_text(["+by two"])
    page.get_by_role("button", name="✕ Reject", exact=True).click()
    expect(page.locator("#toast")).to_contain_text("Rejected")
    assert work.text("src/a.py") == lines("a", {10: "by one"})


def test_new_work_moves_no_other_button_under_the_pointer(work, opened):
    work.step(TWO)
    page = opened()
    button = hunk(page, "first change").get_by_role("button", name="Reject")
    button.hover()
    top = button.bounding_box()["y"]
    work.step("echo requests >requirements.txt")
    expect(page.locator(".hunk")).to_have_count(3)
    assert abs(button.bounding_box()["y"] - top) < 2


def test_markup_stays_text(work, opened):
    markup = "<img src=x onerror=alert(1)>\"'><script>alert(2)<"
    work.prompt(markup)
    with work.call(f"./make '{markup.replace(chr(39), '')}'", description=markup):
        work.write(f"{markup}.html", f"</td>{markup}\n\x1b[31m\u202e\n")
    page = opened()
    for place in (".path", ".origins a", "#history .title >> nth=0", ".asked", ".code >> nth=0"):
        expect(page.locator(place)).to_contain_text(markup)
    expect(page.locator(".code >> nth=1")).to_contain_text(r"\x1b[31m\u202e")
    page.get_by_role("button", name="Comment").click()
    page.locator("textarea").fill(markup)
    page.get_by_role("button", name="Send to agent").click()
    expect(page.locator(".hunk .note .words")).to_have_text(markup)
    page.get_by_role("button", name="✕ Reject").click()
    expect(page.locator("#toast")).to_contain_text(markup)
    page.locator("#history .title").first.click()
    expect(page.locator("h1")).to_have_text(markup)
    assert page.locator("body img").count() == 1 and not page.locator("body script").count()


def test_odd_files_show_and_can_be_rejected(work, opened):
    work.write("logo.gif", GIF)
    work.write("dos.txt", "a\r\nb\r\n")
    before = work.files()
    with work.call():
        work.write("logo.gif", GIF + b"\0")
        work.user("mv src/a.py z.py; chmod +x src/b.py; : >empty; printf 'a\\r\\nb' >dos.txt; echo x >$'caf\\xe9'")
        work.user("seq 10 >uv.lock; seq 500 >long.txt; seq 6000 >huge.txt; echo x >app.min.js")
    page = opened()
    texts = (
        "Renamed from src/a.py",
        "Made executable",
        "An empty file",
        "no newline at the end",
        r"caf\xe9",
        "A binary",
    )
    for text in texts:
        expect(page.locator("#cards")).to_contain_text(text)
    page.locator(".images").scroll_into_view_if_needed()
    page.wait_for_function("() => [...document.images].filter((image) => image.naturalWidth === 1).length === 2")
    expect(page.locator(".folded .path")).to_have_text(["uv.lock", "app.min.js", "huge.txt", "long.txt"])
    page.get_by_role("button", name="huge.txt").click()
    expect(page.locator("#cards")).to_contain_text("too many to show here")
    page.keyboard.press("Home")
    page.locator(".card").first.get_by_role("button", name="Reject file").click()
    for left in reversed(range(9)):
        expect(page.locator(".card")).to_have_count(left + 1)
        expect(page.locator(".current")).to_have_count(1)
        page.locator(".current").scroll_into_view_if_needed()
        page.keyboard.press("X")
    expect(page.locator("#summary")).to_contain_text("Nothing to review")
    assert work.files() == before


def test_credentials_reach_the_browser_only_after_a_click(work, opened):
    token, password = made_up.token(), made_up.password()
    command = f"echo A={password} >.env; echo 'key = {token}' >>src/a.py"
    work.step(command, command=command)
    page = opened()
    for key, place in (("g", "home"), ("]", "tab-review"), ("t", "tab-all"), (".", work.steps()[0]["id"])):
        page.keyboard.press(key)
        expect(page.locator(f'[aria-current][data-name^="{place}"]')).to_have_count(1)
        expect(page.locator(".masked")).to_have_count(2)
        assert token not in page.content() and password not in page.content()
    page.locator(".card", has_text=".env").first.get_by_role("button", name="Reveal").click()
    expect(page.locator("#cards")).to_contain_text(password)
    assert token not in page.content()


def test_what_goes_wrong_gets_a_plain_message_and_changes_nothing(work, opened):
    work.step(TWO)
    page = opened()
    page.route("**/pulse?*", lambda route: None)  # the page does not hear of the next change
    work.user("sed -i 's/first change/mine/' src/a.py")
    before = work.files()
    hunk(page, "first change").get_by_role("button", name="Reject").click()
    expect(page.locator("#toast")).to_contain_text("no longer as it was shown")
    expect(page.locator(".hunk")).to_have_count(1)
    page.locator(".origins a").click()
    page.get_by_role("button", name="Undo prompt").click()
    expect(page.locator("#toast")).to_contain_text("later work conflicts")
    page.get_by_role("button", name="Comment").click()
    page.locator("textarea").fill("x" * 4001)
    page.get_by_role("button", name="Reject with comment").click()
    expect(page.locator("#toast")).to_contain_text("at most 4,000 characters")
    page.get_by_role("button", name="Discard").click()
    assert work.files() == before

    shutil.move(work.path, work.path.with_name("elsewhere"))
    page.get_by_role("button", name="✓ Keep", exact=True).click()
    expect(page.locator("#toast")).to_contain_text("is gone")
    shutil.move(work.path.with_name("elsewhere"), work.path)
    page.server.send_signal(signal.SIGINT)
    assert page.server.wait(60) == 0
    page.get_by_role("button", name="✕ Reject", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("The server has stopped")
    assert work.files() == before and len(work.hunks()) == 1


def test_every_worktree_is_there_also_one_that_is_gone(home, work, opened):
    work.user("git worktree add -q ../side; git worktree add -q ../gone")
    for name in ("side", "gone"):
        there = type(work)(home / name)
        there.prompt(f"Work in {name}", session=name)
        there.step(f"echo {name} >>src/a.py", session=name)
    work.user("git worktree remove --force ../gone")
    page = opened()
    expect(page.locator("#summary")).to_contain_text("Nothing to review")
    page.locator("#history").get_by_text("Work in gone").click()
    expect(page.locator(".code.add")).to_contain_text("gone")
    page.locator(".homes").get_by_text("side").click()
    page.get_by_role("button", name="✕ Reject").click()
    expect(page.locator("#summary")).to_contain_text("Nothing to review")
    assert (home / "side/src/a.py").read_text() == lines("a")


def test_the_first_change_in_a_new_project_shows_up(home, work, opened):
    work.path = home / "new"
    work.write("README.md")
    work.git("init", "-q")
    page = opened()
    expect(page.locator("#history")).to_contain_text("No agent has worked here yet")
    work.step("echo first >new.txt")
    expect(page.locator(".code.add")).to_contain_text("first")


def test_the_demo(opened):
    page = opened("demo", "--review", "--no-browser")
    expect(page.locator("#summary")).to_contain_text("From 3 prompts")
    hunk(page, "DEBUG").get_by_role("button", name="Reject").click()
    expect(page.locator("#summary")).to_contain_text("5 hunks")
