#!/usr/bin/env bash
# Regenerates what controller-gen derives from the Go source in the current directory,
# and the API reference.
# Usage: generate.sh CONTROLLER_GEN
set -euo pipefail

"$1" paths=. paths=./api/... paths=./controllers/... paths=./internal/... \
	object crd rbac:roleName=manager-role webhook \
	output:crd:dir=config/crd/bases output:rbac:dir=config/rbac output:webhook:dir=config/webhook

go run ./hack/apidoc docs/reference/api.md config/crd/bases/*.yaml
