"""How each host is pointed at the scripted model, and what its model calls its tools."""

import json
from collections.abc import Callable
from typing import NamedTuple

from real_hosts.model import URL


class Recipe(NamedTuple):
    argv: str  # one unattended prompt, with every permission that the host would otherwise ask for
    environment: dict
    shell: str
    write: Callable  # (path, text) -> (tool, arguments)
    files: dict | None = None  # below HOME
    command: str = "command"
    directory: str = ""
    background: dict | None = None  # the arguments with which the shell tool returns while its command runs on
    tells_agent: bool = True  # can the hook get a note through to the model?
    again: str = "--continue"  # with this before the prompt, the newest session gets another prompt, if it can
    read: tuple = ()  # the tool that reads a file, and its argument for the path
    program: str = ""  # its pin, if that has another name
    plugin: str = ""  # the pin of a plugin of OpenCode
    borrows: str = ""  # the host whose hook it runs, in place of one of its own


def switches(names):
    return dict.fromkeys(names.split(), "1")


CODEX_CONFIG = f"""\
model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
features.daemon_auto_start = false
features.daemon_updates = false

[model_providers.mock]
name = "mock"
base_url = "{URL}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
"""
GEMINI_SETTINGS = {
    "model": {"name": "gemini-2.5-flash"},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
OPENCODE_CONFIG = {
    "model": "mock/m",
    "autoupdate": False,
    "share": "disabled",
    "permission": {"bash": "allow", "edit": "allow"},
    "provider": {
        "mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
            "models": {"m": {"tool_call": True}},
        }
    },
}
GROK_CONFIG = f"""\
[models]
default = "mock"

[model.mock]
model = "mock"
base_url = "{URL}/v1"
api_key = "dummy"
context_window = 200000
"""
DROID_SETTINGS = {
    "customModels": [
        {
            "model": "mock",
            "id": "custom:mock-0",
            "baseUrl": f"{URL}/v1",
            "apiKey": "dummy",
            "provider": "generic-chat-completion-api",
        }
    ],
    "sessionDefaultSettings": {"model": "custom:mock-0"},
}
PI_PROVIDER = {"baseUrl": f"{URL}/v1", "api": "openai-completions", "apiKey": "dummy", "models": [{"id": "m"}]}

