# shellcheck shell=bash
# Debian for amd64 or arm64, unpacked into $debian_cache/ARCH/root: what the guests of ../kernels run, and what a cross
# build links with. Nothing in it is run here, so it takes neither root nor binfmt_misc, and this machine's apt state is
# left alone.
debian_cache=${XDG_CACHE_HOME:-$HOME/.cache}/sbx-dev
debian_packages=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../packages.txt")

# debian_apt ARCH apt-get|apt-cache ARG...: with this machine's sources, and lists of its own.
debian_apt() {
  "$2" -o APT::Architecture="$1" -o APT::Architectures="$1" -o APT::Sandbox::User="$(id -un)" \
    -o Dir::State="$debian_cache/$1/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$debian_cache/$1/apt" \
    -o Debug::NoLocking=true "${@:3}"
}

# What the packages' own scripts would have done, as far as the tests need it.
debian_configure() (
  cd "$1" || exit
  cp usr/share/base-passwd/passwd.master etc/passwd
  cp usr/share/base-passwd/group.master etc/group
  cp usr/share/libc-bin/nsswitch.conf etc/
  printf '127.0.0.1 localhost\n::1 localhost\n' >etc/hosts
  cat usr/share/ca-certificates/mozilla/*.crt >etc/ssl/certs/ca-certificates.crt
  for link in awk:mawk cc:gcc c++:g++ which:which.debianutils; do ln -sfn "${link#*:}" "usr/bin/${link%:*}"; done
  # The linker would follow an absolute link out of the folder.
  find usr/lib/*-linux-gnu -maxdepth 1 -lname '/*' | while read -r link; do
    ln -sfnr "$PWD$(readlink "$link")" "$link"
  done
  # The guest cannot keep bytecode, and under emulation compiling it is most of a test's time.
  /usr/bin/python3 -m compileall -qq -s "$PWD" -p / "$PWD"/usr/lib/python3* || true
)

# debian_unpack ARCH: unpacks the packages that the root lacks. Delete the folder ARCH to start afresh.
debian_unpack() {
  local packages archive folder=$debian_cache/$1 system=$debian_cache/$1/root
  mapfile -t packages < <(awk '$1 ~ /^(build|test|guest)$/ && $2 != "-" { print $2 }' "$debian_packages" | sort -u)
  [[ $(cat "$system/.packages" 2>/dev/null) != "${packages[*]}" ]] || return 0
  echo "dev: unpacking Debian for $1 into $system" >&2
  rm -f "$system/.packages"
  mkdir -p "$folder"/apt/{lists,archives}/partial "$folder/unpacked" "$system"/usr/{bin,lib,lib64,sbin}
  ln -sf usr/bin usr/lib usr/lib64 usr/sbin "$system"
  # One unreachable source fails the update, though the others may hold all that is needed.
  debian_apt "$1" apt-get -qq update || true
  debian_apt "$1" apt-get -qq install --download-only --no-install-recommends '?essential' "${packages[@]}"
  for archive in "$folder"/apt/archives/*.deb; do
    [[ ! -e $folder/unpacked/${archive##*/} ]] || continue
    dpkg-deb --fsys-tarfile "$archive" | tar -x --keep-directory-symlink --no-same-owner -C "$system"
    touch "$folder/unpacked/${archive##*/}"
  done
  debian_configure "$system"
  echo "${packages[*]}" >"$system/.packages"
}
