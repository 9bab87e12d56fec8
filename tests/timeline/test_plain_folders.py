"""A folder with no repository gets the whole product."""

import json
import os

import pytest

from git_guard._base.errors import GuardError
from git_guard._operations import turning
from git_guard._timeline import crowding, folders

from stepping import Work, lines
from support import tree


@pytest.fixture
def site(home):
    site = Work(home / "site")
    site.write("index.html", lines("index"))
    site.write("pages/about.html", lines("about"))
    return site


def test_steps_are_undone_and_rewound_with_no_repository_made(site):
    before = site.files()
    first = site.step("sed -i 5d index.html; echo new > new.html; chmod 600 pages/about.html")
    between = site.files()
    site.edit("pages/about.html", lines("about", {3: "edited"}))
    assert site.said == [] and site.log() == []
    site.undo()
    assert site.files() == between
    site.rewind(first)
    assert site.files() == before
    assert not (site / ".git").exists()
    site.guard("verify", check=True)


@pytest.mark.parametrize("script", ["rm -r pages", "echo gone > index.html", "cd ..; rm -r site"])
def test_a_loss_is_announced_and_comes_back(site, home, script):
    (site / "pages").chmod(0o700)
    before = site.files()
    site.step(script) if "site" not in script else site.end((site.begin(), site.user(script))[0])
    assert "destroyed" in site.said[0] and ".git" not in site.said[0]
    (site if site.path.exists() else Work(home)).undo_transaction()
    assert site.files() == before and not (site / ".git").exists()


def test_a_rename_is_no_loss(site):
    site.step("mv pages texts; mv index.html start.html")
    assert site.said == []


@pytest.mark.parametrize("known_by", ["a change", "a prompt", "the host"])
def test_a_cd_does_not_split_the_history(site, monkeypatch, known_by):
    if known_by == "a change":
        site.step("touch first")
    elif known_by == "a prompt":
        turning.begin(site.request(), "tidy up")
    else:
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(site.path))
    before, pages = site.files(), Work(site / "pages")
    step = pages.step("rm about.html; echo x >> ../index.html")
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    assert site.changes()[0] == ("agent", {"index.html": "modified", "pages/about.html": "deleted"})
    pages.rewind(step)
    assert site.files() == before


def test_a_folder_named_like_a_build_is_covered_but_a_sure_cache_is_not(site):
    site.write("build/plans.txt")
    site.write("node_modules/pkg/index.js")
    site.step("rm -r build node_modules")
    site.undo_transaction()
    assert (site / "build/plans.txt").exists() and not (site / "node_modules").exists()


def test_the_history_goes_on_after_git_init(site):
    before = site.files()
    step = site.step("echo more >> index.html")
    site.step("git init -q; git add .; git commit -qm start")
    site.undo(step)
    assert site.files() == before


def test_reading_begins_no_timeline(site, home):
    with pytest.raises(GuardError, match="no timeline here yet"):
        site.timeline()
    assert not (home / ".local").exists()
    before = site.files()
    site.save("start")
    site.user("rm -r pages")
    site.rewind("start")
    assert site.files() == before


def test_old_steps_are_collected(site):
    for number in range(3):
        site.step(f"echo {number} >> index.html")
    report = json.loads(site.guard("gc", "--retention", "0", "--json", check=True).stdout)
    assert len(report[0]["purged"]) == 3


def test_above_two_repositories_undo_works_from_any_of_them(home):
    code, api, web = Work(home / "code"), Work.start(home / "code/api"), Work.start(home / "code/web")
    api.write("NOTES.md")
    web.append("src/a.py", "an edit that is not committed, in so many words")
    before = tree(code.path)
    code.step("rm api/NOTES.md")
    code.step("git -C web checkout -q .")
    code.step("rm api/src/b.py; git -C api checkout -q .")
    assert code.said == []
    api.undo_transaction()
    code.undo_transaction()
    assert all(tree(code.path)[name][:3] == before[name][:3] for name in ("api/NOTES.md", "web/src/a.py"))
    api.step("rm NOTES.md")
    code.undo()
    assert (api / "NOTES.md").exists()


@pytest.mark.parametrize("way", ["turn", "step", "name"])
@pytest.mark.sweep(every=3)
def test_a_turn_above_a_repository_and_inside_it_goes_back_with_its_commits(home, way):
    code, api = Work(home / "code"), Work.start(home / "code/api")
    code.write("notes.txt")
    before = api.state()
    code.save("start")
    first = code.edit("api/src/a.py", lines("a", {1: "from above"}), turn="t")
    api.edit("src/a.py", lines("a", {1: "from inside"}), turn="t")
    code.step(
        "cd api; git switch -qc topic; git commit -qam edited; echo x > ../notes.txt", "make -C api tidy", turn="t"
    )
    done = code.undo(turn=True) if way == "turn" else code.rewind(first if way == "step" else "start")
    assert api.state() == before and (code / "notes.txt").read_text() != "x\n"
    assert not done.not_restored


def test_build_output_that_the_agent_made_is_no_loss(site):
    site.step("mkdir dist; echo one > dist/app-1.js")
    site.step("rm dist/*; echo two > dist/app-2.js")
    assert site.said == []


@pytest.mark.parametrize("place", ["home", "above home", "temp", "flat"])
def test_a_folder_that_is_too_wide_is_not_snapshotted_and_says_so_once(home, tmp_path, place):
    work = Work({"home": home, "above home": tmp_path, "temp": tmp_path / "temp", "flat": home / "flat"}[place])
    for number in range(folders.MAX_ENTRIES + 1 if place == "flat" else 1):
        (work / f"file{number}").touch()
    work.end(work.begin())
    assert len(work.said) == 1 and "never snapshotted whole" in work.said[0]
    work.end(work.begin())
    assert work.said == [] and not list(home.glob(".local/state/git-guard/stores/*/timelines"))
    assert "never snapshotted whole" in work.guard("status").stdout
    assert "never snapshotted whole" in work.guard("timeline").stderr

    inside = Work(work / "project")
    inside.write("a")
    inside.undo(inside.step("rm a"))
    assert (inside / "a").exists()


def test_in_the_home_folder_what_a_call_names_is_covered(home):
    work = Work(home)
    work.write(".vimrc", "set number\n")
    with work.call("vim-reset .vimrc"):
        work.write(".vimrc", "")
    work.undo_transaction()
    assert (home / ".vimrc").read_text() == "set number\n"


def test_the_part_where_the_agent_works_comes_first(site, monkeypatch):
    monkeypatch.setattr(crowding, "MAX_FILES", 6)
    for name in (f"{folder}/{number}" for folder in ("a", "z") for number in range(5)):
        site.write(name)
    site.step("true")
    assert "z/" in site.said[0]
    Work(site / "z").step("rm 1")
    site.undo_transaction()
    assert len(os.listdir(site / "z")) == 5
