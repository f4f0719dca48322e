#!/usr/bin/env bash
# Installs into FOLDER a Python for Windows with any REQUIREMENT..., and a Wine prefix to run it in.
# It needs micromamba, and Debian's or Ubuntu's apt.
set -euo pipefail
folder=$1
shift

if ! command -v wine >/dev/null; then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends wine wine64 >/dev/null
fi

rm -rf "$folder"
micromamba create --yes --quiet --prefix "$folder/python" --platform win-64 \
  --override-channels --channel conda-forge python=3.11
(($# == 0)) || python -m pip install --quiet --no-compile --target "$folder/python/Lib/site-packages" \
  --platform win_amd64 --python-version 3.11 --only-binary :all: "$@"
WINEPREFIX=$folder/wine WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=" wine winecfg -v win10
