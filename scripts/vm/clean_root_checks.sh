#!/bin/bash
# What ../clean-root runs inside the new root.
set -euo pipefail
fail() { echo "clean-root: $*" >&2 && exit 1; }
apt() { apt-get -qq -y --no-install-recommends "$@" >/dev/null; }

# Run as the ordinary user, with sbx on PATH.
use_sbx() {
  set -x
  cd "$(mktemp -d ~/work.XXXXXX)"
  sbx doctor
  sbx run -C . -- touch from-run
  sbx run -C . -- touch ~/escaped && exit 1
  bash -c 'eval "$(sbx-shell init -C .)"; sbx status && echo >from-hook; echo >~/escaped' && exit 1
  sbx-shim --read /usr --read /etc --write . -- touch from-shim
  # shellcheck disable=SC2016 # the confined shell expands it
  sbx run --allow-domain allowed.invalid -- bash -c '
    exec 3<>"/dev/tcp/127.0.0.1/${http_proxy##*:}"
    printf "CONNECT other.invalid:443 HTTP/1.1\r\nHost: other.invalid:443\r\n\r\n" >&3
    read -r _ status _ <&3 && ((status == 403))'
  [[ -e from-run && -e from-hook && -e from-shim && ! -e ~/escaped ]]
}
as_user() { runuser -u user -- env PATH="$1:/usr/bin" bash -euc "$(declare -f use_sbx); use_sbx"; }

# All but the user's files and the package manager's own records.
listing() {
  find / -xdev -regextype egrep -regex '/(home|tmp|var/(log|cache|lib/(apt|dpkg)))' -prune -o -printf '%p %y %m %l\n' | sort
  find /etc -type f ! -name ld.so.cache -exec sha256sum {} + | sort
}

# The tutorial's reader brings a git server and an agent of their own. Scripts stand in for both.
# shellcheck disable=SC2016 # other shells expand them
follow_tutorial() {
  useradd --create-home --shell /bin/bash me
  install -d -o me /srv/git
  printf '#!/bin/sh -e\ngrep -q private ~/.ssh/key\ncd /srv/git\nfor last; do :; done\nsh -c "$last"\n' >/srv/ssh
  printf '#!/bin/sh\nsbx status\n' >/usr/local/bin/claude
  chmod 755 /srv/ssh /usr/local/bin/claude
  runuser --login me -c 'set -e
    mkdir ~/.ssh && echo private >~/.ssh/key
    git config --global core.sshCommand /srv/ssh
    git init -q --bare /srv/git/me/sbx-demo.git
    LANG=C.UTF-8 bash /srv/follow_page.sh /usr/share/doc/sbx/tutorial.md
    [[ $(git -C /srv/git/me/sbx-demo.git branch --format="%(refname:short)") == agent/greeting ]]'
}

check_package() {
  useradd --create-home --shell /bin/bash user
  apt update
  listing >/tmp/before
  apt install /srv/sbx_*.deb
  [[ -z $(dpkg -L sbx | xargs -d '\n' -I FILE find FILE -maxdepth 0 -type f -perm /6000) ]] || fail "a file is setuid"
  as_user /usr/bin
  apt remove --autoremove sbx
  listing | diff /tmp/before - || fail "removing the package left the above behind"
  if dpkg -s sbx &>/dev/null; then fail "dpkg still knows the package"; fi

  # Now as the README does it, with the packages that it recommends.
  apt-get -qq -y install /srv/sbx_*.deb >/dev/null
  if compgen -c | grep -xE 'cc|gcc|g\+\+|clang'; then fail "this root has a compiler"; fi
  follow_tutorial
}

check_tarball() {
  useradd --create-home user
  mkdir '/opt/any folder'
  tar -xzf /srv/sbx-*.tar.gz --strip-components=1 -C '/opt/any folder'
  as_user '/opt/any folder/bin'
}

check_readme() {
  apt update
  apt install git
  if [[ -d /root/.cache/ccache ]]; then
    apt install ccache
    export CCACHE_BASEDIR=/root CCACHE_NOHASHDIR=1 CCACHE_MAXSIZE=0
  fi
  git clone -q file:///srv/sbx.git /root/sbx
  cd /root/sbx
  ./dev run -- true
  ./dev test "$@"
}

"check_$1" "${@:2}"
