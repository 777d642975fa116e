#!/bin/sh
# Runs pnpm inside a sandbox, where its store is another than outside.
#
# pnpm records the path of the store in node_modules/.modules.yaml, and refuses or purges a node_modules that names
# another. So the record names the sandbox's store while pnpm installs, and the user's at all other times.
set -u

real_pnpm() (
  set -f
  IFS=:
  for folder in $PATH; do
    case $folder in */sbx/wrappers/pnpm) continue ;; esac
    [ -f "$folder/pnpm" ] && [ -x "$folder/pnpm" ] && printf '%s\n' "$folder/pnpm" && return
  done
)

# Sets `start`, the folder in which pnpm is to work, and `command`.
read_arguments() {
  start=. command='' previous=
  for word; do
    case $previous in
      -C | --dir | --prefix) start=$word ;;
      -F | --filter | --filter-prod | --reporter | --loglevel) ;;
      *)
        case $word in
          --dir=* | --prefix=*) start=${word#*=} ;;
          -* | recursive) ;;
          *) command=${command:-$word} ;;
        esac
        ;;
    esac
    previous=$word
  done
}

nearest_record() (
  folder=$(CDPATH='' cd -P -- "$start" 2>/dev/null && pwd) || return
  until [ -f "$folder/node_modules/.modules.yaml" ]; do
    [ -n "$folder" ] || return
    folder=${folder%/*}
  done
  printf '%s\n' "$folder/node_modules/.modules.yaml"
)

# The record is YAML, or in later versions JSON. The store's path ends in the version of its layout, as in /v10.
recorded_store() {
  sed -En "/^ *\"?storeDir\"?: /{ s/^[^:]*: //; s/,\$//; s/^[\"'](.*)[\"']\$/\\1/; s|/v[0-9]+\$||; s/\\\\(.)/\\1/g; p; }" "$1"
}

# change_store RECORD PATH. The file keeps its time, by which make and pnpm tell whether to install again.
change_store() {
  quoted=$(printf '%s\n' "$2" | sed 's/[\\"]/\\&/g; s/[\\&|]/\\&/g')
  if sed -E "s|^( *\"?storeDir\"?: ).*(/v[0-9]+)[\"']?(,?)\$|\\1\"$quoted\\2\"\\3|" "$1" >"$1.$$"; then
    touch -r "$1" "$1.$$" && mv -f "$1.$$" "$1"
  fi
}

# Where pnpm would put the store outside, for a node_modules that has never been there.
users_store() {
  configured=$(CDPATH='' cd -- "$start" && "$pnpm" config get store-dir 2>/dev/null </dev/null)
  case $configured in
    '' | undefined) printf '%s\n' "$SBX_PNPM_HOME/store" ;;
    /*) printf '%s\n' "$configured" ;;
    \~/*) printf '%s\n' "$HOME/${configured#??}" ;;
    *) printf '%s\n' "${1%/node_modules/*}/$configured" ;;
  esac
}

# restore RECORD [PATH]
restore() {
  [ -f "$1" ] && [ "$(recorded_store "$1")" = "$inside" ] || return
  change_store "$1" "${2:-$(users_store "$1")}"
}

with_own_store() {
  inside=$PNPM_HOME/store outside=
  if [ -n "$record" ]; then
    outside=$(recorded_store "$record")
    # It is so already if an earlier pnpm was killed, or did not come this way.
    if [ "$outside" = "$inside" ]; then outside=; else change_store "$record" "$inside"; fi
  fi
  # The shell outlasts these, and pnpm does not.
  trap : HUP INT TERM
  npm_config_store_dir=$inside pnpm_config_store_dir=$inside "$pnpm" "$@"
  status=$?
  restore "$record" "$outside"
  restore "$(nearest_record)"
  return $status
}

# From version 11 on, pnpm installs what is missing before it runs a script.
may_install_first() {
  if [ -n "$record" ]; then ! grep -Eq 'storeDir.*/v(3|10)[^/0-9]*$' "$record"; else [ -f "$start/package.json" ]; fi
}

pnpm=$(real_pnpm) || { echo "pnpm: not found" >&2; exit 127; }
if [ -z "${SBX_PNPM_HOME-}" ] || [ -z "${PNPM_HOME-}" ]; then exec "$pnpm" "$@"; fi
read_arguments "$@"
record=$(nearest_record)
case $command in
  install | i | install-test | it | ci | clean-install | add | remove | rm | uninstall | un | update | up | upgrade | \
    link | ln | unlink | prune | dedupe | rebuild | rb | import | fetch | deploy | audit | approve-builds | \
    patch | patch-commit | patch-remove | licenses | store)
    with_own_store "$@"
    exit
    ;;
  '' | help | init | create | dlx | config | c | get | set | list | ls | ll | why | outdated | view | info | root | bin) ;;
  # A script may run for hours, so the installing is done beforehand, for one that does nothing.
  *) if may_install_first; then with_own_store --dir "$start" exec true </dev/null >&2 || exit; fi ;;
esac
exec "$pnpm" "$@"
