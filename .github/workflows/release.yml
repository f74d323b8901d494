# A tag such as v0.1.0 builds a wheel and an archive for each platform that the harness has, and drafts a release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    # A platform that does not build, or cannot run a turn, is left out of the release. Linux must pass.
    continue-on-error: ${{ !contains(matrix.target, 'linux') }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      # The archive's binary must not need Visual C++'s runtime to be installed.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          args: --release --out dist
          manylinux: "2_28" # As the harness is
      - name: Run a real turn, and archive the binary that ran it
        run: |
          python -m venv installed
          bin=installed/bin dtui=dtui
          if [[ $RUNNER_OS == Windows ]]; then bin=installed/Scripts dtui=dtui.exe; fi
          "$bin/pip" install dist/*.whl
          python scripts/real_turn.py "$bin/$dtui"
          mkdir -p assets "dtui-$TARGET"
          cp "$bin/$dtui" LICENSE README.md "dtui-$TARGET"
          tar -czf "assets/dtui-$TARGET.tar.gz" "dtui-$TARGET"
          cp dist/*.whl assets
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: assets

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v6
        with:
          path: assets
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd assets && sha256sum dtui-* >SHA256SUMS)
          awk '/^## /{ seen++ } seen == 1' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" assets/* --draft --verify-tag --notes-file notes.md
