#!/bin/sh
# Makes a new Windows 10 in $WINEPREFIX, and runs a Windows program in it.
set -eu
{
	wine wineboot --init
	wine winecfg -v win10
	wineserver --wait
} >/tmp/boot.log 2>&1 || { cat /tmp/boot.log && exit 1; }
rm "$WINEPREFIX/dosdevices/z:" # Linux's root, through which a path such as /tmp would mean something
# Python for Windows does not start unless its streams are pipes or a console.
{
	true | wine "$@" 2>&1 && status=0 || status=$?
	echo "$status" >/tmp/status
} | cat
exit "$(cat /tmp/status)"
