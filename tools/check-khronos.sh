#!/bin/bash
# Checks the list of headers that configure downloads against Khronos's own repositories.
# Usage: tools/check-khronos.sh [CLONE_OF_OpenCL-Headers CLONE_OF_OpenCL-CLHPP]
# With no arguments it clones both from GitHub.
# shellcheck disable=SC2317
repository=$(cd "$(dirname "$0")/.." && pwd)
. "$repository/tests/report.sh"

if [ $# -eq 0 ]; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  for name in OpenCL-Headers OpenCL-CLHPP; do
    git clone --quiet --bare "https://github.com/KhronosGroup/$name" "$scratch/$name" || exit
    set -- "$@" "$scratch/$name"
  done
elif [ $# -ne 2 ]; then
  echo "Give the clones of OpenCL-Headers and OpenCL-CLHPP, or nothing." >&2
  exit 2
fi
declare -A clones=([OpenCL-Headers]=$1 [OpenCL-CLHPP]=$2)

# A raw download is the blob itself. A checkout may have other line ends.
matches() {
  local name tag file found
  IFS=/ read -r name tag file <<<"$2"
  found=$(git -C "${clones[$name]}" cat-file blob "refs/tags/$tag:$file" | sha256sum | cut -c 1-64)
  [ "$found" = "$1" ] || { echo "Khronos's is $found, and the list has $1" && false; }
}

while read -r checksum path; do
  check "$path" matches "$checksum" "$path"
done <"$repository/tools/configure/khronos.sha256"
finish
