- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-31T07:17:56Z"
    labels:
      kubernetes.io/metadata.name: fleet
      team: platform
    name: fleet
    uid: 4b2aaf75-9498-4613-abe8-92d62e48db2e
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-31T07:17:56Z"
    labels:
      kubernetes.io/metadata.name: vault
    name: vault
    uid: 5c0dd0d5-542d-4257-80e4-2349d4b2da42
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-31T07:17:56Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    labels:
      clusterctl.cluster.x-k8s.io/move: portcullis
      portcullis.infrastructure.cluster.x-k8s.io/credentials: ""
    name: cloud
    namespace: fleet
    uid: c2e48bc4-f0b7-4b7f-bb3d-18df9b8646e4
  type: Opaque
- apiVersion: v1
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-31T07:17:56Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/credentials: lent
    name: cloud
    namespace: vault
    ownerReferences:
    - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
      kind: OpenStackClusterIdentity
      name: lent
      uid: 94e504d6-99b3-4eca-b870-75f9b58fb418
    uid: 4775db68-45c6-4680-b0f1-42d7ffd83e88
  type: Opaque
- apiVersion: v1
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-31T07:17:56Z"
    name: amphora-kubeconfig
    namespace: fleet
    uid: 2062bfe4-729b-47b7-894a-b0ae5bd38d06
  type: Opaque
