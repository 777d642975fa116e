# shellcheck shell=bash
# The cross build for arm64.
arm64_scripts=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
# shellcheck source=scripts/vm/debian.sh
source "$arm64_scripts/../vm/debian.sh"
arm64_root=$debian_cache/arm64/root

# arm64_configure_build OPTION...: sets up build-arm64, as the tarball has it.
arm64_configure_build() {
  if [[ $(dpkg --print-architecture 2>/dev/null) != amd64 ]]; then
    echo "dev: the cross build for arm64 needs Debian on x86-64" >&2
    return 2
  fi
  "$arm64_scripts/../install" cmake ninja-build g++-aarch64-linux-gnu qemu-user python3
  debian_unpack arm64
  cmake -S "$arm64_scripts/../.." -B "$arm64_scripts/../../build-arm64" -G Ninja --log-level=WARNING \
    -DCMAKE_TOOLCHAIN_FILE="$arm64_scripts/toolchain.cmake" -DCMAKE_SYSROOT="$arm64_root" -DSBX_STATIC_PROXY=ON \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache)" "$@"
}
