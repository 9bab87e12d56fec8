#!/bin/sh
# Builds `git` in the current folder, with the code that git has only on macOS: core.precomposeUnicode and core.protectHFS.
# It takes the place of Debian's, and uses that one's scripts and templates.
set -eu
rigs=$(dirname "$0")
"$rigs/git-source.sh"
sed -i "/^static const char \*repo_encoding/r $rigs/precompose.h" source/compat/precompose_utf8.c
cat >source/config.mak <<-'END'
	CFLAGS = -O0 -w
	prefix = /usr
	gitexecdir = lib/git-core
	COMPAT_OBJS += compat/precompose_utf8.o
	BASIC_CFLAGS += -DPRECOMPOSE_UNICODE -DPROTECT_HFS_DEFAULT=1
	EXTLIBS += -lutf8proc
END
make -C source -j"$(nproc)" NO_OPENSSL=1 NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 git
mv source/git .
rm -r source
