#!/bin/sh
# Installs Python for Windows in ./python, with Windows wheels of the requirements.
# Its version is that of PYTHON, which can therefore compile its modules.
#
#     build-windows-python.sh PYTHON REQUIREMENT...
set -eu
python=$1
shift
version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
# MSYS's bash does not work under wine. It is there so that `git guard install` finds an sh, as it does beside Git for Windows.
CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --root-prefix "$PWD/mamba" --prefix "$PWD/python" \
	--platform win-64 -c conda-forge "python=$version" m2-bash
rm -rf mamba python/lib python/bin # `lib` would hide `Lib`
packages=python/Lib/site-packages
"$python" -m pip install --quiet --target $packages --platform win_amd64 --only-binary=:all: "$@"
"$python" -m compileall -qq python/Lib || true # some are samples of bad syntax
mkdir -p $packages/git_guard $packages/hooks python/Scripts # the checkout's are mounted there

# The program that pip would make on Windows: a launcher, the interpreter's path, and a zipped script.
printf '%s\n' 'import sys' 'from git_guard.__main__ import main' 'sys.exit(main())' >__main__.py
"$python" -m zipfile -c script.zip __main__.py
launcher=$("$python" -c 'import pip._vendor.distlib as distlib; print(distlib.__path__[0])')/t64.exe
printf '%s\n' '#!C:\python\python.exe' | cat "$launcher" - script.zip >python/Scripts/git-guard.exe
rm __main__.py script.zip
