"""Two turns of work under a release that has a timeline. Each test has a project of its own with the same story."""

from upgrade import agents

from support import without_times

NAMES = ("read", "undo", "turn", "redo", "rewind", "continue", "collect", "bundle")


class Story:
    def __init__(self, machine, name):
        self.project = project = machine.project(f"steps-{name}")
        self.states = {}

        self._note("start")
        agents.prompt(project, "extend the script")
        agents.act(project, "echo 'one more line' >>run.sh && chmod 700 run.sh")
        project.guard("save", "good", check=True)
        self._note("good")
        project.write("mine.txt")
        self._note("second turn")
        agents.prompt(project, "tidy up")
        agents.act(project, "mv NOTES.md docs/notes.md && ln -s docs/notes.md notes")
        agents.act(project, "git switch -qc tidy && git add docs && git commit -qm tidy")
        agents.act(project, "rm -r drafts")
        self._note("regretted")
        project.guard("undo", "--last", check=True)
        self._note("end")

        steps = [step["id"] for step in project.steps()]
        self.ids = dict(zip(("undo", "delete", "commit", "move", "outside", "edit"), steps, strict=True))
        project.guard("pin", self.ids["commit"], check=True)
        self.listed = project.steps()
        if name in ("read", "bundle"):
            self.patches = {step: project.guard("diff", step, check=True).stdout for step in steps}
        if name == "bundle":
            self.bundle = machine.home / "steps.bundle"
            project.guard("export", "--private", self.bundle, check=True)

    def _note(self, moment):
        self.states[moment] = without_times(self.project.state())


def tell(machine):
    return {name: Story(machine, name) for name in NAMES}
