# crd-ref-docs writes docs/reference/api.md with these settings and templates/page.tpl.
processor:
  ignoreFields: [TypeMeta$]
render:
  kubernetesVersion: "1.34"
  knownTypes:
  - name: FailureDomain
    package: sigs.k8s.io/cluster-api/api/core/v1beta2
    link: https://pkg.go.dev/sigs.k8s.io/cluster-api/api/core/v1beta2#FailureDomain
  - name: MachineAddress
    package: sigs.k8s.io/cluster-api/api/core/v1beta2
    link: https://pkg.go.dev/sigs.k8s.io/cluster-api/api/core/v1beta2#MachineAddress
  - name: ObjectMeta
    package: sigs.k8s.io/cluster-api/api/core/v1beta2
    link: https://pkg.go.dev/sigs.k8s.io/cluster-api/api/core/v1beta2#ObjectMeta
