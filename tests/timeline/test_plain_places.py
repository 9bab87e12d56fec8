"""A plain folder's history follows the folder, and is never applied to another one at the same path."""

import json
from contextlib import nullcontext

import pytest

from git_guard._base.errors import GuardError
from git_guard._operations import guarding, turning
from git_guard._store import identity

from stepping import Work, killed_at, lines
from support import git_version, run

OTHER = "mkdir site; echo other > site/index.html; cp LICENSE site/"


@pytest.fixture
def above(home):
    return Work(home / "clients/old")


@pytest.fixture
def site(above):
    site = Work(above / "site")
    site.write("index.html", lines("index"))
    site.write("pages/about.html", lines("about"))
    site.write("LICENSE", above.write("LICENSE").read_text())
    return site


def worked_on(site):
    """Returns the files as they were, and the first of two steps. The second has a transaction."""
    before = site.files()
    turning.begin(site.request(), "restyle")
    first = site.step("echo more >> index.html; chmod 600 index.html; mkdir empty")
    site.agent("rm pages/about.html")
    turning.end(site.request())
    return before, first


def approved(work, command):
    guarding.before(request := work.request(command))
    work.user(command)
    guarding.after(request)


def everywhere(home):
    return {each["txid"]: each for each in Work(home).log("--all") if each["kind"] != "checkpoint"}


@pytest.mark.parametrize(
    ("script", "place", "inside"),
    [
        ("mv clients/old clients/new", "clients/new/site", ""),
        ("mv clients/old/site shop", "shop", "pages"),
        ("mv clients/old/site shop; git init -q shop", "shop", ""),
        ("mv clients/old/site shop; echo x > clients/old/site", "shop", ""),
    ],
)
def test_the_history_follows_a_rename(site, home, script, place, inside):
    before, first = worked_on(site)
    Work(home).user(script)
    moved = Work(home / place)
    Work(moved / inside).undo_transaction()
    assert (moved / "pages/about.html").exists() and not site.path.is_dir()
    moved.undo(first)
    assert moved.files() == before


def test_a_prompt_in_the_new_place_goes_on_with_it(site, above):
    worked_on(site)
    above.user("mv site shop")
    shop = Work(above / "shop")
    turning.begin(shop.request(), "go on")
    shop.step("touch new")
    assert [by for by, _ in shop.changes()] == ["agent"] * 3


def test_two_folders_that_change_places(site, above):
    before, first = worked_on(site)
    shop = Work(above / "shop")
    shop.write("prices")
    shop.step("echo 1 >> prices")
    above.user("mv site t; mv shop site; mv t shop")
    assert site.changes() == [("agent", {"prices": "modified"})]
    shop.rewind(first)
    assert shop.files() == before


def test_a_copy_leaves_the_original_its_history(site, above):
    worked_on(site)
    above.user("cp -a site copy")
    assert (len(Work(above / "copy").log()), len(site.log())) == (0, 1)


@pytest.mark.parametrize("newcomer", [OTHER, "git clone -q ../../project site"])
@pytest.mark.parametrize("leaving", ["rm -r site", "mv site shop", "mv site ../shop", "an agent's rm"])
def test_another_project_at_its_path_starts_afresh(work, site, above, home, leaving, newcomer):
    before, first = worked_on(site)
    txid = site.log()[0]["txid"]
    if "agent" in leaving:
        approved(Work(home), "rm -r clients/old/site")
    else:
        above.user(leaving)
    above.user(newcomer)
    theirs = site.files()
    with pytest.raises(GuardError):
        site.rewind(first)
    site.step("touch new")
    assert site.changes() == [("agent", {"new": "added"})]
    assert txid in everywhere(home)
    site.undo()
    if leaving.startswith("mv"):
        old = Work((above / leaving.split()[-1]).resolve())
        old.rewind(first)
        assert old.files() == before
    else:
        site.guard("restore", txid, check=True)
        assert (above / "site (replaced)/pages/about.html").read_text() == lines("about")
    assert site.files() == theirs


@pytest.mark.parametrize("way", ["an id", "a call from elsewhere"])
def test_the_new_project_is_known_without_a_visit(work, site, above, way):
    _, first = worked_on(site)
    txid = site.log()[0]["txid"]
    above.user(f"rm -r site; {OTHER}")
    if way == "an id":
        work.guard("restore", txid, check=True)
    else:
        approved(work, "echo more >> ../clients/old/site/index.html")
    assert not (site / "pages").exists() and first not in site.guard("timeline").stdout


