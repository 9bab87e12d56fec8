"""The files in which package managers pin versions."""

# Each with the command that brings the installed packages in line with it, unless the next build does that.
_COMMANDS = {
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), "npm ci"),
    "yarn.lock": "yarn install",
    "pnpm-lock.yaml": "pnpm install",
    **dict.fromkeys(("bun.lock", "bun.lockb"), "bun install"),
    "deno.lock": "deno install",
    "uv.lock": "uv sync",
    "poetry.lock": "poetry sync",
    "pdm.lock": "pdm sync",
    "Pipfile.lock": "pipenv sync",
    "pixi.lock": "pixi install",
    "conda-lock.yml": "conda-lock install",
    "Gemfile.lock": "bundle install",
    "composer.lock": "composer install",
    "Cargo.lock": "cargo build",
    "go.sum": "go mod download",
    "mix.lock": "mix deps.get",
    "Podfile.lock": "pod install",
    "Package.resolved": "swift package resolve",
    "pubspec.lock": "dart pub get",
    "packages.lock.json": "dotnet restore",
    "renv.lock": "Rscript -e 'renv::restore()'",
    ".terraform.lock.hcl": "terraform init",
    **dict.fromkeys(("gradle.lockfile", "flake.lock", "MODULE.bazel.lock", "go.work.sum", "stack.yaml.lock"), ""),
}


def is_lockfile(path: str) -> bool:
    return path.rpartition("/")[2] in _COMMANDS


def command_for(path: str) -> str:
    return _COMMANDS.get(path.rpartition("/")[2], "")
