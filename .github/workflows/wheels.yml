name: Wheels

on:
  push:
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    name: ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64, python-arch: x64 }
          - { runner: ubuntu-24.04-arm, target: aarch64, python-arch: arm64 }
          - { runner: macos-15-intel, target: x86_64, python-arch: x64 }
          - { runner: macos-15, target: aarch64, python-arch: arm64 }
          - { runner: windows-2025, target: x86_64, python-arch: x64 }
          - { runner: windows-11-arm, target: aarch64, python-arch: arm64 }
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
          architecture: ${{ matrix.python-arch }}
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          target: ${{ matrix.target }}
          manylinux: auto
          rust-toolchain: stable
      - name: Run the main job from the wheel
        run: |
          python -m pip install dist/*.whl pytest
          cd "$RUNNER_TEMP"
          gabriq audit --example digits --out rows.csv --report report.html
          python -m pytest "$GITHUB_WORKSPACE"/tests/test_{graph,metrics}.py
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.runner }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist
