#!/usr/bin/env bash
# Puts Kubernetes' binaries in BIN: from KUBEBUILDER_ASSETS if it is set, else from
# conda-forge where micromamba exists, else from Kubernetes' release downloads.
# Usage: fetch-kubernetes.sh BIN VERSION RELEASE_URL
set -euo pipefail

bin=$1 version=$2 release_url=$3
assets=${KUBEBUILDER_ASSETS:-}
programs=(kube-apiserver kube-controller-manager kubectl)

# The suites point KUBEBUILDER_ASSETS at BIN itself, which is no source to copy from.
if [[ $assets -ef $bin ]]; then
	assets=
fi

stamp=$bin/.kubernetes-source
source="$version $assets"
if [[ -f $stamp && $(<"$stamp") == "$source" ]] && (cd "$bin" && ls "${programs[@]}" &>/dev/null); then
	exit 0
fi

mkdir -p "$bin"
staging=$(mktemp -d "$bin/.fetch.XXXXXX")
trap 'rm -rf "$staging"' EXIT

missing=("${programs[@]}")
if [[ -n $assets ]]; then
	if [[ ! -x $assets/kube-apiserver ]]; then
		echo "KUBEBUILDER_ASSETS is $assets, which has no kube-apiserver: correct it, or unset it." >&2
		exit 1
	fi
	# envtest's bundles have no kube-controller-manager, so what is absent comes from the next source.
	missing=()
	for program in "${programs[@]}"; do
		if [[ -x $assets/$program ]]; then
			echo "==> Taking $program from KUBEBUILDER_ASSETS"
			cp "$assets/$program" "$staging/"
		else
			missing+=("$program")
		fi
	done
fi

if ((${#missing[@]})) && command -v micromamba >/dev/null; then
	echo "==> Fetching ${missing[*]} $version from conda-forge"
	micromamba create --quiet --yes --prefix "$staging/conda" --override-channels --channel conda-forge \
		"kubernetes-server=$version" "kubernetes-client=$version"
	for program in "${missing[@]}"; do
		cp "$staging/conda/bin/$program" "$staging/"
	done
else
	for program in "${missing[@]}"; do
		echo "==> Downloading $program $version from $release_url"
		go run ./hack/download "$release_url/v$version/bin/linux/$(go env GOHOSTARCH)/$program" "$staging/$program"
	done
fi

(cd "$staging" && mv -f "${programs[@]}" "$bin/")
echo "$source" >"$stamp"
