"""A real host, run with a scratch HOME and a dummy key where loopback is the only network."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from real_hosts import model, pinned
from real_hosts.recipes import RECIPES

LIMIT = 150


class Session(NamedTuple):
    status: int
    output: str  # what the user saw
    heard: str  # the conversation, as the model was sent it
    requests: list


class Stage:
    def __init__(self, name, scratch, home, workspace):
        self.recipe = RECIPES[name]
        pin = self.recipe.program or name
        self.name = pin.removesuffix("2")
        self.hooked = self.recipe.borrows or self.name  # the host that the hook is installed for
        self.scratch, self.home, self.workspace = scratch, home, workspace
        self.data = home / """it's "my" $HOME é"""  # the bridge's path must survive each host's quoting
        self.bin = scratch / "bin"
        self.bin.mkdir()
        for program, pinned_as in (("node", "node"), (self.name, pin)):
            (self.bin / program).symlink_to(pinned.program(pinned_as))
        for path, text in (self.recipe.files or {}).items():
            (home / path).parent.mkdir(parents=True, exist_ok=True)
            (home / path).write_text(text)
        if self.recipe.plugin:
            config = home / ".config/opencode/opencode.json"
            plugin = pinned.program(self.recipe.plugin).as_uri()
            config.write_text(json.dumps({**json.loads(config.read_text()), "plugin": [plugin]}))
            (scratch / "omo").mkdir()
            (workspace / ".omo").symlink_to(scratch / "omo")  # it keeps its own state in the project
        folders = [self.bin, Path(sys.executable).parent, Path(shutil.which("git")).parent]
        self.environment = {
            "PATH": os.pathsep.join([*map(str, folders), "/usr/sbin:/usr/bin:/sbin:/bin"]),
            "HOME": str(home),
            "XDG_DATA_HOME": str(self.data),
            **dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR"), str(scratch / "temp")),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "DO_NOT_TRACK": "1",
            "METADATA_SERVER_DETECTION": "none",
            "AWS_EC2_METADATA_DISABLED": "true",
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), model.URL),
            "NO_PROXY": "127.0.0.1,localhost",
            **self.recipe.environment,
        }

    def shell(self, command, directory=None, **more):
        """A step that calls the shell tool. Commands must keep to relative paths: they may really run."""
        arguments = {self.recipe.command: command, **more}
        if self.name in ("claude", "opencode", "dsh", "copilot", "grok") and self.recipe.shell != "shell":
            arguments["description"] = "a step"
        if self.name == "droid":
            arguments |= {"summary": "a step", "riskLevel": "low", "riskLevelReason": "a test"}
        if directory:
            arguments[self.recipe.directory] = directory
        return self.call(self.recipe.shell, arguments)

    def write(self, name, text):
        return self.call(*self.recipe.write(str(self.workspace / name), text))

    def call(self, tool, arguments):
        return {"tool": tool, "arguments": arguments}

    def run(self, argv, *script, cwd=None):
        """Run any program in the namespace, while the model plays `script`."""
        job, transcript = self.scratch / "job.json", self.scratch / "transcript.json"
        job.write_text(json.dumps({"argv": argv, "script": script, "limit": LIMIT, "transcript": str(transcript)}))
        isolate = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
        done = subprocess.run(
            [*isolate, sys.executable, model.__file__, job],
            cwd=cwd or self.workspace,
            env={**self.environment, "PWD": str(cwd or self.workspace)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=LIMIT + 30,
        )
        print(done.stdout[-6000:])
        record = json.loads(transcript.read_text())
        assert record["played"] == len(script), "the host did not take every step"
        turns = [request.get(key) for request in record["requests"] for key in ("messages", "input", "contents")]
        return Session(done.returncode, done.stdout, json.dumps(turns), record["requests"])

    def play(self, *script, argv=None, cwd=None):
        """Give the host a prompt. It exits 0 after a refusal too, so only the files show what ran."""
        return self.run([self.name, *(argv or self.recipe.argv).split()], *script, cwd=cwd)

    def play_on(self, *script):
        """Give the newest session its next prompt."""
        return self.play(*script, argv=re.sub(r"(-p )?\bgo\b", rf"{self.recipe.again} \1more", self.recipe.argv))

    def guard(self, *arguments, script=()):
        return self.run(["git", "guard", *arguments], *script)

    def install(self, *options, python=sys.executable):
        assert self.run([str(python), "-m", "git_guard", "install", self.hooked, *options]).status == 0
        if self.name == "codex":
            self.review_codex_hooks()

    def trust_project(self):
        if self.name == "codex":
            with open(self.home / ".codex/config.toml", "a") as config:
                config.write(f'\n[projects."{self.workspace}"]\ntrust_level = "trusted"\n')
        if self.name == "pi":
            self.recipe = self.recipe._replace(argv=f"--approve {self.recipe.argv}")
        self.environment["GROK_FOLDER_TRUST"] = "0"
        self.environment["GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS"] = "true"

    def forget_git_guard(self):
        """Become a machine that has never had it."""
        shutil.rmtree(self.data / "git-guard")
        folders = self.environment["PATH"].split(os.pathsep)
        self.environment["PATH"] = os.pathsep.join(each for each in folders if not Path(each, "git-guard").exists())

    def review_codex_hooks(self):
        """Record what a person's review under /hooks records."""
        ask = "import json, sys; from git_guard._hosts.codex import listed_hooks as hooks; "
        ask += "print(json.dumps(hooks('codex', sys.argv[1])))"
        listed = json.loads(self.run([sys.executable, "-c", ask, str(self.workspace)]).output)
        with open(self.home / ".codex/config.toml", "a") as config:
            for hook in listed:
                config.write(f'\n[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"\n')
