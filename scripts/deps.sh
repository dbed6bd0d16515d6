#!/bin/sh
# Installs the Debian packages that are missing for some of: build, python, mpi, test, browser, lint, fuzz, peers.
# Lists of packages are split into words on purpose.
# shellcheck disable=SC2086
set -eu

packages=
for purpose in "$@"; do
  case $purpose in
    build)
      packages="$packages gcc g++ libc6-dev cmake ninja-build pkgconf"
      packages="$packages libfmt-dev libgmp-dev libhwloc-dev libisl-dev libxxhash-dev"
      packages="$packages nlohmann-json3-dev"
      packages="$packages libcli11-dev libpng-dev libsegyio-dev libtomlplusplus-dev zlib1g-dev"
      packages="$packages libclblast-dev libvkfft-dev opencl-c-headers"
      # Loaded at run time, by the programs that use them.
      packages="$packages libfftw3-double3 libfftw3-single3 liblbfgsb0 libopenblas0"
      ;;
    python) packages="$packages python3-dev python3-venv" ;;
    # The plugin is built with MPI's own compiler, when it is first needed.
    mpi) packages="$packages libopenmpi-dev openmpi-bin" ;;
    test)
      packages="$packages ccache git libgmock-dev libgtest-dev librapidcheck-dev"
      # OpenCL is tested on the CPU.
      packages="$packages libclblast1 ocl-icd-libopencl1 oclgrind pocl-opencl-icd"
      # Pirate mode is tested under Netlib's suites, and beside libraries of both integer widths.
      packages="$packages gfortran libblas-test libblas64-3 libfftw3-dev liblapack-test liblapack64-3"
      # Exports link these.
      packages="$packages libblas-dev liblapack-dev ocl-icd-opencl-dev"
      # Generated AArch64 code is tested under emulation.
      if [ "$(uname -m)" = x86_64 ]; then
        packages="$packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
      fi
      ;;
    browser) packages="$packages chromium" ;;
    lint) packages="$packages clang-format-19 clang-tidy-19 libomp-19-dev python3-venv shellcheck" ;;
    fuzz) packages="$packages clang-19 libclang-rt-19-dev" ;;
    peers) packages="$packages libboost-dev liblapacke-dev libopenblas-dev make python3-venv" ;;
    *)
      echo "usage: $0 [build] [python] [mpi] [test] [browser] [lint] [fuzz] [peers]" >&2
      exit 2
      ;;
  esac
done

has() { command -v "$1" > /dev/null; }

if ! has apt-get || ! has dpkg-query; then
  echo "There is no apt here. If the build fails, install your system's equivalents of:"
  printf '  %s\n' $packages
  exit 0
fi

installed=$(dpkg-query --show --showformat=' ${db:Status-Status}:${Package} ' $packages 2> /dev/null || true)
missing=
for package in $packages; do
  case "$installed$missing " in
    *" installed:$package "* | *" $package "*) ;;
    *) missing="$missing $package" ;;
  esac
done
[ -n "$missing" ] || exit 0

if [ "$(id -u)" = 0 ]; then
  as_root=
elif has sudo; then
  as_root=sudo
else
  echo "Some packages are missing, and there is no sudo. As root, run:" >&2
  echo "  apt-get install$missing" >&2
  exit 1
fi

echo "Installing$missing"
# One unreachable source need not stop the installation, which reports its own failures.
$as_root apt-get update -qq || true
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
