#!/usr/bin/env bash
# Writes prometheusrule.yaml from rules.yaml.
set -euo pipefail
cd "$(dirname "$0")"

{
	cat <<-HEADER
		# Written by generate.sh from rules.yaml. Do not edit.
		apiVersion: monitoring.coreos.com/v1
		kind: PrometheusRule
		metadata:
		  name: portcullis
		spec:
	HEADER
	sed 's/^./  &/' rules.yaml
} >prometheusrule.yaml