- apiVersion: v1
  data:
    value: I2Nsb3VkLWNvbmZpZwo=
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-31T07:17:56Z"
    name: bootstrap
    namespace: fleet
    uid: c02db672-add0-4106-9563-404fbe79a4ce
  type: Opaque
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-31T07:17:56Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/credentials: ""
    name: provider
    namespace: fleet
    uid: 0261dee1-eb33-4e7b-a023-35e47bf30bbc
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    creationTimestamp: "2026-12-31T07:17:56Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    name: portcullis-token-provider
    namespace: fleet
    uid: ba4983bc-a73b-42af-8e1e-470c2eba84bb
  rules:
  - apiGroups:
    - ""
    resourceNames:
    - provider
    resources:
    - serviceaccounts/token
    verbs:
    - create
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    creationTimestamp: "2026-12-31T07:17:56Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    name: portcullis-token-provider
    namespace: fleet
    uid: 8903a899-1154-4e92-93fb-33a035447448
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: portcullis-token-provider
  subjects:
  - kind: ServiceAccount
    name: portcullis-manager
    namespace: portcullis-system
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: OpenStackClusterIdentity
  metadata:
    creationTimestamp: "2026-12-31T07:17:56Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    generation: 1
    name: lent
    uid: 94e504d6-99b3-4eca-b870-75f9b58fb418
  spec:
    namespaceSelector:
      matchLabels:
        team: platform
    secretRef:
      name: cloud
      namespace: vault
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: OpenStackIdentityProvider
  metadata:
    creationTimestamp: "2026-12-31T07:17:56Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    generation: 1
    name: keystone
    uid: 7e7130ef-4382-4c5a-ae9e-abc2c2f5b0f4
  spec:
    audience: keystone.example
    identityProvider: mgmt
    namespaceSelector:
      matchLabels:
        team: platform
    protocol: openid
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: OpenStackWorkloadIdentity
  metadata:
    creationTimestamp: "2026-12-31T07:17:56Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    generation: 1
    name: team
    namespace: fleet
    uid: c721f2a8-d96c-4096-85ad-3d28f8fbb2c9
  spec:
    projectID: 0123456789abcdef0123456789abcdef
    providerRef:
      name: keystone
    serviceAccountName: provider
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: OpenStackAccessPolicy
  metadata:
    creationTimestamp: "2026-12-31T07:17:56Z"
    generation: 1
    name: operator
    uid: 43909feb-d924-4835-b264-33b7d8ebf88f
  spec:
    alwaysAllow:
    - cidr: 192.0.2.0/28
      description: Operations
    namespaceSelector:
      matchLabels:
        team: platform
    shortestPrefix:
      ipv4: 16
      ipv6: 48
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T07:17:56Z"
      message: ""
      observedGeneration: 1
      reason: Compliant
      status: "True"
      type: Compliant
    violationCount: 0
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    generation: 2
    labels:
      env: prod
    name: amphora
    namespace: fleet
    uid: 504c93b0-d510-452a-ad4a-79b4ebf8b2f0
  spec:
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: OpenStackCluster
      name: amphora
  status:
    initialization:
      infrastructureProvisioned: true
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    generation: 2
    labels:
      env: prod
    name: ovn
    namespace: fleet
    uid: cad57f16-89ef-46b8-91a6-af2ad10bd1b3
  spec:
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: OpenStackCluster
      name: ovn
  status:
    initialization:
      infrastructureProvisioned: true
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    generation: 2
    labels:
      env: prod
    name: direct
    namespace: fleet
    uid: 378d2556-4231-48d6-9882-e350390a6788
  spec:
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: OpenStackCluster
      name: direct
  status:
    initialization:
      infrastructureProvisioned: true
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    generation: 2
    name: open
    namespace: fleet
    uid: 11c1aaac-c7d4-4ee3-a418-e0397570de52
  spec:
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: OpenStackCluster
      name: open
  status:
    initialization:
      infrastructureProvisioned: true
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: OpenStackAllowList
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    generation: 1
    labels:
      owner: network
    name: offices
    namespace: fleet
    uid: 307ffe20-ded1-44b4-a24f-ab362c9d7be9
  spec:
    clusterSelector:
      matchLabels:
        env: prod
    entries:
    - cidr: 203.0.113.0/28
      description: Office
  status:
    clusters: 3
    conditions:
    - lastTransitionTime: "2026-12-31T07:17:59Z"
      message: ""
      observedGeneration: 1
      reason: InForce
      status: "True"
      type: InForce
    inForce: 3
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: OpenStackAllowList
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    generation: 1
    name: visitors
    namespace: fleet
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: amphora
      uid: 504c93b0-d510-452a-ad4a-79b4ebf8b2f0
    uid: e067569c-eff6-425d-9df2-3a105b24359b
  spec:
    clusterName: amphora
    entries:
    - addedBy: admin
      cidr: 203.0.113.77
      description: Auditor
      expiresAt: "2200-01-01T00:00:00Z"
    - addedBy: admin
      cidr: 203.0.113.78
      description: Expired
      expiresAt: "2020-01-01T00:00:00Z"
  status:
    clusters: 1
    conditions:
    - lastTransitionTime: "2026-12-31T07:17:59Z"
      message: ""
      observedGeneration: 1
      reason: InForce
      status: "True"
      type: InForce
    inForce: 1
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackCluster
  metadata:
    annotations:
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: 45L2VVJ7EJIDLRAN6FEQRC5NYR
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=e30ace26ab6f605d65d9a401bfb01cbd
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:17:57Z"
    finalizers:
    - openstackcluster.infrastructure.cluster.x-k8s.io
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: amphora
    name: amphora
    namespace: fleet
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: amphora
      uid: 504c93b0-d510-452a-ad4a-79b4ebf8b2f0
    uid: 8e772365-f51a-452e-971d-c5a130eea19a
  spec:
    apiServerLoadBalancer:
      additionalPorts:
      - 8132
      allowedCIDRs:
      - 198.51.100.0/28
      enabled: true
      portAllowedCIDRs:
      - allowedCIDRs:
        - 198.51.100.128/28
        port: 8132
      restricted: true
    bastion:
      availabilityZone: nova
      enabled: true
      spec:
        flavor: m1.small
        image:
          filter:
            name: tiny
        rootVolume:
          sizeGiB: 1
        serverMetadata:
        - key: role
          value: jump
    controlPlaneEndpoint:
      host: 127.100.0.8
      port: 6443
    externalNetwork:
      filter:
        name: recorded
    gateway:
      allowedCIDRs:
      - 198.51.100.0/24
      enabled: true
    identityRef:
      cloudName: openstack
      name: cloud
      type: Secret
    managedSecurityGroups:
      allowAllInClusterTraffic: false
    managedSubnets:
    - cidr: 10.6.0.0/24
    tags:
    - fleet
  status:
    apiAccess:
      enforcedBy: Listener
      entries:
      - cidr: 198.51.100.0/28
        source: Spec
      - cidr: 203.0.113.0/28
        description: Office
        name: offices
        source: AllowList
      - cidr: 203.0.113.77/32
        description: Auditor
        expiresAt: "2200-01-01T00:00:00Z"
        name: visitors
        source: AllowList
      - cidr: 192.0.2.0/28
        description: Operations
        name: operator
        source: Policy
      - cidr: 127.0.0.1/32
        source: Management
      - cidr: 10.6.0.0/24
        source: Subnet
      - cidr: 127.100.0.2/32
        source: Router
      - cidr: 10.6.0.4/32
        source: Bastion
      - cidr: 127.100.0.9/32
        source: Bastion
      mode: Restricted
      ports:
      - allowedCIDRs:
        - 10.6.0.0/24
        - 10.6.0.4/32
        - 127.0.0.1/32
        - 127.100.0.2/32
        - 127.100.0.9/32
        - 198.51.100.128/28
        entries:
        - cidr: 198.51.100.128/28
          source: Spec
        - cidr: 127.0.0.1/32
          source: Management
        - cidr: 10.6.0.0/24
          source: Subnet
        - cidr: 127.100.0.2/32
          source: Router
        - cidr: 10.6.0.4/32
          source: Bastion
        - cidr: 127.100.0.9/32
          source: Bastion
        port: 8132
    apiServerLoadBalancer:
      allowedCIDRs:
      - 10.6.0.0/24
      - 10.6.0.4/32
      - 127.0.0.1/32
      - 127.100.0.2/32
      - 127.100.0.9/32
      - 192.0.2.0/28
      - 198.51.100.0/28
      - 203.0.113.0/28
      - 203.0.113.77/32
      id: 353c9501-a7ae-59b6-7214-fc78bb8efb85
      internalIP: 10.6.0.2
      ip: 127.100.0.8
      loadBalancerNetwork:
        id: cbf01b13-24f2-3b4a-ebda-8936a2bb1b5c
        name: k8s-clusterapi-cluster-fleet-amphora
        subnets:
        - cidr: 10.6.0.0/24
          id: 300e3220-4cd0-52bb-b287-1bfa05c64721
          name: k8s-clusterapi-cluster-fleet-amphora
          tags:
          - fleet
        tags:
        - fleet
      name: k8s-clusterapi-cluster-fleet-amphora-kubeapi
      pools:
      - id: 57a8fe91-de1f-826c-265e-f88cd4eaa084
        port: 6443
      - id: 4a3e9c0e-e1de-a1cb-40a8-c2541e104f79
        port: 8132
      portID: 4af09daf-17ff-f2ef-83ec-ada71f5cdebd
      provider: amphora
      tags:
      - fleet
      - portcullis.v1=e30ace26ab6f605d65d9a401bfb01cbd
    bastion:
      floatingIP: 127.100.0.9
      id: 98949942-88cd-55a3-79c9-1889028c0e7c
      ip: 10.6.0.4
      name: amphora-bastion
      resolved:
        flavorID: 3acbccb5-5023-517d-918c-e6b54dea9b7c
        imageID: a4d1684b-f5f9-06ac-45a9-0439376b2b67
        ports:
        - fixedIPs:
          - subnet: 300e3220-4cd0-52bb-b287-1bfa05c64721
          name: amphora-bastion-0
          networkID: cbf01b13-24f2-3b4a-ebda-8936a2bb1b5c
          securityGroups:
          - e87fbd8e-1755-e492-c81a-2d5d1f435c40
      resources:
        ports:
        - fixedIPs:
          - ipAddress: 10.6.0.4
            subnet: 300e3220-4cd0-52bb-b287-1bfa05c64721
          id: 259dc689-cbfa-6bcc-493f-d20a916ea953
          networkID: cbf01b13-24f2-3b4a-ebda-8936a2bb1b5c
      specChecksum: 5a88a742518b60e9
      state: ACTIVE
    bastionSecurityGroup:
      id: e87fbd8e-1755-e492-c81a-2d5d1f435c40
      name: k8s-cluster-fleet-amphora-secgroup-bastion
    checksums:
      access: f1247bcdaac3f3a7
      bastion: 7473fce5a292647a
      bastionGroup: 2aedb9564f431cae
      endpoint: bedf6cf3438f4638
      externalNetwork: ab8b1b9f1664d895
      failureDomains: 0cb6a6661c2009b8
      loadBalancer: c77d6e31234137a8
      login: 98e133bcb8b684ca
      network: 33b982f0e6cc8cd9
      pools: 3575c879f31dab5b
      router: 985aa2f5ba427a21
      securityGroups: 51751f04935a0e8c
      wayRound: 96c78b3f72fde8a7
    conditions:
    - lastTransitionTime: "2026-12-31T07:18:00Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:17:58Z"
      message: Only the 9 ranges in status.apiServerLoadBalancer.allowedCIDRs may
        connect
      observedGeneration: 2
      reason: Enforced
      status: "True"
      type: APIAccessEnforced
    - lastTransitionTime: "2026-12-31T07:17:58Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: APIEndpointReady
    - lastTransitionTime: "2026-12-31T07:17:58Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: BastionReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: FailureDomainsReady
    - lastTransitionTime: "2026-12-31T07:17:58Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: GatewayReady
    - lastTransitionTime: "2026-12-31T07:18:00Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: LoadBalancerReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: NetworkReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: RouterReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: SecurityGroupsReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    controlPlaneSecurityGroup:
      id: 3e22b55e-cdd7-65ce-6939-c9f248e7d002
      name: k8s-cluster-fleet-amphora-secgroup-controlplane
    discoveredRouterIPs:
    - 127.100.0.2
    externalNetwork:
      id: 3009be76-9fb8-f956-e841-3ee9f3e0836e
      name: recorded
    failureDomains:
    - controlPlane: true
      name: nova
    gateway:
      audience: portcullis-gateway/fleet/amphora
      caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSURDRENDQWZDZ0F3SUJBZ0lJZjBWS1AwVEtGUjh3RFFZSktvWklodmNOQVFFTEJRQXdJakVnTUI0R0ExVUUKQXd3WE1USTNMakF1TUM0eExXTmhRREUzT1RnM01ERTBOell3SGhjTk1qWXhNak14TURZeE56VTJXaGNOTWpjeApNak14TURZeE56VTJXakFpTVNBd0hnWURWUVFEREJjeE1qY3VNQzR3TGpFdFkyRkFNVGM1T0Rjd01UUTNOakNDCkFTSXdEUVlKS29aSWh2Y05BUUVCQlFBRGdnRVBBRENDQVFvQ2dnRUJBTlYvVXhWTUh2dUtISzVTQkxMMkhuMTUKWCtydnJmU2tkUmQ5WkFuMkFINHdxVXQxTjJCVkltOTFWNlFHajdkRzgzTW16NmJwOUloZXFrOXhYVm1PcjBBdQpmbnc3MXlkL1d3TEZmaTRiTWkzMEVIZG5xdXB1YWJ0YUV3a3VKZFR4UjBaeHdZci8rRXFUL21nNXNBOERrb1ArCnNvSUxOTFl6MVEvektNVTdMZWROM1lQcW4xeHJMeVpwMzVXc2djeEcyMDlYVGlCT0k4aDFRQ3ZSSmNhVzBQeXIKZERLUjlaUW9NTG0vM291OFlLRFgwTGFXdTlSMS94ZDIyd3RhOEFUREtUQWdqaHkrVks1NUNoQzMxWisrS1Z0UAp3YndmOC9Jbk5wZUdrVyt2S1JhUlIrNTRqNEdEbXRWMDRnVEJmN2Rsb0tQYnVzbHpYYnNQQXlVWkJHa1BRNDhDCkF3RUFBYU5DTUVBd0RnWURWUjBQQVFIL0JBUURBZ0trTUE4R0ExVWRFd0VCL3dRRk1BTUJBZjh3SFFZRFZSME8KQkJZRUZQTS9zVEpoVnRVamFyTEMveWdKZS9IWndzbG9NQTBHQ1NxR1NJYjNEUUVCQ3dVQUE0SUJBUUM1b3RVcwpaNWVmQ0JUUzNOeThub24xY1ozQjdrWTA1bEMrM0xDK3V6bXBwSWlmbVRLN0FWR1ViMGMvZVpLNXBQODR1d1NBCldCcmZvRlB1Lzc5R3kvOFhNNHR2Sm4rSVQydDF5VFltWG9qOHVKZzZCYm14SzNCellwNEpIbUhJcmxmRzZaS08KS1puR2RiS2x4MkdBN3VtTEQ4THVlNVZZZ0NEam9YMVlQYWNBUXp2clhKU216Wm52QWhjNHFyNmdnVERwR1ZHRApJV0xBZGRIdlVEYXp0eHI0TzVrb3Q1cEcxNmpHdElBRkpwTis1QjBvWGd3ZmUzdTVVYU4xUFRycmozRTg0VUdlCkhwR3NxMktvS3BFZ0N1VFJQL3NUZkJRRE5DMEtHZ0h6bDFpZkZoQTRUSTNXaCtjNVRsZjZ1K1hRcEtsbXJlc28KaDNlR3pxeDd4aWVaaStXZAotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
      url: https://127.0.0.1:23556/clusters/fleet/amphora
    identity:
      method: Password
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-43cf20e62c01
      region: RegionOne
      userID: af0476513833ffe699e2a1d04762be8d
      userName: user-af0476513833
    initialization:
      provisioned: true
    network:
      id: cbf01b13-24f2-3b4a-ebda-8936a2bb1b5c
      name: k8s-clusterapi-cluster-fleet-amphora
      subnets:
      - cidr: 10.6.0.0/24
        id: 300e3220-4cd0-52bb-b287-1bfa05c64721
        name: k8s-clusterapi-cluster-fleet-amphora
        tags:
        - fleet
      tags:
      - fleet
    ownerID: 45L2VVJ7EJIDLRAN6FEQRC5NYR
    primarySubnetID: 300e3220-4cd0-52bb-b287-1bfa05c64721
    ready: true
    router:
      id: 6b2269d0-d77f-0953-2e23-e973816a0fd8
      ips:
      - 127.100.0.2
      name: k8s-clusterapi-cluster-fleet-amphora
      tags:
      - fleet
    workerSecurityGroup:
      id: e4002759-381f-93aa-2209-97b807886d87
      name: k8s-cluster-fleet-amphora-secgroup-worker
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackCluster
  metadata:
    annotations:
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: OPPSHS25NEUU3N6RZRFSOAVNMP
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=4841dce416789bc0a6c92b211c20c024
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:17:57Z"
    finalizers:
    - openstackcluster.infrastructure.cluster.x-k8s.io
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: ovn
    name: ovn
    namespace: fleet
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: ovn
      uid: cad57f16-89ef-46b8-91a6-af2ad10bd1b3
    uid: 4af2f1fd-d206-409a-918d-f18320e54f94
  spec:
    apiServerLoadBalancer:
      additionalPorts:
      - 8132
      allowedCIDRs:
      - 198.51.100.0/28
      enabled: true
      portAllowedCIDRs:
      - allowedCIDRs:
        - 198.51.100.128/28
        port: 8132
      provider: ovn
      restricted: true
    controlPlaneEndpoint:
      host: 127.100.0.10
      port: 6443
    externalNetwork:
      filter:
        name: recorded
    identityRef:
      cloudName: openstack
      name: lent
      type: ClusterIdentity
    managedSecurityGroups:
      allowAllInClusterTraffic: false
    managedSubnets:
    - cidr: 10.7.0.0/24
  status:
    apiAccess:
      enforcedBy: SecurityGroup
      entries:
      - cidr: 198.51.100.0/28
        source: Spec
      - cidr: 203.0.113.0/28
        description: Office
        name: offices
        source: AllowList
      - cidr: 192.0.2.0/28
        description: Operations
        name: operator
        source: Policy
      - cidr: 127.0.0.1/32
        source: Management
      - cidr: 10.7.0.0/24
        source: Subnet
      - cidr: 127.100.0.3/32
        source: Router
      mode: Restricted
      ports:
      - allowedCIDRs:
        - 10.7.0.0/24
        - 127.0.0.1/32
        - 127.100.0.3/32
        - 198.51.100.128/28
        entries:
        - cidr: 198.51.100.128/28
          source: Spec
        - cidr: 127.0.0.1/32
          source: Management
        - cidr: 10.7.0.0/24
          source: Subnet
        - cidr: 127.100.0.3/32
          source: Router
        port: 8132
    apiServerLoadBalancer:
      allowedCIDRs:
      - 10.7.0.0/24
      - 127.0.0.1/32
      - 127.100.0.3/32
      - 192.0.2.0/28
      - 198.51.100.0/28
      - 203.0.113.0/28
      id: 8dc788d3-8db6-348e-8f46-d7f3e6d9ab24
      internalIP: 10.7.0.2
      ip: 127.100.0.10
      loadBalancerNetwork:
        id: 4475caab-ded3-0f82-666b-36378f126e65
        name: k8s-clusterapi-cluster-fleet-ovn
        subnets:
        - cidr: 10.7.0.0/24
          id: 7a13e8d3-63bb-bf38-1b64-6eaf341c9735
          name: k8s-clusterapi-cluster-fleet-ovn
      name: k8s-clusterapi-cluster-fleet-ovn-kubeapi
      pools:
      - id: 153c0aa7-ca89-24a8-0aae-ebdfab395556
        port: 6443
      - id: a6e9b885-09e3-80c4-0220-60e9a7317459
        port: 8132
      portID: d2a3cbbc-6db9-80b6-f57e-59e158928516
      provider: ovn
      tags:
      - portcullis.v1=4841dce416789bc0a6c92b211c20c024
    checksums:
      access: 1006e9f389536e46
      bastion: 7ebba0e76eab0fd8
      bastionGroup: 74234e98afe7498f
      endpoint: 37e58151451024f7
      externalNetwork: ab8b1b9f1664d895
      failureDomains: 0cb6a6661c2009b8
      loadBalancer: 0adf33de0bfe16b7
      login: 4750d2f465722890
      network: 375e31f7286f264e
      pools: 1096239c2bc06de8
      router: c2d50efdb5899e10
      securityGroups: 72e9aa31f1956693
      wayRound: c00fd2c1f26d5c05
    conditions:
    - lastTransitionTime: "2026-12-31T07:17:59Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:17:58Z"
      message: Only the 6 ranges in status.apiServerLoadBalancer.allowedCIDRs may
        connect
      observedGeneration: 2
      reason: Enforced
      status: "True"
      type: APIAccessEnforced
    - lastTransitionTime: "2026-12-31T07:17:58Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: APIEndpointReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: BastionReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: FailureDomainsReady
    - lastTransitionTime: "2026-12-31T07:17:59Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: LoadBalancerReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: NetworkReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: RouterReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: SecurityGroupsReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    controlPlaneSecurityGroup:
      id: d2ce6567-945c-9d39-be8c-889ce7764a93
      name: k8s-cluster-fleet-ovn-secgroup-controlplane
    discoveredRouterIPs:
    - 127.100.0.3
    externalNetwork:
      id: 3009be76-9fb8-f956-e841-3ee9f3e0836e
      name: recorded
    failureDomains:
    - controlPlane: true
      name: nova
    identity:
      method: Password
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-43cf20e62c01
      region: RegionOne
      userID: af0476513833ffe699e2a1d04762be8d
      userName: user-af0476513833
    initialization:
      provisioned: true
    network:
      id: 4475caab-ded3-0f82-666b-36378f126e65
      name: k8s-clusterapi-cluster-fleet-ovn
      subnets:
      - cidr: 10.7.0.0/24
        id: 7a13e8d3-63bb-bf38-1b64-6eaf341c9735
        name: k8s-clusterapi-cluster-fleet-ovn
    ownerID: OPPSHS25NEUU3N6RZRFSOAVNMP
    primarySubnetID: 7a13e8d3-63bb-bf38-1b64-6eaf341c9735
    ready: true
    router:
      id: acd353bd-7337-2a0a-0d84-a68b9973ce85
      ips:
      - 127.100.0.3
      name: k8s-clusterapi-cluster-fleet-ovn
    workerSecurityGroup:
      id: 533903e6-8327-79a1-ed05-4a44d445bf96
      name: k8s-cluster-fleet-ovn-secgroup-worker
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackCluster
  metadata:
    annotations:
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: ZPO26FPSBDYCY5ZXYNFP7DM6Q2
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=ed910fcdb1de7fc2b2b57b5eafecf6fd
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:17:57Z"
    finalizers:
    - openstackcluster.infrastructure.cluster.x-k8s.io
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: direct
    name: direct
    namespace: fleet
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: direct
      uid: 378d2556-4231-48d6-9882-e350390a6788
    uid: 7ffe49d5-2177-4276-9e76-05ee9e5f9f21
  spec:
    apiServerLoadBalancer:
      allowedCIDRs:
      - 198.51.100.0/28
      enabled: false
    controlPlaneEndpoint:
      host: 127.100.0.5
      port: 6443
    externalNetwork:
      filter:
        name: recorded
    identityRef:
      name: team
      type: WorkloadIdentity
    managedSecurityGroups:
      allowAllInClusterTraffic: false
    managedSubnets:
    - cidr: 10.8.0.0/24
  status:
    apiAccess:
      enforcedBy: SecurityGroup
      entries:
      - cidr: 198.51.100.0/28
        source: Spec
      - cidr: 203.0.113.0/28
        description: Office
        name: offices
        source: AllowList
      - cidr: 192.0.2.0/28
        description: Operations
        name: operator
        source: Policy
      - cidr: 127.0.0.1/32
        source: Management
      - cidr: 10.8.0.0/24
        source: Subnet
      - cidr: 127.100.0.4/32
        source: Router
      - cidr: 127.100.0.5/32
        source: Node
      mode: Restricted
    apiServerLoadBalancer:
      allowedCIDRs:
      - 10.8.0.0/24
      - 127.0.0.1/32
      - 127.100.0.4/32
      - 127.100.0.5/32
      - 192.0.2.0/28
      - 198.51.100.0/28
      - 203.0.113.0/28
    checksums:
      access: ef4effb53458968d
      bastion: 7ebba0e76eab0fd8
      bastionGroup: 74234e98afe7498f
      endpoint: 833c800751881163
      externalNetwork: ab8b1b9f1664d895
      failureDomains: 0cb6a6661c2009b8
      loadBalancer: 44a7b098e5f6788a
      login: d0cd3b8688fe4a8b
      network: e568aea0f6fe7624
      pools: 64fd1885daff4fa8
      router: 1bfaa5386ccfde88
      securityGroups: c16ab40a54e8ed1e
      wayRound: 76235f36506a7e82
    conditions:
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:18:03Z"
      message: Only the 7 ranges in status.apiServerLoadBalancer.allowedCIDRs may
        connect
      observedGeneration: 2
      reason: Enforced
      status: "True"
      type: APIAccessEnforced
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: APIEndpointReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: BastionReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: FailureDomainsReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: LoadBalancerReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: NetworkReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: RouterReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: SecurityGroupsReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    controlPlaneSecurityGroup:
      id: 2bfe0bf4-e30d-8cca-8775-020f6c35e528
      name: k8s-cluster-fleet-direct-secgroup-controlplane
    discoveredRouterIPs:
    - 127.100.0.4
    externalNetwork:
      id: 3009be76-9fb8-f956-e841-3ee9f3e0836e
      name: recorded
    failureDomains:
    - controlPlane: true
      name: nova
    identity:
      method: WorkloadIdentity
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-43cf20e62c01
      region: RegionOne
      userID: e9590982229e379ddcea75e5a645dd5d
      userName: user-e9590982229e
    initialization:
      provisioned: true
    network:
      id: 07066fc4-246b-9e77-28c0-748479f9493a
      name: k8s-clusterapi-cluster-fleet-direct
      subnets:
      - cidr: 10.8.0.0/24
        id: 1c4f1870-781e-c820-802a-d710c84a784e
        name: k8s-clusterapi-cluster-fleet-direct
    ownerID: ZPO26FPSBDYCY5ZXYNFP7DM6Q2
    primarySubnetID: 1c4f1870-781e-c820-802a-d710c84a784e
    ready: true
    router:
      id: 7a03bf5d-99e1-22a1-3527-536ee94f3993
      ips:
      - 127.100.0.4
      name: k8s-clusterapi-cluster-fleet-direct
    workerSecurityGroup:
      id: 78a182ed-0300-920d-d36e-bcfcfc5c7750
      name: k8s-cluster-fleet-direct-secgroup-worker
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackCluster
  metadata:
    annotations:
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: 3DB7SAPP6RH33VSK4Z6QZXBEKG
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=558ad1f7352b66b949df832bb7fdc05a
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:17:57Z"
    finalizers:
    - openstackcluster.infrastructure.cluster.x-k8s.io
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: open
    name: open
    namespace: fleet
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: open
      uid: 11c1aaac-c7d4-4ee3-a418-e0397570de52
    uid: ae518bb2-1ecb-4400-8621-c7cc9e38df63
  spec:
    apiServerLoadBalancer:
      enabled: true
    controlPlaneEndpoint:
      host: 127.100.0.7
      port: 6443
    externalNetwork:
      filter:
        name: recorded
    identityRef:
      cloudName: openstack
      name: cloud
      type: Secret
    managedSecurityGroups:
      allowAllInClusterTraffic: false
    managedSubnets:
    - cidr: 10.6.0.0/24
  status:
    apiAccess:
      mode: Open
    apiServerLoadBalancer:
      id: 9b5c2117-e4bc-efd3-52f2-80b7ec4b76fc
      internalIP: 10.6.0.2
      ip: 127.100.0.7
      loadBalancerNetwork:
        id: a7ed1dc9-e1da-125c-a106-fc0d33bf8600
        name: k8s-clusterapi-cluster-fleet-open
        subnets:
        - cidr: 10.6.0.0/24
          id: 3a90cfcf-887f-2a48-05e4-514ed09e3ad1
          name: k8s-clusterapi-cluster-fleet-open
      name: k8s-clusterapi-cluster-fleet-open-kubeapi
      pools:
      - id: 48e16dd9-1632-a28c-e3cf-fccf7b391564
        port: 6443
      portID: ae3ccf86-8c7a-fb90-cbf4-6b537533ddb7
      provider: amphora
      tags:
      - portcullis.v1=558ad1f7352b66b949df832bb7fdc05a
    checksums:
      access: 7647d16e081e385f
      bastion: 7ebba0e76eab0fd8
      bastionGroup: 74234e98afe7498f
      endpoint: ef2c3361236ef295
      externalNetwork: ab8b1b9f1664d895
      failureDomains: 0cb6a6661c2009b8
      loadBalancer: 93cad19142ff71ab
      login: 98e133bcb8b684ca
      network: cddb5c97650b528d
      pools: 12ba1255bf897591
      router: d37e51384ebee565
      securityGroups: 240360a8a20578d2
      wayRound: 7b5c9c3270bc73c0
    conditions:
    - lastTransitionTime: "2026-12-31T07:17:58Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: Anyone may connect to the API; set spec.apiServerLoadBalancer.allowedCIDRs
        to restrict it
      observedGeneration: 2
      reason: Open
      status: "False"
      type: APIAccessEnforced
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: APIEndpointReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: BastionReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: FailureDomainsReady
    - lastTransitionTime: "2026-12-31T07:17:58Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: LoadBalancerReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: NetworkReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: RouterReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: SecurityGroupsReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    controlPlaneSecurityGroup:
      id: 8c4850b9-3bef-6017-d57d-8fbe573e6a7f
      name: k8s-cluster-fleet-open-secgroup-controlplane
    discoveredRouterIPs:
    - 127.100.0.6
    externalNetwork:
      id: 3009be76-9fb8-f956-e841-3ee9f3e0836e
      name: recorded
    failureDomains:
    - controlPlane: true
      name: nova
    identity:
      method: Password
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-43cf20e62c01
      region: RegionOne
      userID: af0476513833ffe699e2a1d04762be8d
      userName: user-af0476513833
    initialization:
      provisioned: true
    network:
      id: a7ed1dc9-e1da-125c-a106-fc0d33bf8600
      name: k8s-clusterapi-cluster-fleet-open
      subnets:
      - cidr: 10.6.0.0/24
        id: 3a90cfcf-887f-2a48-05e4-514ed09e3ad1
        name: k8s-clusterapi-cluster-fleet-open
    ownerID: 3DB7SAPP6RH33VSK4Z6QZXBEKG
    primarySubnetID: 3a90cfcf-887f-2a48-05e4-514ed09e3ad1
    ready: true
    router:
      id: c0e0781f-ba54-d962-8bdb-f5c6444415b5
      ips:
      - 127.100.0.6
      name: k8s-clusterapi-cluster-fleet-open
    workerSecurityGroup:
      id: d2e48e6f-b896-e9c4-195a-75cdcdecf5c7
      name: k8s-cluster-fleet-open-secgroup-worker
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: ClusterAccessGrant
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    finalizers:
    - clusteraccessgrant.infrastructure.cluster.x-k8s.io
    generation: 1
    name: deploy
    namespace: fleet
    uid: 46ddbdde-e99c-47c1-bcd4-48cfca95487e
  spec:
    access:
    - clusterRole: edit
      namespaces:
      - default
    - clusterRole: view
      clusterWide: true
    clusterName: amphora
    expiresAt: "2200-01-01T00:00:00Z"
    subjects:
    - serviceAccount:
        name: deployer
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T07:17:58Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    group: portcullis:grant:deploy
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackMachineTemplate
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    generation: 1
    name: nodes
    namespace: fleet
    uid: de7caced-4688-4f57-b3e1-d24a060c916f
  spec:
    template:
      spec:
        additionalBlockDevices:
        - name: data
          sizeGiB: 3
          storage:
            type: Volume
        flavor: m1.small
        image:
          filter:
            name: tiny
        rootVolume:
          sizeGiB: 2
        trunk: true
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: amphora
      cluster.x-k8s.io/control-plane: ""
    name: amphora-cp
    namespace: fleet
    uid: 3a23581b-2812-40a1-99ba-a97a3512dd72
  spec:
    bootstrap:
      dataSecretName: bootstrap
    clusterName: amphora
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: OpenStackMachine
      name: amphora-cp
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackMachine
  metadata:
    annotations:
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: SREOKUSABRYKDI5YOSJE24QM3H
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=554625033dd873dc65792e9361735f18
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:17:57Z"
    finalizers:
    - openstackmachine.infrastructure.cluster.x-k8s.io
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: amphora
      cluster.x-k8s.io/control-plane: ""
    name: amphora-cp
    namespace: fleet
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      name: amphora-cp
      uid: 3a23581b-2812-40a1-99ba-a97a3512dd72
    uid: bb01dcb9-5c0c-4153-9234-613c0bc73d0c
  spec:
    additionalBlockDevices:
    - name: data
      sizeGiB: 3
      storage:
        type: Volume
    flavor: m1.small
    image:
      filter:
        name: tiny
    providerID: openstack:///6f21fe6a-6fe7-16f8-f455-199f39dc18fe
    rootVolume:
      sizeGiB: 2
    trunk: true
  status:
    addresses:
    - address: 10.6.0.5
      type: InternalIP
    - address: amphora-cp
      type: InternalDNS
    checksums:
      floatingAddress: 74234e98afe7498f
      login: 98e133bcb8b684ca
      members: 4fdb91b23a5a0ee9
      ports: 79cd726b7b9b26c8
      server: 5e3840cd8a895877
    conditions:
    - lastTransitionTime: "2026-12-31T07:18:02Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:18:02Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: APIServerIngressReady
    - lastTransitionTime: "2026-12-31T07:18:01Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: InstanceReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    failureDomain: nova
    identity:
      method: Password
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-43cf20e62c01
      region: RegionOne
      userID: af0476513833ffe699e2a1d04762be8d
      userName: user-af0476513833
    initialization:
      provisioned: true
    instanceID: 6f21fe6a-6fe7-16f8-f455-199f39dc18fe
    instanceState: ACTIVE
    ownerID: SREOKUSABRYKDI5YOSJE24QM3H
    ready: true
    resolved:
      flavorID: 3acbccb5-5023-517d-918c-e6b54dea9b7c
      imageID: a4d1684b-f5f9-06ac-45a9-0439376b2b67
      ports:
      - fixedIPs:
        - subnet: 300e3220-4cd0-52bb-b287-1bfa05c64721
        name: amphora-cp-0
        networkID: cbf01b13-24f2-3b4a-ebda-8936a2bb1b5c
        securityGroups:
        - 3e22b55e-cdd7-65ce-6939-c9f248e7d002
        trunk: true
    resources:
      ports:
      - fixedIPs:
        - ipAddress: 10.6.0.5
          subnet: 300e3220-4cd0-52bb-b287-1bfa05c64721
        id: b87b09ac-5f2f-f4b8-126c-a7f3c0c82cf5
        networkID: cbf01b13-24f2-3b4a-ebda-8936a2bb1b5c
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: amphora
    name: amphora-worker
    namespace: fleet
    uid: 38f1d2d0-4b1c-400a-814b-5f206164cdb8
  spec:
    bootstrap:
      dataSecretName: bootstrap
    clusterName: amphora
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: OpenStackMachine
      name: amphora-worker
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackMachine
  metadata:
    annotations:
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: UKGSFMCB3UYE3RQUJYGPUHWAN3
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=23a8c24704d87013c06f2a43f2b517b8
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:17:57Z"
    finalizers:
    - openstackmachine.infrastructure.cluster.x-k8s.io
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: amphora
    name: amphora-worker
    namespace: fleet
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      name: amphora-worker
      uid: 38f1d2d0-4b1c-400a-814b-5f206164cdb8
    uid: f5d9c741-dc4a-405a-a626-f4226aa3fa55
  spec:
    additionalBlockDevices:
    - name: data
      sizeGiB: 3
      storage:
        type: Volume
    flavor: m1.small
    image:
      filter:
        name: tiny
    providerID: openstack:///6794cf92-c0ee-462a-aee2-dd08828d536e
    rootVolume:
      sizeGiB: 2
    trunk: true
  status:
    addresses:
    - address: 10.6.0.6
      type: InternalIP
    - address: amphora-worker
      type: InternalDNS
    checksums:
      floatingAddress: 74234e98afe7498f
      login: 98e133bcb8b684ca
      members: 74234e98afe7498f
      ports: 8c3062d3b772d811
      server: 18dfb29487e16469
    conditions:
    - lastTransitionTime: "2026-12-31T07:18:01Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:18:01Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: InstanceReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    failureDomain: nova
    identity:
      method: Password
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-43cf20e62c01
      region: RegionOne
      userID: af0476513833ffe699e2a1d04762be8d
      userName: user-af0476513833
    initialization:
      provisioned: true
    instanceID: 6794cf92-c0ee-462a-aee2-dd08828d536e
    instanceState: ACTIVE
    ownerID: UKGSFMCB3UYE3RQUJYGPUHWAN3
    ready: true
    resolved:
      flavorID: 3acbccb5-5023-517d-918c-e6b54dea9b7c
      imageID: a4d1684b-f5f9-06ac-45a9-0439376b2b67
      ports:
      - fixedIPs:
        - subnet: 300e3220-4cd0-52bb-b287-1bfa05c64721
        name: amphora-worker-0
        networkID: cbf01b13-24f2-3b4a-ebda-8936a2bb1b5c
        securityGroups:
        - e4002759-381f-93aa-2209-97b807886d87
        trunk: true
    resources:
      ports:
      - fixedIPs:
        - ipAddress: 10.6.0.6
          subnet: 300e3220-4cd0-52bb-b287-1bfa05c64721
        id: b6ef8e4a-d6f8-afed-a2d1-eb65dac67725
        networkID: cbf01b13-24f2-3b4a-ebda-8936a2bb1b5c
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: ovn
      cluster.x-k8s.io/control-plane: ""
    name: ovn-cp
    namespace: fleet
    uid: 92d75498-7f78-4470-b75a-0309b3c5a4f9
  spec:
    bootstrap:
      dataSecretName: bootstrap
    clusterName: ovn
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: OpenStackMachine
      name: ovn-cp
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackMachine
  metadata:
    annotations:
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: 7TY5QTOUTHKS627GLXD3XZHM6O
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=40c3567a7ad952c90219e684793bb0bd
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:17:57Z"
    finalizers:
    - openstackmachine.infrastructure.cluster.x-k8s.io
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: ovn
      cluster.x-k8s.io/control-plane: ""
    name: ovn-cp
    namespace: fleet
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      name: ovn-cp
      uid: 92d75498-7f78-4470-b75a-0309b3c5a4f9
    uid: 3fb3c42c-f8c7-4b2f-9b06-b305ec552d49
  spec:
    flavor: m1.small
    image:
      filter:
        name: tiny
    providerID: openstack:///cdc72e06-2ca6-c724-d1d3-873d7d823ebb
  status:
    addresses:
    - address: 10.7.0.4
      type: InternalIP
    - address: ovn-cp
      type: InternalDNS
    checksums:
      floatingAddress: 74234e98afe7498f
      login: 4750d2f465722890
      members: a24bfcb5e2b88fbd
      ports: 89ce16501dc8ee03
      server: cd13339ed89e5f9f
    conditions:
    - lastTransitionTime: "2026-12-31T07:18:01Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:18:01Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: APIServerIngressReady
    - lastTransitionTime: "2026-12-31T07:18:00Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: InstanceReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    failureDomain: nova
    identity:
      method: Password
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-43cf20e62c01
      region: RegionOne
      userID: af0476513833ffe699e2a1d04762be8d
      userName: user-af0476513833
    initialization:
      provisioned: true
    instanceID: cdc72e06-2ca6-c724-d1d3-873d7d823ebb
    instanceState: ACTIVE
    ownerID: 7TY5QTOUTHKS627GLXD3XZHM6O
    ready: true
    resolved:
      flavorID: 3acbccb5-5023-517d-918c-e6b54dea9b7c
      imageID: a4d1684b-f5f9-06ac-45a9-0439376b2b67
      ports:
      - fixedIPs:
        - subnet: 7a13e8d3-63bb-bf38-1b64-6eaf341c9735
        name: ovn-cp-0
        networkID: 4475caab-ded3-0f82-666b-36378f126e65
        securityGroups:
        - d2ce6567-945c-9d39-be8c-889ce7764a93
    resources:
      ports:
      - fixedIPs:
        - ipAddress: 10.7.0.4
          subnet: 7a13e8d3-63bb-bf38-1b64-6eaf341c9735
        id: 3b40d295-95ea-0a63-f3c6-7096d13da63f
        networkID: 4475caab-ded3-0f82-666b-36378f126e65
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: direct
      cluster.x-k8s.io/control-plane: ""
    name: direct-cp
    namespace: fleet
    uid: aadae37f-556f-406d-9517-3372ea7dc0fe
  spec:
    bootstrap:
      dataSecretName: bootstrap
    clusterName: direct
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: OpenStackMachine
      name: direct-cp
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackMachine
  metadata:
    annotations:
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: FX66A6UTIDCZ64WMVTLJQTRNVY
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=7623cbd8626f73aae7c09c383d730c91
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:17:57Z"
    finalizers:
    - openstackmachine.infrastructure.cluster.x-k8s.io
    generation: 2
    labels:
      cluster.x-k8s.io/cluster-name: direct
      cluster.x-k8s.io/control-plane: ""
    name: direct-cp
    namespace: fleet
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      name: direct-cp
      uid: aadae37f-556f-406d-9517-3372ea7dc0fe
    uid: 8e1629f4-380d-4515-b6a5-fd803b50e9ab
  spec:
    flavor: m1.small
    image:
      filter:
        name: tiny
    providerID: openstack:///668cd44a-42cc-1587-6324-9af47523e4f7
  status:
    addresses:
    - address: 10.8.0.2
      type: InternalIP
    - address: 127.100.0.5
      type: ExternalIP
    - address: direct-cp
      type: InternalDNS
    checksums:
      floatingAddress: 74234e98afe7498f
      login: d0cd3b8688fe4a8b
      members: 74234e98afe7498f
      ports: ea60a03a6e8afe9c
      server: b8f6f541d4326225
    conditions:
    - lastTransitionTime: "2026-12-31T07:18:00Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:18:00Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: InstanceReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    failureDomain: nova
    identity:
      method: WorkloadIdentity
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-43cf20e62c01
      region: RegionOne
      userID: e9590982229e379ddcea75e5a645dd5d
      userName: user-e9590982229e
    initialization:
      provisioned: true
    instanceID: 668cd44a-42cc-1587-6324-9af47523e4f7
    instanceState: ACTIVE
    ownerID: FX66A6UTIDCZ64WMVTLJQTRNVY
    ready: true
    resolved:
      flavorID: 3acbccb5-5023-517d-918c-e6b54dea9b7c
      imageID: a4d1684b-f5f9-06ac-45a9-0439376b2b67
      ports:
      - fixedIPs:
        - subnet: 1c4f1870-781e-c820-802a-d710c84a784e
        name: direct-cp-0
        networkID: 07066fc4-246b-9e77-28c0-748479f9493a
        securityGroups:
        - 2bfe0bf4-e30d-8cca-8775-020f6c35e528
    resources:
      ports:
      - fixedIPs:
        - ipAddress: 10.8.0.2
          subnet: 1c4f1870-781e-c820-802a-d710c84a784e
        id: dc9b1aa1-9e79-7d6b-ec5a-0e23f716748d
        networkID: 07066fc4-246b-9e77-28c0-748479f9493a
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: open
    name: open-unbuilt
    namespace: fleet
    uid: 5a46d861-b016-43d0-b93d-95110e0ef80f
  spec:
    bootstrap:
      dataSecretName: bootstrap
    clusterName: open
    infrastructureRef:
      apiGroup: infrastructure.cluster.x-k8s.io
      kind: OpenStackMachine
      name: open-unbuilt
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackMachine
  metadata:
    annotations:
      cluster.x-k8s.io/paused: ""
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: R35E7CKI2EMVCLUXRN5TJTCVBO
    creationTimestamp: "2026-12-31T07:17:57Z"
    finalizers:
    - openstackmachine.infrastructure.cluster.x-k8s.io
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: open
    name: open-unbuilt
    namespace: fleet
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Machine
      name: open-unbuilt
      uid: 5a46d861-b016-43d0-b93d-95110e0ef80f
    uid: f3b1c358-e18d-4364-9c86-2a8a067a89c6
  spec:
    additionalBlockDevices:
    - name: data
      sizeGiB: 3
      storage:
        type: Volume
    flavor: m1.small
    image:
      filter:
        name: tiny
    rootVolume:
      sizeGiB: 2
    sshKeyName: missing
    trunk: true
  status:
    checksums:
      floatingAddress: 74234e98afe7498f
      login: 98e133bcb8b684ca
      members: 74234e98afe7498f
    conditions:
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: 'create the server: Nova answered 400 Bad Request: Invalid key_name
        provided; correct the setting that it names'
      observedGeneration: 1
      reason: InvalidRequest
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: 'create the server: Nova answered 400 Bad Request: Invalid key_name
        provided; correct the setting that it names'
      observedGeneration: 1
      reason: InvalidRequest
      status: "False"
      type: InstanceReady
    - lastTransitionTime: "2026-12-31T07:17:57Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:18:01Z"
      message: The Cluster has spec.paused, or this object has the cluster.x-k8s.io/paused
        annotation
      observedGeneration: 1
      reason: Paused
      status: "True"
      type: Paused
    identity:
      method: Password
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-43cf20e62c01
      region: RegionOne
      userID: af0476513833ffe699e2a1d04762be8d
      userName: user-af0476513833
    ownerID: R35E7CKI2EMVCLUXRN5TJTCVBO
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: OpenStackAllow
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    generation: 2
    name: offices
    namespace: fleet
    uid: d450552a-4ac0-4a94-862a-acdb69e29e09
  spec:
    home: d450552a-4ac0-4a94-862a-acdb69e29e09
    list:
      metadata:
        labels:
          owner: network
      spec:
        clusterSelector:
          matchLabels:
            env: prod
        entries:
        - cidr: 203.0.113.0/28
          description: Office
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: OpenStackAllow
  metadata:
    creationTimestamp: "2026-12-31T07:17:57Z"
    generation: 2
    name: visitors
    namespace: fleet
    uid: 7502f52c-a08f-414f-945e-52d15828f793
  spec:
    home: 7502f52c-a08f-414f-945e-52d15828f793
    list:
      metadata:
        ownerReferences:
        - apiVersion: cluster.x-k8s.io/v1beta2
          kind: Cluster
          name: amphora
          uid: ""
      spec:
        clusterName: amphora
        entries:
        - addedBy: admin
          cidr: 203.0.113.77
          description: Auditor
          expiresAt: "2200-01-01T00:00:00Z"
        - addedBy: admin
          cidr: 203.0.113.78
          description: Expired
          expiresAt: "2020-01-01T00:00:00Z"