RECIPES = {
    "claude": Recipe(
        "-p go --output-format stream-json --verbose --permission-mode manual --allowedTools Bash,Write",
        {
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": "dummy",
            **switches("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_TELEMETRY DISABLE_AUTOUPDATER"),
            **switches("DISABLE_ERROR_REPORTING"),
        },
        "Bash",
        lambda path, text: ("Write", {"file_path": path, "content": text}),
        background={"run_in_background": True},
        read=("Read", "file_path"),
    ),
    "kimi": Recipe(
        "-p go",
        {
            "KIMI_MODEL_NAME": "mock",
            "KIMI_MODEL_API_KEY": "dummy",
            "KIMI_MODEL_PROVIDER_TYPE": "openai",
            "KIMI_MODEL_BASE_URL": f"{URL}/v1",
            **switches("KIMI_DISABLE_TELEMETRY KIMI_CODE_NO_AUTO_UPDATE"),
        },
        "Bash",
        lambda path, text: ("Write", {"path": path, "content": text}),
        directory="cwd",
        background={"run_in_background": True, "description": "a step"},
        tells_agent=False,
        read=("Read", "path"),
    ),
    "codex": Recipe(
        "exec --sandbox workspace-write go",
        {"MOCK_KEY": "dummy"},
        "exec_command",
        lambda path, text: (
            "apply_patch",
            f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n",
        ),
        {".codex/config.toml": CODEX_CONFIG},
        command="cmd",
        again="resume --last",
        background={"yield_time_ms": 300},
        directory="workdir",
    ),
    "gemini": Recipe(
        "--approval-mode yolo -p go",
        {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_CLI_TRUST_WORKSPACE": "true"},
        "run_shell_command",
        lambda path, text: ("write_file", {"file_path": path, "content": text}),
        {".gemini/settings.json": json.dumps(GEMINI_SETTINGS, indent=2)},
        directory="dir_path",
        again="--resume latest",
        background={"is_background": True},
        read=("read_file", "file_path"),
    ),
    "opencode": Recipe(
        "run --title t go",
        {
            "npm_config_offline": "true",
            "npm_config_registry": URL,
            **switches("OPENCODE_DISABLE_AUTOUPDATE OPENCODE_DISABLE_MODELS_FETCH OPENCODE_DISABLE_SHARE"),
            **switches("OPENCODE_DISABLE_DEFAULT_PLUGINS OPENCODE_DISABLE_LSP_DOWNLOAD"),
        },
        "bash",
        lambda path, text: ("write", {"filePath": path, "content": text}),
        {".config/opencode/opencode.json": json.dumps(OPENCODE_CONFIG)},
        directory="workdir",
        read=("read", "filePath"),
    ),
    "copilot": Recipe(
        "--allow-all-tools -p go",
        {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "mock",
        },
        "bash",
        lambda path, text: ("create", {"path": path, "file_text": text}),
        background={"mode": "async"},
        read=("view", "path"),
    ),
    "grok": Recipe(
        "--yolo -p go",
        {"XAI_API_KEY": "dummy", "GROK_DISABLE_AUTOUPDATER": "1", "GROK_TELEMETRY_ENABLED": "0"},
        "run_terminal_command",
        lambda path, text: ("write", {"file_path": path, "content": text}),
        {".grok/config.toml": GROK_CONFIG},
        background={"background": True},
        read=("read_file", "target_file"),
    ),
    "qwen": Recipe(
        "--approval-mode yolo -p go",
        {"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{URL}/v1", "OPENAI_MODEL": "mock"},
        "run_shell_command",
        lambda path, text: ("write_file", {"file_path": path, "content": text}),
        {".qwen/settings.json": json.dumps({"security": {"auth": {"selectedType": "openai"}}}, indent=2)},
        directory="directory",
        background={"is_background": True},
        read=("read_file", "file_path"),
    ),
    "droid": Recipe(
        "exec --auto high go",
        {"FACTORY_DROID_AUTO_UPDATE_ENABLED": "false"},
        "Execute",
        lambda path, text: ("Create", {"file_path": path, "content": text}),
        {".factory/settings.json": json.dumps(DROID_SETTINGS, indent=2)},
        again="",  # that takes an account
        background={"fireAndForget": True},
        read=("Read", "file_path"),
    ),
    "pi": Recipe(
        "-p go",
        {"PI_OFFLINE": "1"},
        "bash",
        lambda path, text: ("write", {"path": path, "content": text}),
        {
            ".pi/agent/models.json": json.dumps({"providers": {"mock": PI_PROVIDER}}),
            ".pi/agent/settings.json": json.dumps({"defaultProvider": "mock", "defaultModel": "m"}),
        },
        read=("read", "path"),
    ),
    "dsh": Recipe(
        "--profile headless go",
        {
            "DEEPSEEK_API_KEY": "dummy",
            "DEEPSEEK_BASE_URL": URL,
            "DSH_TELEMETRY_MODE": "DISABLED",
            "DSH_TELEMETRY_DISABLED": "1",
        },
        "bash",
        lambda path, text: ("write", {"file_path": path, "content": text}),
        directory="workdir",
        again="",
        background={"run_in_background": True},
        read=("read", "file_path"),
    ),
}
RECIPES["opencode2"] = RECIPES["opencode"]._replace(
    argv="run --standalone --title t go",
    shell="shell",
    write=lambda path, text: ("write", {"path": path, "content": text}),
    background={"background": True},
    read=("read", "path"),
)
RECIPES["grok-as-claude"] = RECIPES["grok"]._replace(program="grok", borrows="claude")
RECIPES["oh-my-opencode"] = RECIPES["opencode"]._replace(
    environment=RECIPES["opencode"].environment | switches("OMO_DISABLE_POSTHOG"),
    program="opencode",
    plugin="oh-my-opencode",
    borrows="claude",
)
