"""The JavaScript plugins, loaded by Node as their hosts would load them. No command here is ever run."""

import json
import re
import shutil

import pytest

from git_guard._setup import installer

from stand_ins import HOSTS
from support import run

pytestmark = [
    pytest.mark.usefixtures("stand_in"),
    pytest.mark.skipif(not shutil.which("node"), reason="node is not installed"),
]

OPENCODE = """
const [file, directory, tool, args] = JSON.parse(process.argv[1]);
const handlers = await (await import(file)).GitGuard({ directory });
const call = { tool, sessionID: "s", callID: "c" }, result = { output: "ran" };
try {
  await handlers["tool.execute.before"](call, { args });
  await handlers["tool.execute.after"](call, result);
  console.log(result.output);
} catch (error) {
  console.log("refused:", error.message);
}
"""
# The user's prompt, and then a subagent's task and its call.
OPENCODE_2 = """
import { writeFileSync } from "node:fs";
const [file, directory, command] = JSON.parse(process.argv[1]);
const hooks = {}, hook = (name, handler) => (hooks[name] = handler);
const parents = { child: "s", grandchild: "child" };
const get = async ({ sessionID }) => ({ parentID: parents[sessionID], location: { directory } });
const event = { async *subscribe() {} };
const { setup } = (await import(file)).default;
await setup({ location: { directory: "/" }, tool: { hook }, session: { hook, get }, event });
await hooks.prompt({ sessionID: "s", prompt: { text: "tidy up" } });
await hooks.prompt({ sessionID: "grandchild", prompt: { text: "a task" } });
const call = { tool: "shell", sessionID: "grandchild", id: "c", input: { command }, result: { content: "ran" } };
await hooks["execute.before"](call);
writeFileSync(`${directory}/NOTES.md`, "");
await hooks["execute.after"](call);
console.log(call.result.content.map(({ text }) => text).join("\\n"));
"""
DSH = """
const [file, config, cwd, command, later] = JSON.parse(process.argv[1]);
const handlers = {}, ignore = () => {};
const on = (event, handler) => (handlers[event] = handler);
(await import(file)).apply({ on, tools: { register: ignore }, systemPrompt: { section: ignore } }, config);
const agent = { session: { header: { cwd } } };
const exec = { name: "bash", token: Symbol(), arguments: { command }, agent };
console.log(JSON.stringify(await handlers["tools/pre-execute"](exec, async () => ({ kind: later }))));
"""


def node(script, *arguments):
    return run("node", "--input-type=module", "-e", script, json.dumps(arguments), check=True).stdout


@pytest.fixture
def opencode(project, home):
    installer.install(HOSTS["opencode"])
    plugin = shutil.copy(home / ".config/opencode/plugins/git-guard.js", home / "plugin.mjs")
    return lambda tool, **arguments: node(OPENCODE, str(plugin), str(project.path), tool, arguments)


def test_opencode_is_told_of_a_save_after_the_tool(opencode, project):
    said = opencode("bash", command="rm plan.md", workdir="drafts")
    assert said.startswith("ran\ngit-guard: ")
    assert project.log()[0]["txid"] in said


def test_opencode_2_reports_the_prompt_and_tells_a_subagent_apart(opencode, project, home):
    said = node(OPENCODE_2, str(home / "plugin.mjs"), str(project.path), ": > NOTES.md")
    assert said.startswith("ran\ngit-guard: ") and project.log()[0]["txid"] in said
    [step] = project.steps()
    assert (step["session"], step["agent"], step["prompt"]) == ("s", "grandchild", "tidy up")


def test_a_shared_plugin_lets_calls_run_without_git_guard_and_without_sh(project, home, monkeypatch, system_programs):
    plugin = shutil.copy(installer.install(HOSTS["opencode"], str(project.path), shared=True)[0].path, home / "p.mjs")
    shutil.rmtree(home / ".local/share/git-guard")
    (home / "only node").mkdir()
    (home / "only node/node").symlink_to(shutil.which("node"))
    for path, reason in ((system_programs, "not installed"), (home / "only node", "sh is not on PATH")):
        monkeypatch.setenv("PATH", str(path))
        said = node(OPENCODE, str(plugin), str(project.path), "bash", {"command": "make"})
        assert said.startswith("ran\ngit-guard: ") and reason in said


def test_opencode_is_refused_by_an_exception(opencode):
    assert opencode("bash", command="cd drafts && rm plan.md").startswith("refused: git-guard: [COMPOUND_CWD")


@pytest.mark.sweep(every=2)
@pytest.mark.parametrize("text", ["echo nonsense", "exit 1"])
def test_a_damaged_bridge_refuses_the_call(opencode, home, text):
    (home / ".local/share/git-guard/bridge.sh").write_text(text)
    assert opencode("bash", command="make").startswith("refused: git-guard: ")


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize(
    ("command", "later", "kind"),
    [
        ("rm NOTES.md", "allow", "allow"),
        ("rm NOTES.md", "ask", "ask"),
        ("cd drafts && rm plan.md", "allow", "ask"),
        ("cd drafts && rm plan.md", "deny", "deny"),
        ("git push --force origin main", "allow", "deny"),
    ],
)
def test_dsh_gets_the_stricter_of_our_answer_and_its_other_plugins(project, home, command, later, kind):
    installer.install(HOSTS["dsh"])
    file, config = map(json.loads, re.findall(r"(?:name|config): (.*)", (home / ".dsh/cordis.patch.yml").read_text()))
    assert json.loads(node(DSH, file, config, str(project.path), command, later))["kind"] == kind


PI = """
const [file, cwd, command, approves] = JSON.parse(process.argv[1]);
const handlers = {};
(await import(file)).default({ on: (event, handler) => (handlers[event] = handler) });
const ui = { confirm: async () => approves };
const ctx = { cwd, hasUI: approves !== null, ui, sessionManager: { getSessionId: () => "s" } };
const verdict = await handlers.tool_call({ toolName: "bash", toolCallId: "c", input: { command } }, ctx);
console.log(JSON.stringify(verdict ?? {}));
"""


@pytest.fixture
def pi(project, home):
    def call(command, approves=None, change=lambda text: text):
        installer.install(HOSTS["pi"])
        (home / "pi.mjs").write_text(change((home / ".pi/agent/extensions/git-guard.js").read_text()))
        return json.loads(node(PI, str(home / "pi.mjs"), str(project.path), command, approves))

    return call


@pytest.mark.parametrize("approves", [True, False, None])
def test_pi_runs_an_ask_only_if_a_person_approves(pi, approves):
    assert pi("terraform destroy", approves).get("block", False) == (not approves)


def test_on_windows_a_plugin_needs_no_sh_and_still_refuses_if_python_fails(pi, project, monkeypatch):
    def without_sh(text):
        return text.replace('"sh": "/bin/sh"', '"sh": "/no/sh"')

    def without_python(text):
        return without_sh(text).replace('"direct": ["', '"direct": ["/no')

    monkeypatch.setenv("OS", "Windows_NT")
    assert pi("rm NOTES.md", change=without_sh) == {} and len(project.log()) == 1
    assert "BLOCK_FORCE_PUSH" in pi("git push --force origin main", change=without_sh)["reason"]
    assert pi("rm NOTES.md", change=without_python)["block"]
