#!/usr/bin/env bash
# Regenerates what controller-gen derives from the Go source in the current directory,
# and the API reference.
# Usage: generate.sh CONTROLLER_GEN
set -euo pipefail

"$1" paths=. paths=./api/... paths=./controllers/... paths=./internal/... \
	object crd rbac:roleName=manager-role webhook \
	output:crd:dir=config/crd/bases output:rbac:dir=config/rbac output:webhook:dir=config/webhook

go -C hack/tools tool crd-ref-docs --log-level=warn --max-depth=30 --renderer=markdown --source-path="$PWD/api" \
	--config="$PWD/hack/api-reference/config.yaml" --templates-dir="$PWD/hack/api-reference/templates" --output-path="$PWD/docs/reference/api.md"
