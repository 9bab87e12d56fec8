#!/bin/sh
# Builds a native `git.exe` with MinGW in the current folder, and puts the libraries that it needs beside it.
set -eu
rigs=$(dirname "$0") target=x86_64-w64-mingw32
"$rigs/git-source.sh"
# MinGW's headers are in lower case, which matters here.
sed -i -E 's/<(Psapi|tlHelp32|NTSecAPI)\.h>/\L&/' source/wrapper.c source/compat/win32/trace2_win32_process_info.c
cat >source/config.mak <<-END
	CC = $target-gcc
	AR = $target-ar
	RC = $target-windres -O coff
	CFLAGS = -O0 -w
	USE_LIBPCRE =
	USE_GETTEXT_SCHEME =
END
make -C source -f "$rigs/windows-git.mak" -j"$(nproc)" NO_OPENSSL=1 NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_ICONV=1 \
	uname_S=MINGW uname_M=x86_64 uname_R=3.0 uname_O=Msys MSYSTEM=MINGW64 git.exe
cp source/git.exe "/usr/$target/lib/zlib1.dll" "$("$target-gcc" -print-file-name=libssp-0.dll)" .
rm -r source
