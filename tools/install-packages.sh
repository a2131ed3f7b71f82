#!/bin/sh
# Installs the Debian packages that are missing, of these and of the arguments.
set -eu

missing=
for package in clang-22 clang-format-22 clang-tidy-22 cmake g++ libeigen3-dev libgmock-dev \
  libgtest-dev libmlir-22-dev libvulkan1 libzstd-dev lld-22 llvm-22-dev llvm-22-tools \
  mesa-vulkan-drivers mlir-22-tools ninja-build python3-dev python3-pip python3-venv \
  zlib1g-dev "$@"; do
  dpkg-query --show --showformat='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
    missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing$missing"
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
