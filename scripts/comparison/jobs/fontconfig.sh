# shellcheck shell=bash
version() { fc-cache --version 2>&1; }

prepare() {
  mkdir -p ~/.local/share/fonts
  cp "$(fc-match --format '%{file}' 'DejaVu Sans')" ~/.local/share/fonts/own.ttf
}

job() {
  fc-cache ~/.local/share/fonts
  fc-list --format '%{file}\n' | grep -o own.ttf
}