- apiVersion: v1
  data:
    route.v1.json: eyJhY2NvdW50VUlEIjoiMTNlODUyMmYtMWY0MS00MTcxLTlhNTAtOTEyNzkxY2UyZTk5IiwiY2EiOiJMUzB0TFMxQ1JVZEpUaUJEUlZKVVNVWkpRMEZVUlMwdExTMHRDazFKU1VSTGFrTkRRV2hMWjBGM1NVSkJaMGxKUjBNdlEyaFdURzVoVkdOM1JGRlpTa3R2V2tsb2RtTk9RVkZGVEVKUlFYZEpha1ZuVFVJMFIwRXhWVVVLUVhkM1dFMVVTVE5NYWtGMVRVTTBlRXhYVG1oUlJFVXpUMVJuTTAxRVJUQk9hbEYzU0doalRrMXFXWGhOYWsxNFRVUlplRTU2VVRCWGFHTk9UV3BqZUFwTmFrMTRUVVJaZUU1NlVUQlhha0ZtVFZJd2QwZDNXVVJXVVZGRVJFSlJlRTFxWTNWTlF6UjNUR3BHUVUxVVl6VlBSR04zVFZSUk1rNUVRME5CVTBsM0NrUlJXVXBMYjFwSmFIWmpUa0ZSUlVKQ1VVRkVaMmRGVUVGRVEwTkJVVzlEWjJkRlFrRk5hVlE0U1U4MFIzVlRlbXR3YzJ4M1RYUXpXVEZ0ZGtoWlNWa0tiREY1U2pGRWIwTlhXRTV2UkRaR2JuVlhPRGwwT1ZSYWRVMU9TazVzTTNvck5FNWhZWE0zYzFKRWJXZEtiRGRtUnk5RGJVbFpNM0JEU2tOblJrOWhOZ294UzFseE9YZE1OaTl1V1RGb01IWTJha04zTjIwME1taFRNa2RaY0ZSVFVrMU5hMVJtYkhwRGNWRmFaVnBYYldvM1RHNWhVbWxUTDJWM2RrZHJZVTlrQ2xkT1FsVkxhbmxWT1ZCT1V6UmxTbFp0ZFRoVWRGUXpVRlZMUTNOblpXWnhWbkZwV0hOTWFYRkZWalpSUVM5SVdERkRRbTVNYUhKcllsTlBjM1IwVnpZS1Z6RkxNV28wVlU0dmRIbExUVWhWU0daWFMyNVROVEJ2YUZrdlZYZHBlUzk1TlhCTVVVMVpVVGx2WkdwRlVISjRXakkxVmswMVZrWnFTRFZGYzJ0SFlRcFVMMGRMVjJ4Q05XbDVXSE5qUTFwTFUwZExVRUZPTDJkUk5EWmhjVkV2T0cwdlZHWjJPWFpyZUVjMmMzSnlRaloyVTBZclRYWm9OVUpGUlVOQmQwVkJDa0ZoVG01TlIxVjNSR2RaUkZaU01GQkJVVWd2UWtGUlJFRm5WMmROUWsxSFFURlZaRXBSVVUxTlFXOUhRME56UjBGUlZVWkNkMDFDVFVGM1IwRXhWV1FLUlhkRlFpOTNVVU5OUVVGM1NIZFpSRlpTTUdwQ1FtZDNSbTlCVlZaNFJuUkxiakVyUTBVMlRrdEpjRVJHS3paUGJYQndSM1l5ZDNkRWQxbEVWbEl3VWdwQ1FXZDNRbTlqUldaM1FVRkJWRUZPUW1kcmNXaHJhVWM1ZHpCQ1FWRnpSa0ZCVDBOQlVVVkJiRkJ5YlVwcmIwcHhjelJRT1c5RWExaDJhVkZNZFV4Q0NsTldZVkZwVDJKRE5HOWxjbEpTVlRGcVRXODVkR3BvU3pWbWRXMVJiRVpxYURGMmVsTjFhbG8zVGpsT1dGWXpkVE5rYmtaREwyNVdWa1JIVFdZNGRsZ0tUVVJrWVRGbUsyRjVTakIzZW1aRE9YUjRNbVIwUVdoYVoxQnNZV295YUUxd05WRk9ZV2hrZGtKUE1YRnBNVGh2WWtsd056UnpiVTFXYW1KdmFXZG5iZ3B3WjNnd1RFUTBNVFZQYkVabWJHOTNiMGRDUTFjMEsyODNMekpLWVhKU0wySndaa2hWYXpoVWRWbDFaV3hwZFhOclREaDRjMnRYVlZOUFNGSXhOMGR6Q2xGUFZuQlJNM2RZVm04eVIxUnJkR0V6WkVKcVVrOWhTVzlTUjFORk15OXRUalpOV0ZoUFkyMTRXRXhVTnpsUWN6bHJLek5aWlhoT1pFcElNVlZTVDBnS1VrOUtPV2RDZDFab1VuSXdaRlp3VTBOelVtNVdPR0p2VW0xVFVuVlhRbkF6YjNKb1VWTXlVQzlNZVZKeVIydFNZWEpqWVZscFQyWmpUMWxQWmtFOVBRb3RMUzB0TFVWT1JDQkRSVkpVU1VaSlEwRlVSUzB0TFMwdENpMHRMUzB0UWtWSFNVNGdRMFZTVkVsR1NVTkJWRVV0TFMwdExRcE5TVWxFUTBSRFEwRm1RMmRCZDBsQ1FXZEpTV1Z0VEVKWGFFVjFlR3hCZDBSUldVcExiMXBKYUhaalRrRlJSVXhDVVVGM1NXcEZaMDFDTkVkQk1WVkZDa0YzZDFoTlZFa3pUR3BCZFUxRE5IaE1WMDVvVVVSRk0wOVVaek5OUkVVd1RtcFJkMGhvWTA1TmFsbDRUV3BOZUUxRVdYaE9lbEV3VjJoalRrMXFZM2dLVFdwTmVFMUVXWGhPZWxFd1YycEJhVTFUUVhkSVoxbEVWbEZSUkVSQ1kzaE5hbU4xVFVNMGQweHFSWFJaTWtaQlRWUmpOVTlFWTNkTlZGRXlUa1JEUXdwQlUwbDNSRkZaU2t0dldrbG9kbU5PUVZGRlFrSlJRVVJuWjBWUVFVUkRRMEZSYjBOblowVkNRVTFLUzIxdVlXbElVMDlRU2pWS016RmhWWGR6U0VaeENtRjRiRWg0TTA0MVlYRmlUek5CYzNsWFkzUjRaSFp3VTA5RksyMXZTV1JYZWs5bFpXSnJWVXhTTlU1aWNqRlRPV2hDUlhGalNFazNZWGRUVVcxaVNqQUtiMFowWjJGRFJUaFZNMGh0ZWtzMWJtTkxjemhIY1M5WFRub3paRkZTTUc4Mlp6TmtVa1ZxVUc5d01Va3dWVkpRV1ZvMVdXSlZja2h1VmtNeFRFTnJNUW8xVm5OSllWVkhNMHRYUjAwME5sSmpXRkJPYml0eGNFRlNkREpoVWpSeFRUTnpVbmMwVUZKWlJYQXlOSGxLZW1kaVJHbHBSVGszVWtGc1JERmxkR0ZMQ25WTGNFUmFRblJyTVRCeGFVSnBUMkZvVVhsRFEzVmpRMHRrTnpoVmFFMWliMGd2VFRGblFsTnNSVkowTTA5T2RVMTFiVGhYYjFGa05taHlVM016YW1zS2JqZG1aamN6V1RscE1EWnhiRkIxVkM5dmIySnFNVEJXTTFKVVJWbHBiVm9yY21KRVYyeEVPV2N3Y0VjME1rNHlUMFpWVlhsbVdYRnVZWFV5Y2xGRlF3cEJkMFZCUVdGT1EwMUZRWGRFWjFsRVZsSXdVRUZSU0M5Q1FWRkVRV2RMYTAxQk9FZEJNVlZrUlhkRlFpOTNVVVpOUVUxQ1FXWTRkMGhSV1VSV1VqQlBDa0pDV1VWR1JtTlNZbE53T1dabmFFOXFVMmxMVVhobWRXcHdjV0ZTY2pselRVRXdSME5UY1VkVFNXSXpSRkZGUWtOM1ZVRkJORWxDUVZGQ1IwNVJOVWNLYWpkNFpEUjFZU3R4TVd0NE4yNXlRVTFNWVZCUWNraFNUV1ZSUjJoQ1UwZHJSUzlSTjJwNWQwMXFkRkU1TmxKWGJVRXZRbXhyUkZCeE9XTk5hRkkzYUFwUGFYZ3JWRzlTVEZGWmExcFFhbmwxTWtNNUwyNXRUMjgwTXpkMVdFbG5WMkZLZG5Fd1EzbERWMVpZYldOWmMzaHdOVWM0VjB4eU5ERTJaSFoxYzNrekNtVjRPV1kyWVRORWJGZDBXa2xrY1VkRE1WbHlSSEJ5WjBSMFNXSjNNR0ZDYVdoSGRuTktPRnAyWkc5YWRrWmphSEZwZWxSR2ExVnhOMkZUWm1OaFpIY0tjRlZ2T1hacGNrWnlkbGhsVDNSQmNucEJWSEJCTkVZclMwcHdORU5vWTNObWRVRlFkemxZWW5kdlNGUTVTakJWU1RWMU0wNU9lblpST1RZd1NsQjFLd292WjBFeWVrSkhNemRZT1ZaalZIRm1PRXMzZGtaNVkwSmlZVGg1YmlzeFVETnZWbFZ5VTBoM1UxbHVZazVCVW5NeGEzTTRXRzlWZURnd1MwcE9XbFJzQ2sxa1RHcFhkekkyT0ZCSmNXODBZMmtLTFMwdExTMUZUa1FnUTBWU1ZFbEdTVU5CVkVVdExTMHRMUW89IiwiY2x1c3RlciI6ImFtcGhvcmEiLCJleHBpcmVzQXQiOiIyMDI2LTEyLTMxVDA4OjE3OjU4WiIsImdyYW50cyI6W3siYmluZGluZ3MiOlt7ImNsdXN0ZXJSb2xlIjoiZWRpdCIsIm5hbWVzcGFjZSI6ImRlZmF1bHQifSx7ImNsdXN0ZXJSb2xlIjoidmlldyJ9XSwibmFtZSI6ImRlcGxveSIsInVpZCI6IjQ2ZGRiZGRlLWU5OWMtNDdjMS1iY2Q0LTQ4Y2ZjYTk1NDg3ZSJ9XSwiaW5mcmFzdHJ1Y3R1cmUiOiJhbXBob3JhIiwiaW5mcmFzdHJ1Y3R1cmVVSUQiOiI4ZTc3MjM2NS1mNTFhLTQ1MmUtOTcxZC1jNWExMzBlZWExOWEiLCJuYW1lc3BhY2UiOiJmbGVldCIsInJlbmV3QXQiOiIyMDI2LTEyLTMxVDA3OjQ3OjU4WiIsInNlcnZlck5hbWUiOiIxMjcuMC4wLjEiLCJ0YXJnZXQiOiIxMjcuMTAwLjAuODo2NDQzIiwidG9rZW4iOiJyZW1vdmVkIn0=
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-31T07:17:58Z"
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/route: ""
    name: route-51f75490b43f788a4b849eb292345dc5
    namespace: portcullis-gateway
    uid: fbb17497-474c-4d2c-b293-458f04ff75fa
  type: Opaque
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-31T07:17:58Z"
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/gateway: ""
    name: portcullis-gateway
    namespace: kube-system
    uid: 13e8522f-1f41-4171-9a50-912791ce2e99
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    creationTimestamp: "2026-12-31T07:17:58Z"
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/gateway: ""
    name: portcullis:gateway
    uid: b4b908aa-1431-4931-bfd1-25bd7c53b291
  rules:
  - apiGroups:
    - ""
    resourceNames:
    - portcullis:gateway
    resources:
    - users
    verbs:
    - impersonate
  - apiGroups:
    - ""
    resourceNames:
    - portcullis:grant:deploy
    resources:
    - groups
    verbs:
    - impersonate
  - apiGroups:
    - authentication.k8s.io
    resources:
    - userextras/portcullis.infrastructure.cluster.x-k8s.io/caller
    - userextras/portcullis.infrastructure.cluster.x-k8s.io/source
    verbs:
    - impersonate
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: "2026-12-31T07:17:58Z"
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/gateway: ""
    name: portcullis:gateway
    uid: af802216-21f0-42ed-84a7-d72c01f5ede7
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: portcullis:gateway
  subjects:
  - kind: ServiceAccount
    name: portcullis-gateway
    namespace: kube-system
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: "2026-12-31T07:17:58Z"
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/gateway: ""
    name: portcullis:grant:deploy:view
    uid: c73217c6-d548-42cf-b7b4-6ed934cbb0c3
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: view
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: portcullis:grant:deploy
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    creationTimestamp: "2026-12-31T07:17:58Z"
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/gateway: ""
    name: portcullis:grant:deploy:edit
    namespace: default
    uid: fbf2996b-8627-49f4-b80d-4c2b156995aa
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: edit
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: portcullis:grant:deploy
