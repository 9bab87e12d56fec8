#!/bin/sh
# Builds `volume` in the current folder.
set -eu
# shellcheck disable=SC2046 # several options
gcc -O2 -Wall -o volume "$(dirname "$0")/volume.c" $(pkg-config --cflags --libs fuse3 libutf8proc)
