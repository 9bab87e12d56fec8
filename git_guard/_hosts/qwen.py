"""Qwen Code."""

from collections.abc import Iterator

from .host import NATIVE, Fields, Finding, Host, JsonHooks, Site


class Qwen(Host):
    name, title = "qwen", "Qwen Code"
    shells = {"run_shell_command": NATIVE, "monitor": NATIVE}
    writers, directory, watchers = ("write_file", "edit", "notebook_edit"), ("directory",), ("monitor",)
    reaches_model = ("prompt", "after")
    asks = expands_variables = shows_at_stop = True
    folder, variable, user_file = ".qwen", "QWEN_HOME", "settings.json"
    project_files = (".qwen/settings.json",)
    # Every version takes 1000 or more for milliseconds. Newer ones take less for seconds.
    format, matching = JsonHooks(ticks=1000, default_timeout=60, seconds_below=1000), "search"
    skipping_flags = {"--bare": "QWEN_CODE_SIMPLE", "--safe-mode": "QWEN_CODE_SAFE_MODE"}
    project_steps = ("trust this folder if Qwen Code asks",)
    headless = ("--approval-mode", "auto-edit", "--allowed-tools", "run_shell_command(touch)", "-p")

    def translate(self, payload: Fields) -> tuple[Host, Fields]:
        """It reports an empty prompt whenever it hands a tool's result to the model."""
        is_result = payload.get("prompt") == "" and "submitted_prompt" not in payload
        return self, {**payload, "source": "system"} if is_result else payload

    def obstacles(self, site: Site) -> Iterator[Finding]:
        return site.off_by_setting([*self.files(None), *self.files(site.workspace)], "disableAllHooks", True)


HOST = Qwen()
