name: CI

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: debian:12
      # The tests of the namespace backend need --privileged. They keep their files in /var/tmp, off the overlay.
      options: --privileged --init --volume /var/tmp
    steps:
      - name: Install git
        run: apt-get -qq update && apt-get -qq install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: ./dev test

  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container: debian:12
    strategy:
      fail-fast: false
      matrix:
        kind: [deb, rpm, tarball, tarball-arm64]
    steps:
      - name: Install git
        run: |
          apt-get -qq update && apt-get -qq install -y --no-install-recommends ca-certificates dpkg-dev git
          # The checkout belongs to the runner's user, and the container runs as root.
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: ./dev package --from-source "$KIND"
        env:
          KIND: ${{ matrix.kind }}
      - uses: actions/upload-artifact@v4
        with:
          name: sbx-${{ matrix.kind }}
          path: dist/
          if-no-files-found: error
