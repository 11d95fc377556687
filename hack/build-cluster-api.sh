#!/usr/bin/env bash
# Builds one of Cluster API's own providers, at the version in hack/tools/go.mod, into
# BIN/providers/PROVIDER: its manager, and its release in the layout that clusterctl reads.
# Usage: build-cluster-api.sh BIN PROVIDER
set -euo pipefail

bin=$1 provider=$2
case $provider in
cluster-api) package=core ;;
bootstrap-kubeadm) package=bootstrap/kubeadm ;;
control-plane-kubeadm) package=controlplane/kubeadm ;;
*)
	echo "Cluster API has no provider $provider." >&2
	exit 1
	;;
esac

go -C hack/tools mod download sigs.k8s.io/cluster-api
read -r version module < <(go -C hack/tools list -m -f '{{.Version}} {{.Dir}}' sigs.k8s.io/cluster-api)

out=$bin/providers/$provider
rm -rf "$out"
mkdir -p "$out/$version"
"$bin/kustomize" build "$module/$package/config/default" >"$out/$version/components.yaml"
install -m 644 "$module/metadata.yaml" "$out/$version/"

# These managers serve webhooks on every interface and have no flag to say otherwise, so
# they are built from a copy of main.go with one line added. The copy's module is named
# below Cluster API's, because main.go imports that project's internal packages.
src=$(mktemp -d)
trap 'rm -rf "$src"' EXIT
cp hack/tools/go.{mod,sum} "$src/"
go -C "$src" mod edit -module sigs.k8s.io/cluster-api/loopback
sed 's/^\s*webhook\.Options{$/&\nHost: "127.0.0.1",/' "$module/$package/main.go" >"$src/main.go"
if cmp -s "$module/$package/main.go" "$src/main.go"; then
	echo "Cluster API $version has no webhook.Options in $package/main.go: update $0, so that its webhooks stay on loopback." >&2
	exit 1
fi
go -C "$src" build -ldflags "-X sigs.k8s.io/cluster-api/version.gitVersion=$version" -o "$out/manager" .
