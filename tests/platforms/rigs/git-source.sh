#!/bin/sh
# Unpacks the source of Debian's git into ./source. The machine's own lists of packages are left alone.
set -eu
mkdir -p apt/lists/partial apt/parts source
cd apt
sed 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >parts/debian.sources
set -- -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD/parts" \
	-o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD"
apt-get "$@" update
apt-get "$@" source --download-only git
cd ..
tar -xf apt/git_*.orig.tar.xz -C source --strip-components=1
rm -r apt
