# Builds the packages of every platform, and tries each on a machine of its own kind.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    strategy:
      matrix:
        platform: [linux-x64, linux-arm64, windows-x64, windows-arm64, macos-arm64]
    runs-on: ubuntu-24.04
    # The libraries' sources come from apt's mirror of Debian.
    container: debian:13
    steps:
      - run: apt-get update && apt-get install --yes git python3-pip ca-certificates
      - uses: actions/checkout@v5
      - run: ./dev package packages --platform ${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: packages

  try:
    needs: package
    strategy:
      fail-fast: false
      matrix:
        include:
          - {platform: linux-x64, runner: ubuntu-24.04}
          - {platform: linux-arm64, runner: ubuntu-24.04-arm}
          - {platform: windows-x64, runner: windows-2025}
          - {platform: windows-arm64, runner: windows-11-arm}
          - {platform: macos-arm64, runner: macos-15}
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v5
        with:
          name: ${{ matrix.platform }}
          path: packages
      - run: python -m pip install packages/*.whl
      - run: |
          npuc devices
          for target in amd qualcomm intel apple cpu; do
            npuc compile examples/tiny-llama -o "$target" --target "$target" --requantize
            npuc validate "$target" --against examples/tiny-llama
            npuc run "$target" Hello --max-tokens 4
          done

  # Plain CMake, with each system's own compiler.
  native:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {preset: native, runner: ubuntu-24.04-arm, compiler: cxx-compiler}
          - {preset: native, runner: macos-15, compiler: ""}
          - {preset: native-windows, runner: windows-2025, compiler: ""}
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v5
      - run: grep -vE '_linux-64|clang' environment.yml >libraries.yml
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-file: libraries.yml
          create-args: ${{ matrix.compiler }}
      - run: |
          python -m pip install --no-deps --target runtimes --requirement scripts/runtime-requirements.txt
          cmake --preset ${{ matrix.preset }} -DNPUC_RUNTIMES="$PWD/runtimes"
          cmake --build --preset ${{ matrix.preset }}
          ctest --test-dir build/${{ matrix.preset }} --output-on-failure

  publish:
    if: github.ref_type == 'tag'
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: packages
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" packages/* --repo "$GITHUB_REPOSITORY" --draft
        env:
          GH_TOKEN: ${{ github.token }}
