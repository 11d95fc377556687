#!/usr/bin/env bash
# Puts Tilt at FILE: conda-forge's build where micromamba exists, else the one in PATH.
# Usage: fetch-tilt.sh FILE VERSION
set -euo pipefail

file=$1 version=$2

mkdir -p "${file%/*}"
if ! command -v micromamba >/dev/null; then
	installed=$(command -v tilt) || {
		echo "Neither tilt nor micromamba is in PATH: install one of them." >&2
		exit 1
	}
	ln -sf "$installed" "$file"
	exit 0
fi

staging=$(mktemp -d "${file%/*}/.fetch.XXXXXX")
trap 'rm -rf "$staging"' EXIT
echo "==> Fetching Tilt $version from conda-forge"
micromamba create --quiet --yes --prefix "$staging/prefix" --override-channels --channel conda-forge "tilt=$version"
cp "$staging/prefix/bin/tilt" "$staging/"
mv -f "$staging/tilt" "$file"