def test_a_declined_command_does_not_vouch_for_the_new_project(site, above):
    _, first = worked_on(site)
    site.begin("rm LICENSE")
    above.user(f"rm -r site; {OTHER}")
    with pytest.raises(GuardError):
        site.rewind(first)
    assert (site / "index.html").read_text() == "other\n"


def test_a_new_project_that_begins_empty(site, above):
    worked_on(site)
    above.user("rm -r site; mkdir site")
    turning.begin(site.request(), "start over")
    site.edit("index.html", "new")
    assert site.changes() == [("agent", {"index.html": "added"})]


def test_a_folder_that_the_person_deleted_is_rewound_into_an_empty_one(site, above):
    before, first = worked_on(site)
    above.user("rm -r site; mkdir site")
    site.rewind(first)
    assert site.files() == before
    site.user("echo 1 > index.html; echo 2 > LICENSE")
    assert first in site.guard("timeline").stdout


def test_a_folder_that_is_replaced_by_its_copy_keeps_it(site, above):
    before, first = worked_on(site)
    above.user("cp -r site copy; rm -r site; mv copy site")
    site.rewind(first)
    assert site.files() == before


@pytest.mark.parametrize("way", ["inside", "emptied", "from above", "in two calls", "in an empty folder"])
def test_a_folder_that_an_agent_made_again_keeps_it(site, above, way):
    before, first = worked_on(site)
    if way == "inside":
        site.step(f"cd ..; rm -r site; {OTHER}")
    elif way == "emptied":
        site.step("rm -r ./*; echo other > index.html")
    elif way == "from above":
        approved(above, f"rm -r site; {OTHER}")
    else:
        site.end((site.begin(), above.user("rm -r site"))[0])
        if way == "in two calls":
            approved(above, OTHER)
        else:
            above.user("mkdir site")
            site.step("echo other > index.html")
    site.rewind(first)
    assert site.files() == before


def test_a_folder_that_an_undo_brought_back_keeps_it(site, home):
    before, first = worked_on(site)
    approved(Work(home), "rm -r clients/old/site")
    Work(home).undo_transaction()
    site.rewind(first)
    assert site.files() == before


def test_a_store_without_a_note_opens_whole_and_is_followed_from_then_on(site, above, home):
    before, first = worked_on(site)
    for path in home.glob(".local/state/git-guard/stores/*/agent-guard/folder"):
        path.unlink()
    assert len(site.log()) == 1
    above.user("mv site shop")
    Work(above / "shop").rewind(first)
    assert Work(above / "shop").files() == before


