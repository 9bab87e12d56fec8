"""The timelines, names and pins of a release that had them."""

import json

import pytest
from upgrade import agents
from upgrade.interface import narrowed

from support import Project, without_times


@pytest.fixture
def stories(old):
    if not old.stories:
        pytest.skip("that release had no timeline")
    return old.stories


def state(story):
    return without_times(story.project.state())


def test_steps_are_listed_and_shown_the_same_and_are_whole(stories):
    story = stories["read"]
    assert narrowed(story.project.steps(), story.listed) == story.listed
    assert {step: story.project.guard("diff", step, check=True).stdout for step in story.patches} == story.patches
    report = json.loads(story.project.guard("verify", "--json", check=True).stdout)
    assert report["checked"] and not report["damaged"]
    story.project.guard("git", "fsck", "--strict", check=True)


def test_a_step_is_undone_and_later_work_stays(stories):
    story = stories["undo"]
    story.project.guard("undo", story.ids["edit"], check=True)
    wanted = story.states["end"]
    assert state(story)["files"] == wanted["files"] | {"run.sh": story.states["start"]["files"]["run.sh"]}
    assert state(story)["refs"] == wanted["refs"]


def test_a_turn_is_undone(stories):
    story = stories["turn"]
    story.project.guard("undo", "--turn", check=True)
    assert state(story) == story.states["second turn"]


def test_an_undo_is_undone(stories):
    story = stories["redo"]
    story.project.guard("undo", story.ids["undo"], check=True)
    assert state(story) == story.states["regretted"]


def test_a_rewind_goes_to_a_name_and_to_a_step(stories):
    story = stories["rewind"]
    for target, moment in (("good", "good"), (story.ids["edit"], "start"), (story.ids["undo"], "regretted")):
        story.project.guard("rewind", target, check=True)
        assert state(story) == story.states[moment], moment


def test_new_steps_continue_the_timeline(stories):
    story = stories["continue"]
    agents.act(story.project, "touch later.txt")
    newest, *earlier = story.project.steps()
    assert newest["command"] == "touch later.txt" and narrowed(earlier, story.listed) == story.listed
    story.project.guard("rewind", story.ids["edit"], check=True)
    assert state(story) == story.states["start"]


def test_a_name_and_a_pinned_step_outlast_a_collection(stories):
    story = stories["collect"]
    story.project.guard("gc", "--retention", "0", check=True)
    kept = [step["id"] for step in story.project.steps()]
    assert story.ids["commit"] in kept and len(kept) < len(story.listed)
    story.project.guard("rewind", "good", check=True)
    assert state(story) == story.states["good"]


def test_the_steps_of_a_bundle_are_imported(stories, tmp_path):
    story, clone = stories["bundle"], Project(tmp_path / "clone")
    clone.git("clone", "-q", "--no-local", story.project.path, ".")
    clone.guard("import", story.bundle, check=True)
    assert {step["id"] for step in story.listed} <= {step["id"] for step in clone.steps()}
    assert {step: clone.guard("diff", step, check=True).stdout for step in story.patches} == story.patches
    clone.guard("restore", story.ids["edit"], "run.sh", check=True)
    assert without_times(clone.state())["files"]["run.sh"] == story.states["start"]["files"]["run.sh"]
