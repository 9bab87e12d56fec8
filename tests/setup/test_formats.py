"""Editing other programs' settings: ours goes in, ours comes out, and no other byte changes."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from git_guard._setup.formats import jsonc
from git_guard._setup.installed import editor, wanted

from stand_ins import HOSTS

pytestmark = pytest.mark.usefixtures("stand_in")

THEIRS = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "~/git-guard-notes/lint.sh"}]}'
JSON_FILES = {
    "empty object": "{}\n",
    "one line": '{"model":"x","env":{"A":"1"}}',
    "four spaces": '{\n    "model": "x"\n}\n',
    "tabs": '{\n\t"model": "x",\n\t"list": [1,\n\t\t2]\n}\n',
    "crlf": '{\r\n  "model": "x"\r\n}\r\n',
    "bom": '\ufeff{\n  "model": "x"\n}\n',
    "comments": '// top\n{\n  /* a */ "url": "http://x/*y*/" // last\n  // more\n}\n// end',
    "only a comment inside": "{\n  // nothing yet\n}\n",
    "comment on one line": '{"a": 1 // why\n}',
    "trailing commas": '{\n  "list": [1, 2,],\n}\n',
    "odd values": '{\n  "n": 1.10e+400,\n  "s": "\\u00e9 é \udce9"\n}\n',
    "their hooks": f'{{\n  "hooks": {{\n    "PreToolUse": [\n      {THEIRS} // mine\n    ]\n  }}\n}}\n',
    "repeated key": f'{{"hooks": {{"Stop": []}}, "hooks": {{"PreToolUse": [{THEIRS}]}}}}',
}
TOML_FILES = {
    "empty": "",
    "comments": '# mine\nmodel = "x"  # why\n\n[table]\nkey = nan\n',
    "no final line end": 'model = "x"',
    "crlf": 'model = "x"\r\n\r\n[table]\r\nkey = 1\r\n',
    "bom": '\ufeffmodel = "x"\n',
    "their hooks": '[[hooks]]\nevent = "Stop"\ncommand = "say done"\n\n# about the table\n[table]\nkey = 1\n',
    "scattered": '[[hooks]]\ncommand = "a"\n\n[table]\nkey = 1\n\n[[ "hooks" ]] # mine\ncommand = "b"\n',
    "inline": 'hooks = []\nmodel = "x"\n',
    "lookalike": 'note = """\n[[hooks]]\nnot toml\n"""\n',
}
YAML_FILES = {
    "empty list": "# mine\n[]\n",
    "items": "- id: tools  # why\n  config:\n    mode: !!js process.env.MODE\n",
    "indented": "---\n  - id: tools\n    disabled: true\n",
    "crlf": "- id: tools\r\n  disabled: true\r\n",
    "no final line end": "- id: tools\n  disabled: true",
}
CASES = {
    f"{host}, {name}": (HOSTS[host], text)
    for hosts, files in (("claude zcode", JSON_FILES), ("kimi", TOML_FILES), ("dsh", YAML_FILES))
    for host in hosts.split()
    for name, text in files.items()
    if host != "zcode" or "hooks" not in text  # it would rightly keep `enabled` beside other hooks
}


def add(name, text):
    return editor(HOSTS[name]).add(text, wanted(HOSTS[name]))


@pytest.mark.parametrize(("host", "text"), CASES.values(), ids=CASES)
def test_adding_and_removing_are_exact(host, text):
    added = add(host.name, text)
    assert [entry[:3] for entry in editor(host).entries(added)] == [entry[:3] for entry in wanted(host)]
    assert add(host.name, added) == added
    assert editor(host).remove(added) == text
    assert added.count("\r\n") == (added.count("\n") if "\r\n" in text else 0)


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a"\\/*,]} \né'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.text("ab/", max_size=2), values), st.sampled_from([None, 0, 2, "\t"]))
def test_plain_json_stays_plain_json(settings, indent):
    text = json.dumps(settings, indent=indent)
    assert jsonc.loads(text) == settings
    assert not jsonc.extensions(text)
    added = json.loads(add("claude", text))
    assert list(added) == [*settings, "hooks"]
    assert editor(HOSTS["claude"]).remove(add("claude", text)) == text


def test_new_lines_follow_the_files_indentation():
    added = add("claude", JSON_FILES["tabs"].replace(",\n\t\t2", ""))
    assert '\n\t"hooks": {\n\t\t"PreToolUse": [\n\t\t\t{\n' in added


def test_an_outdated_entry_is_replaced_where_it_stands():
    old = {"matcher": "Bash", "hooks": [{"type": "command", "command": "git guard hook codex"}]}
    text = json.dumps({"hooks": {"PreToolUse": [old, json.loads(THEIRS), old], "Stop": [old]}})
    hooks = json.loads(add("codex", text))["hooks"]
    assert list(hooks) == ["PreToolUse", "Stop", "PostToolUse", "UserPromptSubmit"]
    assert "bridge.sh" in hooks["PreToolUse"][0]["hooks"][0]["command"]
    assert hooks["PreToolUse"][1:] == [json.loads(THEIRS)]


def test_a_handler_added_to_our_group_survives():
    settings = json.loads(add("claude", ""))
    settings["hooks"]["PreToolUse"][0]["hooks"].append({"type": "command", "command": "mine"})
    for text in (json.dumps(settings), add("claude", json.dumps(settings))):
        [group] = json.loads(editor(HOSTS["claude"]).remove(text))["hooks"]["PreToolUse"]
        assert group["hooks"] == [{"type": "command", "command": "mine"}]


def test_comments_written_after_installing_survive():
    text = add("claude", "{}").replace('"PreToolUse": [', '"PreToolUse": [ // keep me')
    removed = editor(HOSTS["claude"]).remove(text)
    assert "// keep me" in removed
    assert jsonc.loads(removed) == {"hooks": {"PreToolUse": []}}

    removed = editor(HOSTS["kimi"]).remove(add("kimi", "a = 1\n") + "\n# keep me\n[table]\nb = 2\n")
    assert removed == "a = 1\n\n# keep me\n[table]\nb = 2\n"

    removed = editor(HOSTS["dsh"]).remove(add("dsh", "[]\n") + "# keep me\n- id: tools\n")
    assert removed == "# keep me\n- id: tools\n"


def test_kimi_gets_only_the_keys_that_it_accepts():
    for table in tomllib.loads(add("kimi", ""))["hooks"]:
        assert list(table) == ["event", "command", "timeout"]


def test_zcode_hooks_that_the_user_switched_off_stay_off():
    theirs = {"enabled": False, "events": {"Stop": [json.loads(THEIRS)]}}
    assert json.loads(add("zcode", json.dumps({"hooks": theirs})))["hooks"]["enabled"] is False
    assert json.loads(add("zcode", '{"hooks": {"enabled": false}}'))["hooks"]["enabled"] is True


@pytest.mark.parametrize(
    ("host", "text", "reason"),
    [
        ("claude", '{"a": 1\n "b": 2}', "line 2"),
        ("claude", '{"a": ', "Expecting value"),
        ("claude", "{'a': 1}", "double quotes"),
        ("claude", "{} {}", "Extra data"),
        ("claude", "{} /* open", "Extra data"),
        ("claude", "[" * 5000, "too deeply"),
        ("claude", "[]", "the top level is not an object"),
        ("cursor", "null", "the top level is not an object"),
        ("claude", '{"hooks": []}', "`hooks` is not an object"),
        ("claude", '{"hooks": {"PreToolUse": {}}}', "`hooks.PreToolUse` is not a list"),
        ("zcode", '{"hooks": {"events": 1}}', "`hooks.events` is not an object"),
        ("kimi", "model = ", "Invalid value"),
        ("kimi", "[hooks]\na = 1\n", "not a list of tables"),
        ("dsh", "plugins:\n  - a\n", "not a YAML list"),
        ("dsh", "[{id: a}]\n", "not a YAML list"),
        ("dsh", "- id: a\n...\n", "not a YAML list"),
        ("dsh", "- id: a\r", "CR alone"),
        ("dsh", "- id: [a\n", "never closed"),
        ("opencode", "export const mine = 1\n", "not git-guard's plugin"),
    ],
)
def test_what_is_not_understood_is_not_edited(host, text, reason):
    with pytest.raises(ValueError, match=reason):
        add(host, text)
