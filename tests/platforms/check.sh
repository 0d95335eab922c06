#!/usr/bin/env bash
# Cross-builds for the platforms named, or for all, and runs the tests where they can run. `make check-platforms`
# calls it. It needs Debian's g++-aarch64-linux-gnu, qemu-user, wine and musl, and the ziglang package.
set -euo pipefail
cd "$(dirname "$0")/../.."
trees=$PWD/build/platforms
count=${PROBLEMS:-300}

build() {
  cmake -S tests/platforms -B "$trees/$1" -G Ninja -DCMAKE_BUILD_TYPE=Release --log-level=WARNING "${@:2}"
  cmake --build "$trees/$1"
}

# The platform, zig's name for it, and CMake's for its system and processor.
build_with_zig() {
  local tools=$trees/$1-tools zig
  zig=$(python -c 'import ziglang, pathlib; print(pathlib.Path(ziglang.__file__).with_name("zig"))')
  mkdir -p "$tools"
  # Without -O2, CMake's probes would have zig build its C and C++ libraries a second time, for debugging.
  for tool in cc c++; do printf '#!/bin/sh\nexec %s %s -target %s -g0 -O2 "$@"\n' "$zig" $tool "$2" > "$tools/$tool"; done
  for tool in ar ranlib; do printf '#!/bin/sh\nexec %s %s "$@"\n' "$zig" $tool > "$tools/$tool"; done
  chmod +x "$tools"/*
  build "$1" -DCMAKE_SYSTEM_NAME="$3" -DCMAKE_SYSTEM_PROCESSOR="$4" -DCMAKE_C_COMPILER="$tools/cc" \
    -DCMAKE_CXX_COMPILER="$tools/c++" -DCMAKE_AR="$tools/ar" -DCMAKE_RANLIB="$tools/ranlib" \
    -DCMAKE_CXX_COMPILER_LAUNCHER= -DCMAKE_LINK_DEPENDS_USE_LINKER=OFF "${@:5}"
}

# The platform, its programs' suffix, and what runs them. Blobs go to it from this machine, and come back.
run_tests() {
  local tree=$trees/$1 suffix=$2
  shift 2
  "$@" "$tree/random_problems$suffix" "$count" | tail -n 1
  # Its refusals keep their status only if one library can catch what the other throws.
  "$@" "$tree/c_program$suffix" | grep 'refusals: 2 2 2 2 2 2'
  "$@" "$tree/exchange$suffix" read "$trees/blobs" "$count"
  mkdir -p "$tree/blobs"
  "$@" "$tree/exchange$suffix" write "$tree/blobs" "$count"
  "$trees/exchange" read "$tree/blobs" "$count"
}

# This machine's side uses the library that `make build` made.
library=$PWD/build/editable
mkdir -p "$trees/blobs"
ccache c++ -std=c++20 -O1 -Icsrc/include tests/platforms/exchange.cpp tests/native/{problems,run}.cpp \
  -L"$library" -lstridewise -Wl,-rpath,"$library" -o "$trees/exchange"
"$trees/exchange" write "$trees/blobs" "$count"

for platform in ${*:-aarch64 windows musl macos-arm64 macos-x86_64 avx-vnni}; do
  echo "== $platform"
  case $platform in
    aarch64)
      build aarch64 -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
        -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++
      run_tests aarch64 "" qemu-aarch64 -L /usr/aarch64-linux-gnu ;;
    windows)
      build_with_zig windows x86_64-windows-gnu Windows AMD64
      run_tests windows .exe env WINEDEBUG=-all WINEPREFIX="$trees/wine" WINEPATH="$trees/windows/stridewise" wine ;;
    musl)
      build_with_zig musl x86_64-linux-musl Linux x86_64
      run_tests musl "" env ;;
    macos-arm64) build_with_zig macos-arm64 aarch64-macos.13.3 Darwin arm64 ;;
    macos-x86_64) build_with_zig macos-x86_64 x86_64-macos.13.3 Darwin x86_64 ;;
    avx-vnni)
      build avx-vnni -DSTRIDEWISE_EMULATE_AVX_VNNI=ON
      run_tests avx-vnni "" env STRIDEWISE_MAX_ISA=avx2_vnni ;;
    *) echo "unknown platform: $platform" >&2; exit 2 ;;
  esac
done
