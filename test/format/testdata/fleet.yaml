# The fleet that `make record-format` builds. It has something of every stored format.
# The recorder fills in the owners' UIDs, the Secrets' data and the cloud's address.
- {apiVersion: v1, kind: Namespace, metadata: {name: fleet, labels: {team: platform}}}
- {apiVersion: v1, kind: Namespace, metadata: {name: vault}}
- {apiVersion: v1, kind: Secret, metadata: {namespace: fleet, name: cloud}}
- {apiVersion: v1, kind: Secret, metadata: {namespace: vault, name: cloud}}
- {apiVersion: v1, kind: Secret, metadata: {namespace: fleet, name: amphora-kubeconfig}}
- {apiVersion: v1, kind: Secret, metadata: {namespace: fleet, name: bootstrap}, stringData: {value: "#cloud-config\n"}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {namespace: fleet, name: provider}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {namespace: fleet, name: portcullis-token-provider}
  rules: [{apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [provider], verbs: [create]}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {namespace: fleet, name: portcullis-token-provider}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: portcullis-token-provider}
  subjects: [{kind: ServiceAccount, namespace: portcullis-system, name: portcullis-manager}]

- apiVersion: &alpha infrastructure.cluster.x-k8s.io/v1alpha1
  kind: OpenStackClusterIdentity
  metadata: {name: lent}
  spec: {secretRef: {namespace: vault, name: cloud}, namespaceSelector: &team {matchLabels: {team: platform}}}
- apiVersion: *alpha
  kind: OpenStackIdentityProvider
  metadata: {name: keystone}
  spec: {identityProvider: mgmt, audience: keystone.example, namespaceSelector: *team}
- apiVersion: *alpha
  kind: OpenStackWorkloadIdentity
  metadata: {namespace: fleet, name: team}
  spec: {providerRef: {name: keystone}, serviceAccountName: provider, projectID: 0123456789abcdef0123456789abcdef}
- apiVersion: *alpha
  kind: OpenStackAccessPolicy
  metadata: {name: operator}
  spec: {namespaceSelector: *team, alwaysAllow: [{cidr: 192.0.2.0/28, description: Operations}], shortestPrefix: {ipv4: 16, ipv6: 48}}

- apiVersion: &core cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata: {namespace: fleet, name: amphora, labels: {env: prod}}
  spec: {infrastructureRef: {apiGroup: &group infrastructure.cluster.x-k8s.io, kind: OpenStackCluster, name: amphora}}
- apiVersion: *core
  kind: Cluster
  metadata: {namespace: fleet, name: ovn, labels: {env: prod}}
  spec: {infrastructureRef: {apiGroup: *group, kind: OpenStackCluster, name: ovn}}
- apiVersion: *core
  kind: Cluster
  metadata: {namespace: fleet, name: direct, labels: {env: prod}}
  spec: {infrastructureRef: {apiGroup: *group, kind: OpenStackCluster, name: direct}}
- apiVersion: *core
  kind: Cluster
  metadata: {namespace: fleet, name: open}
  spec: {infrastructureRef: {apiGroup: *group, kind: OpenStackCluster, name: open}}

- apiVersion: *alpha
  kind: OpenStackAllowList
  metadata: {namespace: fleet, name: offices, labels: {owner: network}}
  spec: {clusterSelector: {matchLabels: {env: prod}}, entries: [{cidr: 203.0.113.0/28, description: Office}]}
- apiVersion: *alpha
  kind: OpenStackAllowList
  metadata: {namespace: fleet, name: visitors, ownerReferences: [&amphora {apiVersion: *core, kind: Cluster, name: amphora}]}
  spec:
    clusterName: amphora
    entries:
    - {cidr: 203.0.113.77, description: Auditor, addedBy: admin, expiresAt: "2200-01-01T00:00:00Z"}
    - {cidr: 203.0.113.78, description: Expired, addedBy: admin, expiresAt: "2020-01-01T00:00:00Z"}

# Listeners enforce.
- apiVersion: &beta infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackCluster
  metadata: {namespace: fleet, name: amphora, labels: {cluster.x-k8s.io/cluster-name: amphora}, ownerReferences: [*amphora]}
  spec:
    <<: &common
      identityRef: {name: cloud, cloudName: openstack}
      externalNetwork: {filter: {name: recorded}}
      managedSubnets: [{cidr: 10.6.0.0/24}]
      managedSecurityGroups: {}
    tags: [fleet]
    apiServerLoadBalancer: &listed
      enabled: true
      restricted: true
      allowedCIDRs: [198.51.100.0/28]
      additionalPorts: [8132]
      portAllowedCIDRs: [{port: 8132, allowedCIDRs: [198.51.100.128/28]}]
    gateway: {enabled: true, allowedCIDRs: [198.51.100.0/24]}
    bastion:
      availabilityZone: nova
      spec: {flavor: m1.small, image: &image {filter: {name: tiny}}, rootVolume: {sizeGiB: 1}, serverMetadata: [{key: role, value: jump}]}
# The group enforces, behind a load balancer and with none.
- apiVersion: *beta
  kind: OpenStackCluster
  metadata: {namespace: fleet, name: ovn, labels: {cluster.x-k8s.io/cluster-name: ovn}, ownerReferences: [{apiVersion: *core, kind: Cluster, name: ovn}]}
  spec:
    identityRef: {type: ClusterIdentity, name: lent, cloudName: openstack}
    externalNetwork: &external {filter: {name: recorded}}
    managedSubnets: [{cidr: 10.7.0.0/24}]
    managedSecurityGroups: {}
    apiServerLoadBalancer: {<<: *listed, provider: ovn}
- apiVersion: *beta
  kind: OpenStackCluster
  metadata: {namespace: fleet, name: direct, labels: {cluster.x-k8s.io/cluster-name: direct}, ownerReferences: [{apiVersion: *core, kind: Cluster, name: direct}]}
  spec:
    identityRef: {type: WorkloadIdentity, name: team}
    externalNetwork: *external
    managedSubnets: [{cidr: 10.8.0.0/24}]
    managedSecurityGroups: {}
    apiServerLoadBalancer: {enabled: false, allowedCIDRs: [198.51.100.0/28]}
- apiVersion: *beta
  kind: OpenStackCluster
  metadata: {namespace: fleet, name: open, labels: {cluster.x-k8s.io/cluster-name: open}, ownerReferences: [{apiVersion: *core, kind: Cluster, name: open}]}
  spec: {<<: *common, apiServerLoadBalancer: {enabled: true}}

- apiVersion: *alpha
  kind: ClusterAccessGrant
  metadata: {namespace: fleet, name: deploy}
  spec:
    clusterName: amphora
    subjects: [{serviceAccount: {name: deployer}}]
    access: [{clusterRole: edit, namespaces: [default]}, {clusterRole: view, clusterWide: true}]
    expiresAt: "2200-01-01T00:00:00Z"

- apiVersion: *beta
  kind: OpenStackMachineTemplate
  metadata: {namespace: fleet, name: nodes}
  spec:
    template:
      spec: &withVolumes
        flavor: m1.small
        image: *image
        trunk: true
        rootVolume: {sizeGiB: 2}
        additionalBlockDevices: [{name: data, sizeGiB: 3, storage: {type: Volume}}]
- apiVersion: *core
  kind: Machine
  metadata: {namespace: fleet, name: amphora-cp, labels: &amphora-cp {cluster.x-k8s.io/cluster-name: amphora, cluster.x-k8s.io/control-plane: ""}}
  spec: {clusterName: amphora, bootstrap: {dataSecretName: bootstrap}, infrastructureRef: {apiGroup: *group, kind: OpenStackMachine, name: amphora-cp}}
- apiVersion: *beta
  kind: OpenStackMachine
  metadata: {namespace: fleet, name: amphora-cp, labels: *amphora-cp, ownerReferences: [{apiVersion: *core, kind: Machine, name: amphora-cp}]}
  spec: *withVolumes
- apiVersion: *core
  kind: Machine
  metadata: {namespace: fleet, name: amphora-worker, labels: &amphora-worker {cluster.x-k8s.io/cluster-name: amphora}}
  spec: {clusterName: amphora, bootstrap: {dataSecretName: bootstrap}, infrastructureRef: {apiGroup: *group, kind: OpenStackMachine, name: amphora-worker}}
- apiVersion: *beta
  kind: OpenStackMachine
  metadata: {namespace: fleet, name: amphora-worker, labels: *amphora-worker, ownerReferences: [{apiVersion: *core, kind: Machine, name: amphora-worker}]}
  spec: *withVolumes
- apiVersion: *core
  kind: Machine
  metadata: {namespace: fleet, name: ovn-cp, labels: &ovn-cp {cluster.x-k8s.io/cluster-name: ovn, cluster.x-k8s.io/control-plane: ""}}
  spec: {clusterName: ovn, bootstrap: {dataSecretName: bootstrap}, infrastructureRef: {apiGroup: *group, kind: OpenStackMachine, name: ovn-cp}}
- apiVersion: *beta
  kind: OpenStackMachine
  metadata: {namespace: fleet, name: ovn-cp, labels: *ovn-cp, ownerReferences: [{apiVersion: *core, kind: Machine, name: ovn-cp}]}
  spec: {flavor: m1.small, image: *image}
- apiVersion: *core
  kind: Machine
  metadata: {namespace: fleet, name: direct-cp, labels: &direct-cp {cluster.x-k8s.io/cluster-name: direct, cluster.x-k8s.io/control-plane: ""}}
  spec: {clusterName: direct, bootstrap: {dataSecretName: bootstrap}, infrastructureRef: {apiGroup: *group, kind: OpenStackMachine, name: direct-cp}}
- apiVersion: *beta
  kind: OpenStackMachine
  metadata: {namespace: fleet, name: direct-cp, labels: *direct-cp, ownerReferences: [{apiVersion: *core, kind: Machine, name: direct-cp}]}
  spec: {flavor: m1.small, image: *image}
# Nova refuses this one's key, so it has volumes that no server will take along. The recorder then pauses it.
- apiVersion: *core
  kind: Machine
  metadata: {namespace: fleet, name: open-unbuilt, labels: &open-unbuilt {cluster.x-k8s.io/cluster-name: open}}
  spec: {clusterName: open, bootstrap: {dataSecretName: bootstrap}, infrastructureRef: {apiGroup: *group, kind: OpenStackMachine, name: open-unbuilt}}
- apiVersion: *beta
  kind: OpenStackMachine
  metadata: {namespace: fleet, name: open-unbuilt, labels: *open-unbuilt, ownerReferences: [{apiVersion: *core, kind: Machine, name: open-unbuilt}]}
  spec: {<<: *withVolumes, sshKeyName: missing}
