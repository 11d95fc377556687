#!/usr/bin/env bash
# Puts promtool at FILE: the one in PATH, else Debian's. The package is unpacked
# and not installed, so this needs no root and starts no service.
# Usage: fetch-promtool.sh FILE
set -euo pipefail

file=$1

mkdir -p "${file%/*}"
if installed=$(command -v promtool) && [[ ! $installed -ef $file ]]; then
	ln -sf "$installed" "$file"
	exit 0
fi
if ! command -v apt-get >/dev/null; then
	echo "promtool is not in PATH, and there is no apt-get to fetch it with: install Prometheus." >&2
	exit 1
fi

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
chmod 755 "$staging"

# Package lists of its own, since the machine's may be absent, stale or locked.
mkdir -p "$staging/lists/partial"
apt=(-qq -o "Dir::State::Lists=$staging/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o "APT::Sandbox::User=$(id -un)")
echo "==> Fetching promtool from the system's package archive"
apt-get "${apt[@]}" update

# From Debian 13 on, promtool has a package of its own.
package=prometheus
if [[ $(apt-cache "${apt[@]}" show promtool 2>/dev/null) == *"Package: promtool"* ]]; then
	package=promtool
fi
(cd "$staging" && apt-get "${apt[@]}" download "$package")
dpkg-deb --extract "$staging"/*.deb "$staging/root"
install "$staging/root/usr/bin/promtool" "$file"
