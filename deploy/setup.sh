#!/usr/bin/env bash
# Installs the Debian 12 packages that are missing. Each tier includes the one before.
#
#   deploy/setup.sh [build]   to compile Kiln
#   deploy/setup.sh test      to run tests/run.sh
#   deploy/setup.sh ci        to run tests/lint.sh
#   deploy/setup.sh bench     to run tests/bench; this one includes only `test`
set -euo pipefail

# doctest and stb's library are here because a default build compiles the unit tests, and Python because
# the sample game is written in it.
build_packages=(
  cmake flatbuffers-compiler g++ ninja-build pkg-config python3
  cppzmq-dev doctest-dev libboost-json1.81-dev libboost1.81-dev libcli11-dev libcurl4-openssl-dev
  libflatbuffers-dev libfmt-dev libseccomp-dev libsqlite3-dev libssl-dev libtbb-dev libtomlplusplus-dev
  libzmq3-dev libzstd-dev
  glslang-dev libassimp-dev libastcenc-dev libharfbuzz-dev libhwy-dev libmeshoptimizer-dev
  libebur128-dev libogg-dev libopus-dev libsleef-dev libvorbis-dev
  libshaderc-dev libsndfile1-dev libsoxr-dev libstb-dev spirv-tools
  libdeflate-dev libjpeg62-turbo-dev
)
test_packages=(
  assimp-testmodels astcenc bubblewrap busybox-static chromium chromium-driver curl fonts-dejavu-core fonttools
  gltfpack imagemagick iproute2 libjpeg62-turbo libpng16-16 mount openssl opus-tools python3 python3-numpy
  python3-pil python3-pytest python3-selenium python3-zmq qemu-user shfmt sox strace time util-linux xz-utils zstd
)
ci_packages=(clang-format-19 clang-tidy-19 git shellcheck)
bench_packages=(fuse3 iputils-ping scons tup vde-switch vde-wirefilter)

case "${1:-build}" in
  build) packages=("${build_packages[@]}") ;;
  test) packages=("${build_packages[@]}" "${test_packages[@]}") ;;
  ci) packages=("${build_packages[@]}" "${test_packages[@]}" "${ci_packages[@]}") ;;
  bench) packages=("${build_packages[@]}" "${test_packages[@]}" "${bench_packages[@]}") ;;
  *)
    echo "usage: $0 [build|test|ci|bench]" >&2
    exit 2
    ;;
esac

if ! command -v dpkg-query >/dev/null; then
  echo "setup: this is not Debian; install the equivalents of: ${packages[*]}" >&2
  exit 1
fi

missing=()
for package in "${packages[@]}"; do
  # One line an architecture.
  states=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null || true)
  grep -qx installed <<<"$states" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "setup: there is no sudo; as root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo)
fi

echo "setup: installing ${missing[*]}" >&2
# An unrelated repository that is down fails the update, but need not stop the installation.
"${as_root[@]}" apt-get update -qq || echo "setup: some package lists could not be updated" >&2
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"
