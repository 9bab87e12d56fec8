"""Settings that switch a host's hooks off, or only seem to. `tests/real_hosts` tries them on the real hosts."""

import json
from typing import NamedTuple


class Case(NamedTuple):
    host: str
    files: dict  # below `~`, `/etc` or the project
    state: str  # as `status` gives it. The real host runs the hook unless that is "off".
    setting: str = ""  # which `status` names, with the first file


OFF, ON = '{"disableAllHooks": true}', '{"disableAllHooks": false}'
MANAGED_ONLY, PLUGINS_ONLY = '{"allowManagedHooksOnly": true}', '{"strictPluginOnlyCustomization": ["hooks"]}'
SAFE_MODE = '{"env": {"CLAUDE_CODE_SAFE_MODE": "1"}}'
USER, PROJECT, LOCAL = "~/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"
MANAGED, PIECE = "/etc/claude-code/managed-settings.json", "/etc/claude-code/managed-settings.d/10-team.json"

CODEX_OFF, CODEX_ON = "features.hooks = false\n", "features.hooks = true\n"
OLD_OFF, TRUSTED = "features.codex_hooks = false\n", 'projects."PROJECT".trust_level = "trusted"\n'
CODEX_USER, CODEX_PROJECT, REQUIRED = "~/.codex/config.toml", ".codex/config.toml", "/etc/codex/requirements.toml"

GEMINI_OFF, GEMINI_ON = '{"hooksConfig": {"enabled": false}}', '{"hooksConfig": {"enabled": true}}'
GEMINI_USER, GEMINI_PROJECT = "~/.gemini/settings.json", ".gemini/settings.json"

COPILOT_PROJECT, COPILOT_MANAGED = ".github/copilot/settings.json", "/etc/github-copilot/managed-settings.json"

CASES = [
    Case("claude", {}, "on"),
    Case("claude", {USER: OFF}, "off", "disableAllHooks"),
    Case("claude", {PROJECT: f"\ufeff{OFF}\r\n", USER: ON}, "off", "disableAllHooks"),
    Case("claude", {PROJECT: f"// mine\r\n{OFF}"}, "doubtful", "disableAllHooks"),
    Case("claude", {USER: OFF, PROJECT: ON}, "off", "disableAllHooks"),
    Case("claude", {USER: OFF, LOCAL: ON}, "on"),
    Case("claude", {USER: OFF, LOCAL: f"// mine\n{ON}"}, "off", "disableAllHooks"),
    Case("claude", {LOCAL: OFF, MANAGED: ON}, "on"),
    Case("claude", {PIECE: OFF, MANAGED: ON, LOCAL: ON}, "off", "disableAllHooks"),
    Case("claude", {MANAGED: MANAGED_ONLY}, "off", "allowManagedHooksOnly"),
    Case("claude", {USER: MANAGED_ONLY}, "on"),
    Case("claude", {MANAGED: PLUGINS_ONLY}, "off", "strictPluginOnlyCustomization"),
    Case("claude", {USER: SAFE_MODE}, "off", "CLAUDE_CODE_SAFE_MODE"),
    Case("claude", {LOCAL: SAFE_MODE}, "on"),
    Case("codex", {}, "on"),
    Case("codex", {CODEX_USER: CODEX_OFF}, "off", "features.hooks"),
    Case("codex", {CODEX_USER: OLD_OFF}, "off", "features.codex_hooks"),
    Case("codex", {CODEX_USER: OLD_OFF + CODEX_ON}, "on"),
    Case("codex", {CODEX_PROJECT: CODEX_OFF}, "doubtful", "features.hooks"),
    Case(
        "codex", {CODEX_PROJECT: "\ufeff[features]\r\nhooks = false\r\n", CODEX_USER: TRUSTED}, "off", "features.hooks"
    ),
    Case("codex", {CODEX_USER: CODEX_OFF + TRUSTED, CODEX_PROJECT: CODEX_ON}, "on"),
    Case("codex", {CODEX_USER: CODEX_OFF, CODEX_PROJECT: CODEX_ON}, "off", "features.hooks"),
    Case("codex", {"/etc/codex/config.toml": CODEX_OFF}, "off", "features.hooks"),
    Case("codex", {"/etc/codex/managed_config.toml": CODEX_OFF, CODEX_USER: CODEX_ON}, "off", "features.hooks"),
    Case("codex", {REQUIRED: OLD_OFF, CODEX_USER: CODEX_ON}, "off", "features.codex_hooks"),
    Case("codex", {REQUIRED: CODEX_ON, CODEX_USER: CODEX_OFF}, "on"),
    Case("codex", {REQUIRED: "allow_managed_hooks_only = true\n"}, "off", "allow_managed_hooks_only"),
    Case("gemini", {}, "on"),
    Case("gemini", {GEMINI_PROJECT: f"// mine\r\n{GEMINI_OFF}"}, "off", "hooksConfig.enabled"),
    Case("gemini", {GEMINI_USER: GEMINI_OFF, GEMINI_PROJECT: GEMINI_ON}, "on"),
    Case("gemini", {"/etc/gemini-cli/system-defaults.json": GEMINI_OFF}, "off", "hooksConfig.enabled"),
    Case("gemini", {"/etc/gemini-cli/settings.json": GEMINI_OFF, GEMINI_USER: GEMINI_ON}, "off", "hooksConfig.enabled"),
    Case("gemini", {GEMINI_USER: '{"hooksConfig": {"disabled": ["git-guard"]}}'}, "off", "hooksConfig.disabled"),
    Case("copilot", {}, "on"),
    Case("copilot", {"~/.copilot/settings.json": OFF}, "doubtful", "disableAllHooks"),
    Case("copilot", {"~/.copilot/hooks/git-guard.json": OFF}, "off", "disableAllHooks"),
    Case("copilot", {COPILOT_PROJECT: OFF, LOCAL: ON}, "off", "disableAllHooks"),
    Case("copilot", {COPILOT_PROJECT: OFF, ".github/copilot/settings.local.json": ON}, "on"),
    Case("copilot", {COPILOT_PROJECT: f"\ufeff{OFF}"}, "doubtful", "disableAllHooks"),
    Case("copilot", {PROJECT: OFF}, "off", "disableAllHooks"),
    Case("copilot", {COPILOT_MANAGED: MANAGED_ONLY}, "off", "allowManagedHooksOnly"),
    Case("copilot", {COPILOT_MANAGED: PLUGINS_ONLY}, "off", "strictPluginOnlyCustomization"),
]


def write(case, home, project, root):
    """Add the case's settings to what is there. `/etc` is taken to be in `root`."""
    for name, text in case.files.items():
        path = {"~": home / name[2:], "/": root / name[1:]}.get(name[0], project / name)
        text = text.replace("PROJECT", str(project))
        if path.exists() and path.suffix == ".json":
            text = json.dumps(json.loads(path.read_text()) | json.loads(text))
        elif path.exists():
            text += path.read_text()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
