# shellcheck shell=bash
# Debian for arm64, unpacked into a folder: what a cross build links with, and what the guest of ../kernels runs.
# Nothing in it is run here, so it takes neither root nor binfmt_misc, and this machine's apt state is left alone.
arm64_cache=${XDG_CACHE_HOME:-$HOME/.cache}/sbx-dev/arm64
arm64_root=$arm64_cache/root
arm64_scripts=$(realpath "$(dirname "${BASH_SOURCE[0]}")")

# arm64_apt apt-get|apt-cache ARG...: with this machine's sources, and lists of its own.
arm64_apt() {
  "$1" -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
    -o Dir::State="$arm64_cache/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$arm64_cache/apt" \
    -o Debug::NoLocking=true "${@:2}"
}

# What the packages' own scripts would have done, as far as the tests need it.
arm64_configure() (
  cd "$1" || exit
  cp usr/share/base-passwd/passwd.master etc/passwd
  cp usr/share/base-passwd/group.master etc/group
  cp usr/share/libc-bin/nsswitch.conf etc/
  printf '127.0.0.1 localhost\n::1 localhost\n' >etc/hosts
  cat usr/share/ca-certificates/mozilla/*.crt >etc/ssl/certs/ca-certificates.crt
  for link in awk:mawk cc:gcc c++:g++ which:which.debianutils; do ln -sfn "${link#*:}" "usr/bin/${link%:*}"; done
  # The linker would follow an absolute link out of the folder.
  find usr/lib/aarch64-linux-gnu -maxdepth 1 -lname '/*' | while read -r link; do
    ln -sfnr "$PWD$(readlink "$link")" "$link"
  done
  # The guest cannot keep bytecode, and under emulation compiling it is most of a test's time.
  /usr/bin/python3 -m compileall -qq -s "$PWD" -p / "$PWD"/usr/lib/python3* || true
)

arm64_make_root() {
  local packages new=$arm64_root.part
  mapfile -t packages < <(awk '$1 ~ /^(build|test)$/ && $2 != "-" { print $2 }' "$arm64_scripts/../packages.txt")
  packages+=(busybox-static ca-certificates kmod mawk usr-is-merged)
  [[ $(cat "$arm64_root/.packages" 2>/dev/null) != "${packages[*]}" ]] || return 0
  echo "dev: unpacking Debian for arm64 into $arm64_root" >&2
  rm -rf "$new" "$arm64_cache/apt/archives"
  mkdir -p "$arm64_cache"/apt/{lists,archives}/partial "$new"/usr/{bin,lib,sbin}
  ln -s usr/bin usr/lib usr/sbin "$new"
  # One unreachable source fails the update, though the others may hold all that is needed.
  arm64_apt apt-get -qq update || true
  arm64_apt apt-get -qq install --download-only --no-install-recommends '?essential' "${packages[@]}"
  for archive in "$arm64_cache"/apt/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$archive" | tar -x --keep-directory-symlink --no-same-owner -C "$new"
  done
  arm64_configure "$new"
  echo "${packages[*]}" >"$new/.packages"
  rm -rf "$arm64_root" "$arm64_cache/apt/archives"
  mv "$new" "$arm64_root"
}

# arm64_configure_build OPTION...: sets up build-arm64, as the tarball has it.
arm64_configure_build() {
  if [[ $(dpkg --print-architecture 2>/dev/null) != amd64 ]]; then
    echo "dev: the cross build for arm64 needs Debian on x86-64" >&2
    return 2
  fi
  "$arm64_scripts/../install" cmake ninja-build g++-aarch64-linux-gnu qemu-user python3
  arm64_make_root
  cmake -S "$arm64_scripts/../.." -B "$arm64_scripts/../../build-arm64" -G Ninja --log-level=WARNING \
    -DCMAKE_TOOLCHAIN_FILE="$arm64_scripts/toolchain.cmake" -DCMAKE_SYSROOT="$arm64_root" -DSBX_STATIC_PROXY=ON \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache)" "$@"
}
