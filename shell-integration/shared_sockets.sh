#!/bin/sh
# Stands in front of ss, lsof and fuser in a hooked shell, and runs the real one with sbx_sockets.so.
name=${0##*/}
set -f
IFS=:
for folder in $PATH; do
  case $folder in */sbx/wrappers/*) continue ;; esac
  if [ -f "$folder/$name" ] && [ -x "$folder/$name" ]; then
    LD_PRELOAD=${0%/wrappers/*}/sbx_sockets.so exec "$folder/$name" "$@"
  fi
done
echo "$name: not found" >&2
exit 127
