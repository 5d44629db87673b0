#!/usr/bin/env bash
# Runs the tests on 64-bit ARM, in Debian's arm64 R under emulation. It needs Debian on x86-64, with R,
# qemu-user-static, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross. The suite takes about 90 minutes.
#
#   bash tools/check-arm.sh directory [regular expression for test files]
#
# The ARM packages are unpacked into `directory`, and kept there for the next run. Nothing is installed on the system.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$(realpath -m "${1:?Give a directory for the ARM packages.}")
home=$root/usr/lib/R

unpack_packages() {
  local apt=$root/apt
  mkdir -p "$apt"/{lists,archives}/partial
  touch "$apt/status"
  local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Lists=$apt/lists"
    -o "Dir::State::Status=$apt/status" -o "Dir::Cache=$apt" -o APT::Update::Post-Invoke::= -o Debug::NoLocking=1)
  apt-get "${options[@]}" update
  apt-get "${options[@]}" install -y --download-only --no-install-recommends libopenblas0-serial r-base-core \
    r-cran-{cli,coda,data.table,mass,parallelly,posterior,testthat,withr}
  for package in "$apt"/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
  find "$root" -type l -lname '/*' | while read -r link; do ln -sfn "$root$(readlink "$link")" "$link"; done
}

# R starts R, and a compiler. So each of its programs becomes a script that starts the emulator.
emulate_r() {
  local libraries=$home/lib:$root/usr/lib/aarch64-linux-gnu/openblas-serial program
  for program in "$home/bin/exec/R" "$home/bin/Rscript"; do
    mv "$program" "$program.arm"
    printf '#!/bin/sh\nRHOME="%s" exec qemu-aarch64-static -L "%s" -E LD_LIBRARY_PATH="%s" "%s" "$@"\n' \
      "$home" "$root" "$libraries" "$program.arm" >"$program"
    chmod +x "$program"
  done
  cp "$home/etc/Renviron.ucf" "$root/etc/R/Renviron"
  sed -i -E "s#/usr/[^/ ]+/R\\b#$root&#g" "$home/bin/R" "$root"/etc/R/{Renviron,Renviron.site,Makeconf}
  printf '%s\n' "CC = aarch64-linux-gnu-gcc" "LIBR =" "BLAS_LIBS =" "LAPACK_LIBS =" "FLIBS =" >"$root/Makevars"
}

if [[ ! -f $root/Makevars ]]; then
  unpack_packages
  emulate_r
fi

# R code is the same on every processor, so the system's own R does the installing, with the cross-compiler.
export R_MAKEVARS_USER=$root/Makevars
Rscript -e 'source("tools/common.R"); install_steinmc(commandArgs(TRUE), flags = "--no-test-load")' "$root/library"
# A test takes about a third less time on this processor than on the default one.
export QEMU_CPU=cortex-a72
export R_LIBS=$root/library R_LIBS_SITE=$home/site-library R_LIBS_USER=none
"$home/bin/Rscript" -e 'stopifnot(R.version$arch == "aarch64")'
"$home/bin/Rscript" tools/test.R --installed "${@:2}"
