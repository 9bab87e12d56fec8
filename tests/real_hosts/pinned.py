"""The hosts under test: their versions, and their installation from npm into `.tools/`."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / ".tools" / "hosts"
# Tests redirect HOME, and npm needs the real one to find its registry.
NPM_ENVIRONMENT = dict(os.environ)
MACHINE = "linux-" + {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())

# npm's own resolution of DSH's peer dependencies does not finish, and the newest cordis cannot start it.
DSH_PEERS = (
    "anonymous-user-id atomic-write bash-local code-runtime compaction fs invariants output-retention "
    "sandbox scope session-telemetry session-title-llm shell spill subagent-in-process-driver timeout "
    "workflow"
)
DSH_CORDIS = "@4.0.1 -plugin-hmr@1.0.16 -plugin-loader@1.0.2 -plugin-include@1.0.6 -plugin-timer@1.1.3"
UNPACK = """
const path = process.argv[1];
fs.writeFileSync(path + process.pid, zlib.brotliDecompressSync(fs.readFileSync(path + ".br")), { mode: 0o755 });
fs.renameSync(path + process.pid, path);
"""

# name: (the program inside node_modules, the packages)
PINS = {
    "node": (f"node-{MACHINE}/bin/node", [f"node-{MACHINE}@24.16.0"]),
    "claude": (f"@anthropic-ai/claude-code-{MACHINE}/claude", ["@anthropic-ai/claude-code@2.1.358"]),
    "kimi": (".bin/kimi", ["@moonshot-ai/kimi-code@2.1.0"]),
    "codex": (".bin/codex", ["@openai/codex@0.177.3"]),
    "gemini": (".bin/gemini", ["@google/gemini-cli@0.72.0"]),
    "opencode": (f"opencode-{MACHINE}/bin/opencode", ["opencode-ai@1.19.5"]),
    "opencode2": (f"@opencode/cli-{MACHINE}/bin/opencode", [f"@opencode/cli-{MACHINE}@2.2.5"]),
    "copilot": (f"@github/copilot-{MACHINE}/copilot", ["@github/copilot@1.0.102"]),
    "grok": (f"@xai-official/grok-{MACHINE}/bin/grok", [f"@xai-official/grok-{MACHINE}@1.0.41"]),
    "qwen": (".bin/qwen", ["@qwen-code/qwen-code@0.24.4"]),
    "droid": (f"@factory/cli-{MACHINE}/bin/droid", ["droid@0.215.0"]),
    "pi": (".bin/pi", ["@earendil-works/pi-coding-agent@1.11.0"]),
    "oh-my-opencode": ("oh-my-opencode/dist/index.js", ["oh-my-opencode@4.19.4"]),
    "dsh": (
        ".bin/dsh",
        [
            "@deepseek-ai/dsh@0.1.0-rc.8",
            "@deepseek-ai/cordis-plugin-group@1.0.1",
            *(f"@deepseek-ai/dsh-{name}@0.1.0-rc.8" for name in DSH_PEERS.split()),
            *(f"@deepseek-ai/cordis{name}" for name in DSH_CORDIS.split()),
        ],
    ),
}


def program(name):
    """The path of a pinned program, installed on first use."""
    inside, packages = PINS[name]
    folder = TOOLS / packages[0].rpartition("/")[2].replace("@", "-")
    receipt = folder / "installed.txt"
    if not receipt.exists() or receipt.read_text().split() != packages:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        options = ["--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund"]
        done = subprocess.run(
            ["npm", "install", "--prefix", folder, *options, *packages],
            env=NPM_ENVIRONMENT,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        receipt.write_text("\n".join(packages))
    path = folder / "node_modules" / inside
    if not path.exists():  # Grok Build comes packed, and its own script, which would unpack it, is not run
        subprocess.run(["node", "-e", UNPACK, path], env=NPM_ENVIRONMENT, check=True)
    return path
