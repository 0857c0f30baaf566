name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  # The tests of the macros hold this compiler's messages, and the API check reads its rustdoc's JSON.
  RUSTUP_TOOLCHAIN: 1.95.0
  CARGO_INCREMENTAL: 0

defaults:
  run:
    shell: bash

jobs:
  readme:
    name: The README's commands on ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      # `crates/onrep/src/guide.md` is a link. Without this its examples would not be tested.
      - run: git config --global core.symlinks true
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: cargo run --locked --release -p inventory
      - run: cargo test --locked --workspace --no-fail-fast

  scripts:
    name: ${{ matrix.script }}
    strategy:
      fail-fast: false
      matrix:
        script: [.ci/run, .ci/platforms browsers, .ci/platforms wine, .ci/platforms check]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: >-
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
          --component clippy,rustfmt
      # Chromium's sandbox needs user namespaces, which Ubuntu gives only to programs that it knows.
      - if: matrix.script == '.ci/run' || endsWith(matrix.script, 'browsers')
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: ${{ matrix.script }}
