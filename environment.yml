# The C++ toolchain and libraries. `./dev` creates this environment on first use.
name: npuc
channels: [conda-forge, nodefaults]
dependencies:
  # Toolchain. The `gxx` metapackage would hide the include folder from clang-tidy.
  - gxx_impl_linux-64=15.3
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - clang-tools=22.1
  - clang-22=22.1.0
  - python=3.12
  - pip
  # Libraries
  - libonnx=1.22.0
  - libprotobuf=7.35.1
  - libabseil=20260526
  - onnxruntime-cpp 1.24.2 *_cpu
  - nlohmann_json=3.12
  - libhwy=1.4
  - cli11=2.7
  - yaml-cpp=0.8
  - libzip=1.12
  - xxhash=0.8.3
  - pcre2=10.47
  - libutf8proc=2.11
  - rapidjson=1.1.0.post20250205
  - mimalloc=3.4
  - pugixml=1.15
  - libcurl=8.23
  - openssl=3.6
  # Tests
  - catch2=3.16
