# For the Prometheus operator and Grafana's dashboard sidecar. clusterctl does not install these.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: portcullis-system

resources:
- prometheusrule.yaml

configMapGenerator:
- name: portcullis-dashboard
  files: [portcullis.json=dashboard.json]
  options:
    disableNameSuffixHash: true
    labels:
      grafana_dashboard: "1"
