#!/bin/sh
# Mounts FOLDER/folding and FOLDER/sensitive, in memory, and runs a command.
# It is meant for mount and pid namespaces of its own, which take the volumes with them when they end.
#
#     with-volumes.sh VOLUME FOLDER COMMAND...
set -eu
volume=$1 folder=$2
shift 2
mount -t tmpfs tmpfs "$folder"
for kind in folding sensitive; do
	mkdir "$folder/$kind" "$folder/$kind.backing"
	"$volume" "$kind" "$folder/$kind.backing" "$folder/$kind"
done
exec "$@"
