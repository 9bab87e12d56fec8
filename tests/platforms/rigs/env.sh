#!/bin/sh
# Stands in for an `env` that has no -0, as on older releases of macOS.
if [ "${1-}" = -0 ]; then
	echo "env: illegal option -- 0" >&2
	exit 1
fi
exec /usr/bin/env "$@"
