"""The flags, exit statuses, JSON keys, MCP tools and Python API of an old release."""

import re

import pytest
from upgrade import interface

from support import guard


def test_every_flag_and_choice_is_still_accepted(old):
    assert "--force" in interface.flags(old.help_pages["undo"]), "the old release's help was not understood"
    for command, page in old.help_pages.items():
        words = [word for flag, value in interface.flags(page).items() for word in (flag, "1")[: 1 + bool(value)]]
        if command == "git":  # it has no flags of its own, and gives any further word to git
            assert words == ["-h", "--help"]
            words = []
        # An unknown flag is an error even beside -h, which keeps the command from running and values from being read.
        now = guard(*command.split(), "-h", *words, check=True).stdout
        assert interface.choices(page) <= set(re.findall(r"\w+", now)), command


def test_the_tour_covers_every_command_with_json_and_every_kind_of_status(old):
    toured = {line.split()[0] for line, answer in old.answers.items() if answer.keys}
    assert toured == {command for command, page in old.help_pages.items() if "--json" in interface.flags(page)}
    assert {answer.status for answer in old.answers.values()} == {0, 1, 2, 3, 129}


def test_exit_statuses_and_json_keys_are_kept(old, monkeypatch):
    now = interface.tour(old.machine, "new-tour", monkeypatch, old.has_timeline)
    kept = {line: answer._replace(keys=answer.keys & old.answers[line].keys) for line, answer in now.items()}
    assert kept == old.answers


def test_mcp_tools_take_the_same_arguments(old):
    tools = interface.mcp_tools(old.machine)
    assert old.mcp_tools and old.mcp_tools.keys() <= tools.keys()
    for name, then in old.mcp_tools.items():
        assert then["properties"].keys() <= tools[name]["properties"].keys(), name
        assert set(tools[name].get("required", ())) <= set(then.get("required", ())), name


def test_the_python_api_keeps_its_names_parameters_and_fields(old):
    if not old.python_api:
        pytest.skip("that release had no Python API")
    assert "cwd" in old.python_api["undo"] and "not_restored" in old.python_api["Restored"]
    assert interface.narrowed(interface.python_api(old.machine), old.python_api) == old.python_api
