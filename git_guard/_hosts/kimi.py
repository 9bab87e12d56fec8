"""Kimi Code."""

from collections.abc import Iterator

from .host import Finding, Host, Site, items, obstacle


class Kimi(Host):
    name, title = "kimi", "Kimi Code"
    writers = ("Write", "Edit")
    directory = ("cwd",)
    reaches_model = ("prompt",)
    awaits_after, still_running = False, r"\nstatus: running\n"
    folder, variable, user_file = ".kimi-code", "KIMI_CODE_HOME", "config.toml"
    format, matching = "toml", "search"
    headless = ("-p",)

    def obstacles(self, site: Site) -> Iterator[Finding]:
        keys = {key for path in site.hooked for table in items(site.load(path), "hooks") for key in table}
        if unknown := sorted(keys - {"event", "matcher", "command", "timeout"}):
            yield obstacle(f"Kimi Code rejects its hooks over an unknown key: {', '.join(unknown)}", "remove it")


HOST = Kimi()
