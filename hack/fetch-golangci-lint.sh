#!/usr/bin/env bash
# Puts golangci-lint at FILE: conda-forge's build where micromamba exists, else one made by Go.
# It stays out of hack/tools, whose versions its many dependencies would move.
# Usage: fetch-golangci-lint.sh FILE VERSION
set -euo pipefail

file=$1 version=$2

mkdir -p "${file%/*}"
staging=$(mktemp -d "${file%/*}/.fetch.XXXXXX")
trap 'rm -rf "$staging"' EXIT

if command -v micromamba >/dev/null; then
	echo "==> Fetching golangci-lint $version from conda-forge"
	micromamba create --quiet --yes --prefix "$staging/prefix" --override-channels --channel conda-forge "golangci-lint=$version"
else
	echo "==> Building golangci-lint $version (once; this can take minutes)"
	GOBIN=$staging/prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
fi
cp "$staging/prefix/bin/golangci-lint" "$staging/"
mv -f "$staging/golangci-lint" "$file"
