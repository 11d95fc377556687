#!/usr/bin/env bash
# Puts the clients that the gateway is tested with in BIN: helm, tofu, and the Kubernetes
# provider as a filesystem mirror in tofu-mirror/, so that `tofu init` asks no registry.
# They are conda-forge's builds where micromamba exists, else those in PATH.
# Usage: fetch-clients.sh BIN HELM_VERSION OPENTOFU_VERSION PROVIDER_VERSION
set -euo pipefail

bin=$1 helm_version=$2 tofu_version=$3 provider_version=$4
provider=terraform-provider-kubernetes
mirror=$bin/tofu-mirror/registry.opentofu.org/hashicorp/kubernetes/$provider_version/linux_$(go env GOHOSTARCH)

stamp=$bin/.clients-versions
versions="$helm_version $tofu_version $provider_version"
if [[ -f $stamp && $(<"$stamp") == "$versions" && -x $bin/helm && -x $bin/tofu && -x $mirror/$provider ]]; then
	exit 0
fi

mkdir -p "$bin"
staging=$(mktemp -d "$bin/.fetch.XXXXXX")
trap 'rm -rf "$staging"' EXIT

if command -v micromamba >/dev/null; then
	echo "==> Fetching Helm $helm_version, OpenTofu $tofu_version and $provider $provider_version from conda-forge"
	micromamba create --quiet --yes --no-deps --prefix "$staging/conda" --override-channels --channel conda-forge \
		"kubernetes-helm=$helm_version" "opentofu=$tofu_version" "$provider=$provider_version"
	cp "$staging"/conda/bin/{helm,tofu} "$staging/"
	cp "$(find "$staging/conda" -type f -executable -name "$provider*" -print -quit)" "$staging/$provider"
else
	for program in helm tofu "$provider"; do
		installed=$(command -v "$program") || {
			echo "Neither $program nor micromamba is in PATH: install one of them." >&2
			exit 1
		}
		echo "==> There is no micromamba, so taking $installed, whatever its version"
		cp "$installed" "$staging/$program"
	done
fi

rm -rf "$bin/tofu-mirror"
mkdir -p "$mirror"
mv -f "$staging/$provider" "$mirror/"
mv -f "$staging"/{helm,tofu} "$bin/"
echo "$versions" >"$stamp"
