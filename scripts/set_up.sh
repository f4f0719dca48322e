# shellcheck shell=bash
# The functions with which ./dev installs what a task needs, below .dev/.
root=$PWD
cxx=$root/.dev/cxx
venv=$root/.dev/python

say() { echo "dev: $*" >&2; }

# Whether STAMP records the present content of FILE.
is_current() { cmp -s "$1" "$2"; }

create_with_rattler() {
  local bootstrap=$root/.dev/bootstrap
  python3 -m pip install --quiet --upgrade --target "$bootstrap" py-rattler==0.30.0 pyyaml &&
    PYTHONPATH=$bootstrap python3 scripts/create_environment.py "$1" "$2"
}

# Creates the conda environment of FILE in PREFIX.
create_environment() {
  local file=$1 prefix=$2 tool
  rm -rf "$prefix"
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$prefix" --file "$file" >&2
  elif tool=$(command -v mamba || command -v conda); then
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
      "$tool" env create --quiet --prefix "$prefix" --file "$file" >&2
  elif ! create_with_rattler "$file" "$prefix" >&2; then
    say "please install micromamba, mamba or conda (or Python 3 with pip), and run this again"
    exit 3
  fi
  cp "$file" "$prefix/.stamp"
}

need_toolchain() {
  if ! is_current "$cxx/.stamp" environment.yml; then
    say "installing the compiler and libraries into .dev/cxx (about 2 GB, once)"
    rm -rf "$venv" build/CMakeCache.txt build/*/CMakeCache.txt
    create_environment environment.yml "$cxx"
  fi
  export PATH=$cxx/bin:$PATH
}

# CMake finds these wheels' libraries among the toolchain's.
need_runtimes() {
  local requirements=scripts/runtime-requirements.txt folder=$cxx/lib/wheels
  is_current "$folder/.stamp" "$requirements" && return
  say "installing ONNX Runtime and onnxruntime-genai into .dev/cxx/lib/wheels"
  "$cxx/bin/python" -m pip install --quiet --no-compile --no-deps --upgrade --target "$folder" \
    --requirement "$requirements" >&2
  cp "$requirements" "$folder/.stamp"
}

# Creates the conda environment of FILE in .dev/NAME.
need_environment() {
  local file=$1 name=$2
  is_current "$root/.dev/$name/.stamp" "$file" && return
  say "installing $name into .dev/$name"
  create_environment "$file" "$root/.dev/$name"
}

need_intel_compiler() {
  local folder=$root/.dev/intel-compiler
  is_current "$folder/.stamp" scripts/requirements.txt && return
  say "installing Intel's NPU compiler into .dev/intel-compiler (1.2 GB)"
  scripts/set_up_wine.sh "$folder" "$(grep '^openvino==' scripts/requirements.txt)" >&2
  cp scripts/requirements.txt "$folder/.stamp"
}

need_wine() {
  local folder=$root/.dev/wine source=tests/e2e/stand_in/bcryptprimitives.c
  is_current "$folder/.stamp" "$source" && return
  say "installing Wine and a Python for Windows into .dev/wine"
  need_cross_tools windows-x64
  scripts/set_up_wine.sh "$folder" >&2
  "$root/.dev/zig/ziglang/zig" cc -target x86_64-windows-gnu -O2 -g0 -shared "$source" \
    -o "$folder/wine/drive_c/windows/system32/bcryptprimitives.dll" >&2
  cp "$source" "$folder/.stamp"
}

# Zig, the libraries' sources, and the runtimes of PLATFORM.
need_cross_tools() {
  local platform=$1 tag
  case $platform in
  windows-x64) tag=win_amd64 ;;
  windows-arm64) tag=win_arm64 ;;
  linux-arm64) tag=manylinux_2_28_aarch64 ;;
  macos-arm64) tag=macosx_14_0_arm64 ;;
  *)
    say "the platforms are linux-x64, linux-arm64, windows-x64, windows-arm64 and macos-arm64"
    exit 2
    ;;
  esac
  need_python scripts/package-requirements.txt
  need_packages_apart scripts/zig-requirements.txt zig
  need_packages_apart scripts/runtime-requirements.txt "runtimes/$platform" \
    --platform "$tag" --python-version 3.12 --only-binary :all:
  export ZIG_GLOBAL_CACHE_DIR=$root/.dev/zig-cache
  is_current .dev/sources/.stamp cmake/sources.txt && return
  say "fetching the libraries' sources into .dev/sources"
  "$venv/bin/python" scripts/fetch_sources.py .dev/sources
  cp cmake/sources.txt .dev/sources/.stamp
}

# Installs the packages of each REQUIREMENTS file.
need_python() {
  need_toolchain
  [[ -x $venv/bin/python ]] || "$cxx/bin/python" -m venv "$venv"
  local requirements stamp
  for requirements in "$@"; do
    stamp=$venv/.stamp-${requirements//\//-}
    is_current "$stamp" "$requirements" && continue
    say "installing the Python packages of $requirements"
    "$venv/bin/python" -m pip install --quiet --no-compile --requirement "$requirements" >&2
    cp "$requirements" "$stamp"
  done
  export PATH=$venv/bin:$PATH
  # Modules are compiled when they are first used. Without a cache, each import of torch takes 10 s.
  unset PYTHONDONTWRITEBYTECODE
  export PYTHONPYCACHEPREFIX=$root/.dev/bytecode
}

# Installs just the packages of REQUIREMENTS, into a FOLDER that only some processes look at.
# Further arguments are for pip.
need_packages_apart() {
  local requirements=$1 folder=$root/.dev/$2
  is_current "$folder/.stamp" "$requirements" && return
  say "installing the Python packages of $requirements"
  rm -rf "$folder"
  "$venv/bin/python" -m pip install --quiet --no-compile --no-deps --no-build-isolation --target "$folder" \
    --requirement "$requirements" "${@:3}" >&2
  cp "$requirements" "$folder/.stamp"
}

need_builder() {
  need_python examples/requirements.txt
  need_packages_apart examples/builder-requirements.txt builder
}