def test_a_reused_inode_is_another_folder(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    old = identity.of(str(folder))
    (folder / "file").touch()
    assert identity.of(str(folder)) == old
    if not old.birth:
        pytest.skip("this file system has neither generations nor birth times")
    run("sh", "-c", "rm -r folder; sleep 0.02; mkdir folder", cwd=tmp_path, check=True)
    assert not identity.of(str(folder))._replace(inode=old.inode).matches(old)


@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
@pytest.mark.parametrize("by", ["the person", "an agent"])
@pytest.mark.parametrize("way", ["undo PROMPT", "undo ID", "rewind", "restore"])
def test_the_history_goes_on_after_any_git_init(site, home, option, by, way):
    if "reftable" in option and git_version() < (2, 45):
        pytest.skip("needs git 2.45")
    site.write("large.bin", "0123456789" * 600_000)
    site.save("start")
    before, first = worked_on(site)
    steps, saved = site.steps(), site.log()
    script = f"git init -q {option}; git add LICENSE; git commit -qm start"
    with site.call(session="s2") if by == "an agent" else nullcontext():
        site.user(script)
    assert (site.steps()[-len(steps) :], site.log()) == (steps, saved)
    assert (site.steps()[0]["by"] == "agent") == (by == "an agent")
    if way == "undo PROMPT":
        site.guard("undo", steps[0]["turn_id"], check=True)
    elif way == "rewind":
        site.guard("rewind", "start", check=True)
    else:
        site.guard(*(["restore"] if way == "restore" else ["undo", steps[0]["id"]]), check=True)
        site.guard("undo", first, check=True)
    assert site.files() == before
    site.guard("verify", check=True)
    assert "rm pages/about.html" in site.guard("log", "--audit").stdout
    assert len(list(home.glob(".local/state/git-guard/stores/*"))) == 1


def test_it_goes_on_when_the_repository_is_removed_again(site, home):
    before, first = worked_on(site)
    site.user("git init -q --object-format=sha256")
    site.step("git add .; git commit -qm start")
    site.user("rm -rf .git")
    site.step("echo 1 >> LICENSE")
    site.user("git init -q")
    site.guard("restore", "--force", first, "index.html", "LICENSE", "pages", check=True)
    assert site.files().keys() - {"empty"} == before.keys() and site.files()["LICENSE"] == before["LICENSE"]
    assert json.loads(site.guard("log", "--all", "--json").stdout)


@pytest.mark.parametrize("point", range(1, 160, 4))
@pytest.mark.sweep(every=8)
def test_a_kill_while_the_store_is_written_anew_loses_nothing(site, point):
    before, first = worked_on(site)
    site.user("git init -q --object-format=sha256")
    killed_at(point, site.timeline)
    site.undo_transaction()
    site.undo(first)
    assert site.files() == before


FAR = "../../archive/2026/q4/old/site"


@pytest.mark.parametrize("place", ["archive/site", FAR])
@pytest.mark.parametrize("why", ["an open call", "another page", "one more page"])
def test_a_newcomer_is_not_taken_for_a_folder_that_was_moved(site, above, place, why):
    for number in range(20):
        site.write(f"theme/{number}.css")
    before, first = worked_on(site)
    if why == "an open call":
        site.begin()
    newcomer = {
        "an open call": OTHER,
        "another page": f"cp -a {place} site; sed -i s/more/else/ site/index.html",
        "one more page": f"cp -a {place} site; echo theirs > site/pages/about.html",
    }
    above.user(f"mkdir -p $(dirname {place}); mv site {place}; {newcomer[why]}")
    theirs, old = site.files(), Work((above / place).resolve())
    with pytest.raises(GuardError):
        site.rewind(first)
    old.rewind(first)
    assert (site.files(), old.files()) == (theirs, before)


def test_a_call_that_ends_does_not_vouch_for_a_newcomer_while_the_original_is_near(site, above):
    before, first = worked_on(site)
    with site.call():
        above.user(f"mkdir archive; mv site archive; {OTHER}")
    with pytest.raises(GuardError):
        site.rewind(first)
    Work(above / "archive/site").rewind(first)
    assert Work(above / "archive/site").files() == before


@pytest.mark.parametrize("during_a_call", [True, False])
def test_an_original_that_turns_up_gets_its_own_history_and_no_more(site, above, during_a_call):
    before, first = worked_on(site)
    steps, saved = site.changes(), site.log()
    with site.call() if during_a_call else nullcontext():
        above.user(f"mkdir -p $(dirname {FAR}); mv site {FAR}; " + (OTHER if during_a_call else f"cp -a {FAR} site"))
    site.agent("rm LICENSE")
    theirs, old = site.changes(), Work((above / FAR).resolve())
    assert (old.changes(), [each["txid"] for each in old.log()]) == (steps, [each["txid"] for each in saved])
    old.rewind(first)
    assert old.files() == before and site.changes() == theirs
    old.guard("verify", check=True)


def test_an_agents_rename_of_its_own_folder_is_undone_and_redone(site, above):
    before = site.files()
    turning.begin(site.request(), "rename it")
    site.step("echo more >> index.html")
    after = site.files()
    approved(site, "mv ../site ../shop")
    shop = Work(above / "shop")
    above.user("mkdir site")
    assert "cannot be moved there" in shop.guard("undo", "--last").stderr
    above.user("rmdir site")
    assert "~/clients/old/shop back to ~/clients/old/site" in shop.guard("undo", "--turn", check=True).stdout
    assert site.files() == before and not shop.path.exists()
    assert "outside" not in [by for by, _ in site.changes()]
    site.guard("redo", check=True)
    assert shop.files() == after and not site.path.exists()


def test_a_folder_is_not_called_gone_when_its_parent_becomes_a_repository(site, above, home):
    worked_on(site)
    above.user("git init -q")
    assert "gone" not in site.guard("log", "--all", check=True).stdout
    assert [each["repository_gone"] for each in Work(home).log("--all")] == [False]


def test_a_deleted_folder_that_has_only_a_timeline_is_named(site, above, home):
    site.save("golden")
    above.user("rm -r site")
    done = Work(home).guard("log", "--all", check=True)
    assert "~/clients/old/site (gone or moved)" in done.stdout and "golden" in done.stdout
    assert "no saved work" not in done.stderr and Work(home).log("--all") == []


def test_an_agents_rename_of_its_repository_is_no_loss_and_its_undo_says_how(work, home):
    before = work.state()
    approved(work, f"mv ../{work.path.name} ../shop")
    shop = Work(home / "shop")
    assert shop.log() == [] and shop.changes() == [("agent", {})]
    done = shop.guard("undo", "--last")
    assert done.returncode == 1 and "moves it back" in done.stderr
    shop.path.rename(work.path)
    work.guard("undo", "--last", check=True)
    assert work.state() == before
