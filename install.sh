#!/bin/sh
# Installs git-guard for the current user, in an environment of its own.
set -eu

usage() {
	cat <<'END'
usage: ./install.sh [--mcp] [HOST...]
       ./install.sh --uninstall [--purge]

    HOST           also set up this agent's hooks; docs/hosts.md and
                   `git guard install -h` name the hosts
    --mcp          include the MCP server
    --uninstall    remove the hooks, in projects too, the schedule and the program;
                   saved work stays
    --purge        uninstall, and remove all saved work, after saying how much that is
END
}

fail() {
	printf 'error: %s\n' "$1" >&2
	[ $# -lt 2 ] || printf 'hint: %s\n' "$2" >&2
	exit 1
}

hosts='' extras='' uninstall=''
for argument; do
	case $argument in
	--mcp) extras='[mcp]' ;;
	--uninstall) uninstall=${uninstall:---all} ;;
	--purge) uninstall=--purge ;;
	-h | --help) usage && exit 0 ;;
	'' | -* | *[!A-Za-z0-9-]*) printf "error: unknown argument '%s'\n" "$argument" >&2 && usage >&2 && exit 129 ;;
	*) hosts="$hosts $argument" ;;
	esac
done
if [ -n "$uninstall" ] && [ -n "$hosts" ]; then
	echo "error: --uninstall and --purge remove every host's hooks, so they take no host" >&2
	echo "hint: \`git guard uninstall$hosts\` removes only those" >&2
	exit 129
fi

checkout=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

# There may be no Python yet, so the hosts' names and titles are read from their files.
for host in $hosts; do
	spelling=$(echo "$host" | tr - ' ')
	grep -Eqi "^ +name, title[a-z_, ]* = (\"[a-z]+\", )?\"$spelling\"" "$checkout"/git_guard/_hosts/*.py && continue
	case $host in
	pre-push) continue ;;
	uninstall | purge | help | mcp) fail "unknown host '$host'" "did you mean \`$0 --$host\`?" ;;
	esac
	names=$(sed -n '/^NAMES = (/,/^)/p' "$checkout/git_guard/_hosts/__init__.py" | grep '"' | tr -d '" \r\n' | sed 's/,$//; s/,/, /g')
	fail "unknown host '$host'" "the hosts are $names"
done

case ${XDG_DATA_HOME-} in /*) data=$XDG_DATA_HOME ;; *) data=$HOME/.local/share ;; esac
environment=$data/git-guard/venv
scripts=bin exe=''
case $(uname -s) in MINGW* | MSYS* | CYGWIN*) scripts=Scripts exe=.exe ;; esac
guard=$environment/$scripts/git-guard$exe
bin=$HOME/.local/bin
# man looks in share/man beside each bin folder on PATH.
man=$HOME/.local/share/man
completions=$data/bash-completion/completions

is_recent() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

# Installs the checkout into the environment $1, which is made if need be.
build() {
	its_python=$1/$scripts/python$exe
	if command -v uv >/dev/null 2>&1; then
		is_recent "$its_python" || uv venv --quiet --clear --python '>=3.11' "$1"
		(cd "$checkout" && uv pip install --quiet --compile-bytecode --python "$its_python" \
			--reinstall-package git-guard ".$extras")
		return
	fi
	if ! "$its_python" -m pip --version >/dev/null 2>&1; then
		for python in python3 python3.14 python3.13 python3.12 python3.11 python py ''; do
			[ -n "$python" ] || fail "Python 3.11 or later was not found" "install it, or install uv"
			is_recent "$python" && break
		done
		"$python" -m venv --clear "$1" ||
			fail "$python could not make an environment" "on Debian and Ubuntu, install python3-venv"
	fi
	(cd "$checkout" && "$its_python" -m pip install --quiet --disable-pip-version-check ".$extras")
}

from_checkout() { PYTHONPATH=$checkout "$environment/$scripts/python$exe" -B -P -m git_guard "$@"; }
can_leave() { "$1" uninstall -h 2>/dev/null | grep -q -e --purge; }

# Runs `git guard uninstall $1`. What is installed may be an earlier release, broken, or gone already.
leave() {
	if can_leave "$guard"; then
		"$guard" uninstall "$1"
	elif can_leave from_checkout; then
		from_checkout uninstall "$1"
	else
		echo "Setting up a temporary git-guard to do this"
		temporary=$(mktemp -d)
		trap 'rm -rf "$temporary"' EXIT
		build "$temporary/venv"
		"$temporary/venv/$scripts/git-guard$exe" uninstall "$1"
	fi
}

if [ -n "$uninstall" ]; then
	[ -d "$environment" ] || [ "$uninstall" = --purge ] ||
		fail "git-guard is not installed in $environment" "if pipx or uv installed it, run: git guard uninstall --all"
	leave "$uninstall"
	# Without our environment, a git-guard in $bin is another installer's.
	if [ -d "$environment" ]; then
		rm -f "$bin/git-guard$exe" "$man/man1/git-guard.1" "$completions/git-guard"
		rm -rf "$environment"
		rmdir "$data/git-guard" 2>/dev/null || true
		echo "git-guard is removed."
	fi
	[ "$uninstall" = --purge ] || echo "\`$0 --purge\` removes saved work too."
	exit 0
fi

version=$(git version 2>/dev/null) || fail "git is not installed" "git-guard needs git 2.39 or later"
case $version in
'git version '[01].* | 'git version 2.'[0-9].* | 'git version 2.'[12][0-9].* | 'git version 2.3'[0-8].*)
	fail "$version is too old" "git-guard needs git 2.39 or later"
	;;
esac

echo "Installing git-guard into $environment"
build "$environment"

mkdir -p "$bin" "$man/man1" "$completions"
ln -sf "$guard" "$bin/git-guard$exe"
ln -sf "$environment/share/man/man1/git-guard.1" "$man/man1/git-guard.1"
"$guard" completion bash >"$completions/git-guard"
# Hooks that are already set up run this copy of the bridge.
# It is replaced in one step, because a hook that finds it empty refuses the call.
bridge=$data/git-guard/bridge.sh
if [ -e "$bridge" ]; then
	cp "$checkout/hooks/bridge.sh" "$bridge.new"
	mv -f "$bridge.new" "$bridge"
fi

echo
"$guard" demo
echo
# shellcheck disable=SC2086 # the list is meant to be split
[ -z "$hosts" ] || "$guard" install $hosts
[ -n "$hosts" ] || echo "Next, guard an agent: git guard install claude    (or plain \`git guard install\` to choose)"

case ":$PATH:" in
*":$bin:"* | *":$bin/:"*)
	man -w git-guard >/dev/null 2>&1 || echo "For \`git guard --help\`, install man, or add $man to MANPATH."
	;;
*)
	echo "Git will not find git-guard until $bin is on PATH. Add this to your shell's profile:"
	# shellcheck disable=SC2016 # it is for the profile to expand
	echo '    export PATH="$HOME/.local/bin:$PATH"'
	;;
esac
