"""Pi, which calls the hook through `hooks/pi.js`."""

from .host import AROUND_A_TOOL, TURNS, Host


class Pi(Host):
    name, title = "pi", "Pi"
    shells, writers = {"bash": "bash", "powershell": "powershell"}, ("write", "edit")
    events = {**AROUND_A_TOOL, **TURNS}
    asks = posix_everywhere = True
    folder, variable, user_file = ".pi/agent", "PI_CODING_AGENT_DIR", "extensions/git-guard.js"
    project_files, project_skills = (".pi/extensions/git-guard.js",), ".pi/skills"
    format, matching = "plugin", "search"
    restart = "restart {}, or type /reload in the sessions that are already open"
    skipping_flags = {"--no-extensions": ""}
    project_steps = ("trust this folder when Pi asks",)
    headless = ("-p",)


HOST = Pi()
