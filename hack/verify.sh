#!/usr/bin/env bash
# Fails if a generated file or a go.mod is stale. It works on a copy, and changes nothing.
# Usage: verify.sh CONTROLLER_GEN
set -euo pipefail

status=0
stale() {
	echo "$1" >&2
	status=1
}

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
tar -c --anchored --exclude=./{.git,.dev,bin,out} . | tar -x -C "$fresh"

# Delete the generated files first, so that the diff shows one whose source is gone.
rm -f "$fresh"/config/{crd/bases/*.yaml,rbac/role.yaml,webhook/manifests.yaml} "$fresh"/docs/reference/api.md
(cd "$fresh" && hack/generate.sh "$1")
for dir in api config docs; do
	diff -ruN "$dir" "$fresh/$dir" || stale "Generated files in $dir/ are stale: run 'make generate', and delete any whose source is gone."
done

for crd in config/crd/bases/*.yaml; do
	grep -qF "bases/${crd##*/}" config/crd/kustomization.yaml ||
		stale "$crd would not be installed: list it in config/crd/kustomization.yaml."
done

for module in . hack/tools hack/image; do
	go -C "$module" mod tidy -diff || stale "$module/go.mod is not tidy: run 'go -C $module mod tidy'."
done

exit "$status"
