- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-31T07:09:49Z"
    labels:
      kubernetes.io/metadata.name: fleet
      team: platform
    name: fleet
    uid: ee924c1e-0cdc-41db-a98d-c30212f74b06
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-31T07:09:49Z"
    labels:
      kubernetes.io/metadata.name: vault
    name: vault
    uid: 690388fc-9504-4c30-b203-670f95a5234d
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-31T07:09:49Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    labels:
      clusterctl.cluster.x-k8s.io/move: portcullis
      portcullis.infrastructure.cluster.x-k8s.io/credentials: ""
    name: cloud
    namespace: fleet
    uid: 49131f4e-3ec2-4c77-ad53-60cc9b94c014
  type: Opaque
- apiVersion: v1
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-31T07:09:49Z"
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
      uid: bac066ce-c441-48a1-acb0-2c1a93b9b64c
    uid: 17c8769d-0c8e-49d8-831f-ba7a1b36b90a
  type: Opaque
- apiVersion: v1
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-31T07:09:49Z"
    name: amphora-kubeconfig
    namespace: fleet
    uid: 35a790a1-3324-4d44-aa86-db594f5b2db6
  type: Opaque
- apiVersion: v1
  data:
    value: I2Nsb3VkLWNvbmZpZwo=
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-31T07:09:49Z"
    name: bootstrap
    namespace: fleet
    uid: f0bb3571-da6a-47ee-b08f-4b98f733ec71
  type: Opaque
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-31T07:09:50Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/credentials: ""
    name: provider
    namespace: fleet
    uid: 8c35c281-48f6-406a-a952-b977738cbfb1
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    creationTimestamp: "2026-12-31T07:09:50Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    name: portcullis-token-provider
    namespace: fleet
    uid: f5d2a9ad-20eb-4106-b0e6-ed78f31b1651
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
    creationTimestamp: "2026-12-31T07:09:50Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    name: portcullis-token-provider
    namespace: fleet
    uid: ce5810e7-b6f6-45b1-b220-7996f1b97418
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
    creationTimestamp: "2026-12-31T07:09:50Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    generation: 1
    name: lent
    uid: bac066ce-c441-48a1-acb0-2c1a93b9b64c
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
    creationTimestamp: "2026-12-31T07:09:50Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    generation: 1
    name: keystone
    uid: e04d7268-3242-4600-b6da-294bc1851ac7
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
    creationTimestamp: "2026-12-31T07:09:50Z"
    finalizers:
    - portcullis.infrastructure.cluster.x-k8s.io/credentials
    generation: 1
    name: team
    namespace: fleet
    uid: d63c4426-2230-4638-b319-7a86d75927fd
  spec:
    projectID: 0123456789abcdef0123456789abcdef
    providerRef:
      name: keystone
    serviceAccountName: provider
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: OpenStackAccessPolicy
  metadata:
    creationTimestamp: "2026-12-31T07:09:50Z"
    generation: 1
    name: operator
    uid: 842c6538-6266-458e-9314-4e1b0d34348e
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
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 1
      reason: Compliant
      status: "True"
      type: Compliant
    violationCount: 0
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata:
    creationTimestamp: "2026-12-31T07:09:50Z"
    generation: 2
    labels:
      env: prod
    name: amphora
    namespace: fleet
    uid: 4bb36d6e-c2ea-4d46-b1d2-9f8cf7e5494a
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
    creationTimestamp: "2026-12-31T07:09:50Z"
    generation: 2
    labels:
      env: prod
    name: ovn
    namespace: fleet
    uid: d4800404-63e1-4168-b1ec-5ae2304daa6d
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
    creationTimestamp: "2026-12-31T07:09:50Z"
    generation: 2
    labels:
      env: prod
    name: direct
    namespace: fleet
    uid: c52cf569-2cb1-4415-b66a-d06312f4c2df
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
    creationTimestamp: "2026-12-31T07:09:50Z"
    generation: 2
    name: open
    namespace: fleet
    uid: 0a8d0f52-ec48-45c7-9045-59b2801779d7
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
    creationTimestamp: "2026-12-31T07:09:50Z"
    generation: 1
    labels:
      owner: network
    name: offices
    namespace: fleet
    uid: 78d96c01-c2af-423c-a74a-efa54208549e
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
    - lastTransitionTime: "2026-12-31T07:09:52Z"
      message: ""
      observedGeneration: 1
      reason: InForce
      status: "True"
      type: InForce
    inForce: 3
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: OpenStackAllowList
  metadata:
    creationTimestamp: "2026-12-31T07:09:50Z"
    generation: 1
    name: visitors
    namespace: fleet
    ownerReferences:
    - apiVersion: cluster.x-k8s.io/v1beta2
      kind: Cluster
      name: amphora
      uid: 4bb36d6e-c2ea-4d46-b1d2-9f8cf7e5494a
    uid: 65c36731-5023-40e9-bab1-8d9b94000adf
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
    - lastTransitionTime: "2026-12-31T07:09:52Z"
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
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: M7S7RPZZUWCZS2XQAZGA7MEBH3
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=8befc84c6b294bac6cd54ce2d6fba758
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:09:50Z"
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
      uid: 4bb36d6e-c2ea-4d46-b1d2-9f8cf7e5494a
    uid: 996b709f-8f6d-4117-b0b8-e7ca58695bec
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
      host: 127.100.0.7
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
      - cidr: 127.100.0.8/32
        source: Bastion
      mode: Restricted
      ports:
      - allowedCIDRs:
        - 10.6.0.0/24
        - 10.6.0.4/32
        - 127.0.0.1/32
        - 127.100.0.2/32
        - 127.100.0.8/32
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
        - cidr: 127.100.0.8/32
          source: Bastion
        port: 8132
    apiServerLoadBalancer:
      allowedCIDRs:
      - 10.6.0.0/24
      - 10.6.0.4/32
      - 127.0.0.1/32
      - 127.100.0.2/32
      - 127.100.0.8/32
      - 192.0.2.0/28
      - 198.51.100.0/28
      - 203.0.113.0/28
      - 203.0.113.77/32
      id: 61ac5814-4b17-16c1-46b2-f6d903a66190
      internalIP: 10.6.0.2
      ip: 127.100.0.7
      loadBalancerNetwork:
        id: 179de519-7b64-8f96-f71e-c49dadbd91b9
        name: k8s-clusterapi-cluster-fleet-amphora
        subnets:
        - cidr: 10.6.0.0/24
          id: 3e2182c8-4de9-620c-2d26-2e3ed94d0ce0
          name: k8s-clusterapi-cluster-fleet-amphora
          tags:
          - fleet
        tags:
        - fleet
      name: k8s-clusterapi-cluster-fleet-amphora-kubeapi
      pools:
      - id: 86cde1eb-65c4-210e-2331-c156c0187aa8
        port: 6443
      - id: 4b3a3523-652b-0182-1b04-65501cb0a5f6
        port: 8132
      portID: 93d564a8-dc07-69e3-3684-2dd1243ec319
      provider: amphora
      tags:
      - fleet
      - portcullis.v1=8befc84c6b294bac6cd54ce2d6fba758
    bastion:
      floatingIP: 127.100.0.8
      id: bc84cd4d-c8fd-b5bc-eeed-501920a836ea
      ip: 10.6.0.4
      name: amphora-bastion
      resolved:
        flavorID: 3acbccb5-5023-517d-918c-e6b54dea9b7c
        imageID: a4d1684b-f5f9-06ac-45a9-0439376b2b67
        ports:
        - fixedIPs:
          - subnet: 3e2182c8-4de9-620c-2d26-2e3ed94d0ce0
          name: amphora-bastion-0
          networkID: 179de519-7b64-8f96-f71e-c49dadbd91b9
          securityGroups:
          - 4ab7c513-8ae9-65c1-b70e-90eb74bf9fd0
      resources:
        ports:
        - fixedIPs:
          - ipAddress: 10.6.0.4
            subnet: 3e2182c8-4de9-620c-2d26-2e3ed94d0ce0
          id: 5e8042e4-0709-37ad-4bf6-f01c79920310
          networkID: 179de519-7b64-8f96-f71e-c49dadbd91b9
      specChecksum: 5a88a742518b60e9
      state: ACTIVE
    bastionSecurityGroup:
      id: 4ab7c513-8ae9-65c1-b70e-90eb74bf9fd0
      name: k8s-cluster-fleet-amphora-secgroup-bastion
    checksums:
      access: 8feee3e680a6e365
      bastion: d71de004e526a416
      bastionGroup: 596057abe7e37f79
      endpoint: e07c46d573fb9fbf
      externalNetwork: ab8b1b9f1664d895
      failureDomains: 0cb6a6661c2009b8
      loadBalancer: 540d77407bdd4dda
      login: dbdfe1d70f161c33
      network: b3123b8d5b3b7439
      pools: 2de99ee3a662d069
      router: 13e3f5eceb0dc6b9
      securityGroups: d92034136b661b3b
      wayRound: 4072ee9d7eac3109
    conditions:
    - lastTransitionTime: "2026-12-31T07:09:53Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:09:52Z"
      message: Only the 9 ranges in status.apiServerLoadBalancer.allowedCIDRs may
        connect
      observedGeneration: 2
      reason: Enforced
      status: "True"
      type: APIAccessEnforced
    - lastTransitionTime: "2026-12-31T07:09:51Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: APIEndpointReady
    - lastTransitionTime: "2026-12-31T07:09:51Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: BastionReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: FailureDomainsReady
    - lastTransitionTime: "2026-12-31T07:09:51Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: GatewayReady
    - lastTransitionTime: "2026-12-31T07:09:53Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: LoadBalancerReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: NetworkReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: RouterReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: SecurityGroupsReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    controlPlaneSecurityGroup:
      id: bce16e23-10c7-d63c-c6f0-cee34ff70c09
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
      caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSURDRENDQWZDZ0F3SUJBZ0lJSjhlVThmVDVTOUF3RFFZSktvWklodmNOQVFFTEJRQXdJakVnTUI0R0ExVUUKQXd3WE1USTNMakF1TUM0eExXTmhRREUzT1RnM01EQTVPRGt3SGhjTk1qWXhNak14TURZd09UUTVXaGNOTWpjeApNak14TURZd09UUTVXakFpTVNBd0hnWURWUVFEREJjeE1qY3VNQzR3TGpFdFkyRkFNVGM1T0Rjd01EazRPVENDCkFTSXdEUVlKS29aSWh2Y05BUUVCQlFBRGdnRVBBRENDQVFvQ2dnRUJBTUtMTWJvMG1kQVZZeEd2ZVJDSm1qdEgKeHMwYmhDaldoNjdia0ZRQzVrQ3VRNWM4UnVGc1Y1N045cUpySTBGU1p1RWV2UmxsWFVjb2xxVndGRGFWRUVlUgpZOXNWQ1l2TG10WDRhUVIxb0FOTkJDNVR0SWd5cmcxVGgybzNJd2JIeFQ0cG5Jc09weHVsWVllcEkrMlpYWGwyClhMZUZUMDRUV0JJMlFMZmFrMkdMNEV1eUlJNlJhY1lYOXBMcUN4Q0xDSzVlY3JWYWJLOXRwOVFrVEg1ajFITUwKVmo1T0lRbXI5SE1kZHBmVTN0eWM3K0xzQmtxZjlLdURzOGdpL3VXOGV4aHkybWxBNDZUdlVaRWhiTWYvQ2pSRgpkcmhUeTBXMDBNdVc3aUtCWTVIM3hWWGNmRnVPZmoySFVXN1A0Ump4cnEvWmsyWmRNRWNCZE1uNlRPSytGRWNDCkF3RUFBYU5DTUVBd0RnWURWUjBQQVFIL0JBUURBZ0trTUE4R0ExVWRFd0VCL3dRRk1BTUJBZjh3SFFZRFZSME8KQkJZRUZGSVNLbHU1YlZMU3VMS3owdE5KRUhwc2J2QTlNQTBHQ1NxR1NJYjNEUUVCQ3dVQUE0SUJBUUNrZlJpTApOaVptcm9LMTJHRXRCNlNndDR1RHBaOXRXRFluT0pZeG9ROXB4U0UzTS9raldQZW1VNkFJRzRFV0tjVEpQMDMrCmYvRE1GdEhBRVZrUDl4OGZwaWFXbXI2b0JqYXBaRnVTWVlIQjUxWWlUZHdPMlZlbmtPRkJ0TDVZb3h0MmJYLzgKSTF2aC90V2xsMno1NjF5NEQ2TGR2cmJHcnZOUXRhOEpBc0pacnFpRFRuakFjTEZTa0hRb0VQNmtPeDNnb1JmSApJeHBPUUtDSVVjbkl0REMxdXBBa1duYVZHc0FGMzFadzlUVTIraEIydHgvK3R3NTBieVg0ZjBBTEhNVXg4SkVrClhsbGpBMm0ycnlEMWE5VS9YOUNGVlZPNHNFQlZYREs1STVoOEI5TzBPa1JnYzlrRWNnRCtsdTNxc0xmRUd2bGMKeXJxU28wWERsWStmb01IdAotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
      url: https://127.0.0.1:20746/clusters/fleet/amphora
    identity:
      method: Password
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-7e843a9db5bb
      region: RegionOne
      userID: 2fd8a8860113dcf919505e133d9e97c5
      userName: user-2fd8a8860113
    initialization:
      provisioned: true
    network:
      id: 179de519-7b64-8f96-f71e-c49dadbd91b9
      name: k8s-clusterapi-cluster-fleet-amphora
      subnets:
      - cidr: 10.6.0.0/24
        id: 3e2182c8-4de9-620c-2d26-2e3ed94d0ce0
        name: k8s-clusterapi-cluster-fleet-amphora
        tags:
        - fleet
      tags:
      - fleet
    ownerID: M7S7RPZZUWCZS2XQAZGA7MEBH3
    primarySubnetID: 3e2182c8-4de9-620c-2d26-2e3ed94d0ce0
    ready: true
    router:
      id: 701e5549-49b5-5ae9-41b9-e3f8d86204e7
      ips:
      - 127.100.0.2
      name: k8s-clusterapi-cluster-fleet-amphora
      tags:
      - fleet
    workerSecurityGroup:
      id: 01127dd7-6cad-7b3a-b6d7-423dfd19c47c
      name: k8s-cluster-fleet-amphora-secgroup-worker
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackCluster
  metadata:
    annotations:
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: JHRPQDY7RMMYGQMVHBUTTYXFIX
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=7c58f414cb3b8099ccb576f42c273622
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:09:50Z"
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
      uid: d4800404-63e1-4168-b1ec-5ae2304daa6d
    uid: b5c9b79b-19fd-4ade-b79c-c92bf92eb845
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
      host: 127.100.0.9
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
      id: aa109124-913b-be56-4ed2-b20d81f22d2c
      internalIP: 10.7.0.2
      ip: 127.100.0.9
      loadBalancerNetwork:
        id: ab9e161b-2a7c-9408-cf9f-60d87f1fece6
        name: k8s-clusterapi-cluster-fleet-ovn
        subnets:
        - cidr: 10.7.0.0/24
          id: 18c7c8d3-73ab-6f5b-9626-c7ab4a62b5a7
          name: k8s-clusterapi-cluster-fleet-ovn
      name: k8s-clusterapi-cluster-fleet-ovn-kubeapi
      pools:
      - id: dc67974e-6cce-b595-0097-cab938c06195
        port: 6443
      - id: e4a3d264-0365-3a91-6a3e-58d331e90d79
        port: 8132
      portID: 391dc785-f56a-807b-aadc-55696d5a971e
      provider: ovn
      tags:
      - portcullis.v1=7c58f414cb3b8099ccb576f42c273622
    checksums:
      access: 17df9ab093f3d6e8
      bastion: 7ebba0e76eab0fd8
      bastionGroup: 74234e98afe7498f
      endpoint: 14c0613083141689
      externalNetwork: ab8b1b9f1664d895
      failureDomains: 0cb6a6661c2009b8
      loadBalancer: 94cc873c83e07812
      login: cc7536536e9da4d6
      network: 733291ba1abe719b
      pools: f6f812406a840081
      router: 23d294d7d12cc83c
      securityGroups: aa31233ce05fdc8d
      wayRound: c090ceaeca2e2638
    conditions:
    - lastTransitionTime: "2026-12-31T07:09:52Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:09:51Z"
      message: Only the 6 ranges in status.apiServerLoadBalancer.allowedCIDRs may
        connect
      observedGeneration: 2
      reason: Enforced
      status: "True"
      type: APIAccessEnforced
    - lastTransitionTime: "2026-12-31T07:09:51Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: APIEndpointReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: BastionReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: FailureDomainsReady
    - lastTransitionTime: "2026-12-31T07:09:52Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: LoadBalancerReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: NetworkReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: RouterReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: SecurityGroupsReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    controlPlaneSecurityGroup:
      id: 9203634f-5862-1221-c322-a489c110f8ab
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
      projectName: project-7e843a9db5bb
      region: RegionOne
      userID: 2fd8a8860113dcf919505e133d9e97c5
      userName: user-2fd8a8860113
    initialization:
      provisioned: true
    network:
      id: ab9e161b-2a7c-9408-cf9f-60d87f1fece6
      name: k8s-clusterapi-cluster-fleet-ovn
      subnets:
      - cidr: 10.7.0.0/24
        id: 18c7c8d3-73ab-6f5b-9626-c7ab4a62b5a7
        name: k8s-clusterapi-cluster-fleet-ovn
    ownerID: JHRPQDY7RMMYGQMVHBUTTYXFIX
    primarySubnetID: 18c7c8d3-73ab-6f5b-9626-c7ab4a62b5a7
    ready: true
    router:
      id: 203f2ca4-c5d8-79e7-59f8-7d38e9cda8b8
      ips:
      - 127.100.0.3
      name: k8s-clusterapi-cluster-fleet-ovn
    workerSecurityGroup:
      id: 3ae35389-0496-aae1-becb-44a17b0e8089
      name: k8s-cluster-fleet-ovn-secgroup-worker
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackCluster
  metadata:
    annotations:
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: 6QATXNMMBKDYROPJF3EDM4HLOI
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=fe0839751cc5c6b40293a9e67dc76baa
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:09:50Z"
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
      uid: c52cf569-2cb1-4415-b66a-d06312f4c2df
    uid: 88a60358-c6af-42f6-a905-74e4254b728c
  spec:
    apiServerLoadBalancer:
      allowedCIDRs:
      - 198.51.100.0/28
      enabled: false
    controlPlaneEndpoint:
      host: 127.100.0.6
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
      - cidr: 127.100.0.6/32
        source: Node
      mode: Restricted
    apiServerLoadBalancer:
      allowedCIDRs:
      - 10.8.0.0/24
      - 127.0.0.1/32
      - 127.100.0.4/32
      - 127.100.0.6/32
      - 192.0.2.0/28
      - 198.51.100.0/28
      - 203.0.113.0/28
    checksums:
      access: 1b9d36b2c6049e67
      bastion: 7ebba0e76eab0fd8
      bastionGroup: 74234e98afe7498f
      endpoint: 7d025737b1a404a7
      externalNetwork: ab8b1b9f1664d895
      failureDomains: 0cb6a6661c2009b8
      loadBalancer: 80af86dfed5ec523
      login: ee1d84704aa57a5f
      network: 24fe6d0a6fc2d63a
      pools: 64fd1885daff4fa8
      router: 4bcb807faf7b5328
      securityGroups: dc2b6ea914e777a9
      wayRound: 9300b6aa0bdae39f
    conditions:
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:09:57Z"
      message: Only the 7 ranges in status.apiServerLoadBalancer.allowedCIDRs may
        connect
      observedGeneration: 2
      reason: Enforced
      status: "True"
      type: APIAccessEnforced
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: APIEndpointReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: BastionReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: FailureDomainsReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: LoadBalancerReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: NetworkReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: RouterReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: SecurityGroupsReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    controlPlaneSecurityGroup:
      id: d22cbbe7-a283-aee4-f791-dd3a95b798ca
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
      projectName: project-7e843a9db5bb
      region: RegionOne
      userID: 75e24f86448f28fb200a375d8df8ab79
      userName: user-75e24f86448f
    initialization:
      provisioned: true
    network:
      id: ec6df2a5-523e-d984-0ec7-d6fe1e2b4127
      name: k8s-clusterapi-cluster-fleet-direct
      subnets:
      - cidr: 10.8.0.0/24
        id: 0150eb61-3d5a-44bf-6932-a86e9964c8a4
        name: k8s-clusterapi-cluster-fleet-direct
    ownerID: 6QATXNMMBKDYROPJF3EDM4HLOI
    primarySubnetID: 0150eb61-3d5a-44bf-6932-a86e9964c8a4
    ready: true
    router:
      id: 5c43969f-631a-1813-fbe8-94bae717fda7
      ips:
      - 127.100.0.4
      name: k8s-clusterapi-cluster-fleet-direct
    workerSecurityGroup:
      id: 0366697f-b491-c23c-7355-cd526c2930d1
      name: k8s-cluster-fleet-direct-secgroup-worker
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackCluster
  metadata:
    annotations:
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: 5IE57ZWMLPBEZKIPQIXACGIIPX
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=6cee25322be6e2c419912a2c2b1a07a7
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:09:50Z"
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
      uid: 0a8d0f52-ec48-45c7-9045-59b2801779d7
    uid: 63ed5f42-936f-4533-961d-32bb4c1310c6
  spec:
    apiServerLoadBalancer:
      enabled: true
    controlPlaneEndpoint:
      host: 127.100.0.10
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
      id: c41b4e8e-e4c0-cb92-8e04-635c019c1866
      internalIP: 10.6.0.2
      ip: 127.100.0.10
      loadBalancerNetwork:
        id: 1951417b-72f6-97c6-37fd-1c476af9fed9
        name: k8s-clusterapi-cluster-fleet-open
        subnets:
        - cidr: 10.6.0.0/24
          id: 548ff796-0269-49cb-ec74-c9e41be1169a
          name: k8s-clusterapi-cluster-fleet-open
      name: k8s-clusterapi-cluster-fleet-open-kubeapi
      pools:
      - id: f0df5b96-a03f-8c65-71f4-9d141fa71e2c
        port: 6443
      portID: 02daf8b5-e825-f95a-b7ea-dc1c7926f431
      provider: amphora
      tags:
      - portcullis.v1=6cee25322be6e2c419912a2c2b1a07a7
    checksums:
      access: d074455d102834a9
      bastion: 7ebba0e76eab0fd8
      bastionGroup: 74234e98afe7498f
      endpoint: e705c280ada701d5
      externalNetwork: ab8b1b9f1664d895
      failureDomains: 0cb6a6661c2009b8
      loadBalancer: ef6ea43f1679d5a4
      login: dbdfe1d70f161c33
      network: adc004518fcab45b
      pools: ea81009e7d6d30b7
      router: 4da8290b36ba32f2
      securityGroups: ff34a330f4b11d2a
      wayRound: 0d445609351cd082
    conditions:
    - lastTransitionTime: "2026-12-31T07:09:51Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: Anyone may connect to the API; set spec.apiServerLoadBalancer.allowedCIDRs
        to restrict it
      observedGeneration: 2
      reason: Open
      status: "False"
      type: APIAccessEnforced
    - lastTransitionTime: "2026-12-31T07:09:51Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: APIEndpointReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: BastionReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: FailureDomainsReady
    - lastTransitionTime: "2026-12-31T07:09:51Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: LoadBalancerReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: NetworkReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: RouterReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: SecurityGroupsReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    controlPlaneSecurityGroup:
      id: 51057947-800c-ddf4-c399-2794f27abde8
      name: k8s-cluster-fleet-open-secgroup-controlplane
    discoveredRouterIPs:
    - 127.100.0.5
    externalNetwork:
      id: 3009be76-9fb8-f956-e841-3ee9f3e0836e
      name: recorded
    failureDomains:
    - controlPlane: true
      name: nova
    identity:
      method: Password
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-7e843a9db5bb
      region: RegionOne
      userID: 2fd8a8860113dcf919505e133d9e97c5
      userName: user-2fd8a8860113
    initialization:
      provisioned: true
    network:
      id: 1951417b-72f6-97c6-37fd-1c476af9fed9
      name: k8s-clusterapi-cluster-fleet-open
      subnets:
      - cidr: 10.6.0.0/24
        id: 548ff796-0269-49cb-ec74-c9e41be1169a
        name: k8s-clusterapi-cluster-fleet-open
    ownerID: 5IE57ZWMLPBEZKIPQIXACGIIPX
    primarySubnetID: 548ff796-0269-49cb-ec74-c9e41be1169a
    ready: true
    router:
      id: 61f912c0-22bf-5352-06bb-9ae797ff0b2b
      ips:
      - 127.100.0.5
      name: k8s-clusterapi-cluster-fleet-open
    workerSecurityGroup:
      id: ff7b9431-cb4e-0d06-b2d9-11d9c01f4e5a
      name: k8s-cluster-fleet-open-secgroup-worker
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: ClusterAccessGrant
  metadata:
    creationTimestamp: "2026-12-31T07:09:50Z"
    finalizers:
    - clusteraccessgrant.infrastructure.cluster.x-k8s.io
    generation: 1
    name: deploy
    namespace: fleet
    uid: 74e39026-51f4-404f-a8c8-32655e7dc3e5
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
    - lastTransitionTime: "2026-12-31T07:09:51Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    group: portcullis:grant:deploy
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: OpenStackMachineTemplate
  metadata:
    creationTimestamp: "2026-12-31T07:09:50Z"
    generation: 1
    name: nodes
    namespace: fleet
    uid: 75430f4c-d9d7-45fc-977a-357dd1ec11b9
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
    creationTimestamp: "2026-12-31T07:09:50Z"
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: amphora
      cluster.x-k8s.io/control-plane: ""
    name: amphora-cp
    namespace: fleet
    uid: dbadfbbc-17dd-4a3b-9f4e-019a44d661a5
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
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: 2SSN3AV6ILA366NLS6QRFDJK3A
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=9344756fa3a0233498d9f4124b44893b
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:09:50Z"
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
      uid: dbadfbbc-17dd-4a3b-9f4e-019a44d661a5
    uid: ef0f663a-fdcd-410e-9aa4-b3bd079ccb9a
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
    providerID: openstack:///cc149b2c-7367-fc48-849d-7eb407667465
    rootVolume:
      sizeGiB: 2
    trunk: true
  status:
    addresses:
    - address: 10.6.0.6
      type: InternalIP
    - address: amphora-cp
      type: InternalDNS
    checksums:
      floatingAddress: 74234e98afe7498f
      login: dbdfe1d70f161c33
      members: bc7c1c4cca9cc67f
      ports: c53008d7f90353a1
      server: 2f74dd38ae279199
    conditions:
    - lastTransitionTime: "2026-12-31T07:09:55Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:09:55Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: APIServerIngressReady
    - lastTransitionTime: "2026-12-31T07:09:54Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: InstanceReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    failureDomain: nova
    identity:
      method: Password
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-7e843a9db5bb
      region: RegionOne
      userID: 2fd8a8860113dcf919505e133d9e97c5
      userName: user-2fd8a8860113
    initialization:
      provisioned: true
    instanceID: cc149b2c-7367-fc48-849d-7eb407667465
    instanceState: ACTIVE
    ownerID: 2SSN3AV6ILA366NLS6QRFDJK3A
    ready: true
    resolved:
      flavorID: 3acbccb5-5023-517d-918c-e6b54dea9b7c
      imageID: a4d1684b-f5f9-06ac-45a9-0439376b2b67
      ports:
      - fixedIPs:
        - subnet: 3e2182c8-4de9-620c-2d26-2e3ed94d0ce0
        name: amphora-cp-0
        networkID: 179de519-7b64-8f96-f71e-c49dadbd91b9
        securityGroups:
        - bce16e23-10c7-d63c-c6f0-cee34ff70c09
        trunk: true
    resources:
      ports:
      - fixedIPs:
        - ipAddress: 10.6.0.6
          subnet: 3e2182c8-4de9-620c-2d26-2e3ed94d0ce0
        id: ac02316c-254b-146e-ae18-fc3092362f6c
        networkID: 179de519-7b64-8f96-f71e-c49dadbd91b9
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    creationTimestamp: "2026-12-31T07:09:50Z"
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: amphora
    name: amphora-worker
    namespace: fleet
    uid: 66a9bcb0-a396-4418-bd12-60f607046628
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
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: IAGHVH5CXHGRQGN5HS5ZP6TM3V
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=4497cde6bdd9f46ff1a130ffebd6f833
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:09:50Z"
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
      uid: 66a9bcb0-a396-4418-bd12-60f607046628
    uid: a0c438cd-aeb1-4ac6-92af-a8fe5c4009ff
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
    providerID: openstack:///859712aa-853b-ba81-6b54-d178c68d73aa
    rootVolume:
      sizeGiB: 2
    trunk: true
  status:
    addresses:
    - address: 10.6.0.5
      type: InternalIP
    - address: amphora-worker
      type: InternalDNS
    checksums:
      floatingAddress: 74234e98afe7498f
      login: dbdfe1d70f161c33
      members: 74234e98afe7498f
      ports: 797700ec15c63c5c
      server: e01e1b52f656c537
    conditions:
    - lastTransitionTime: "2026-12-31T07:09:54Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:09:54Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: InstanceReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    failureDomain: nova
    identity:
      method: Password
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-7e843a9db5bb
      region: RegionOne
      userID: 2fd8a8860113dcf919505e133d9e97c5
      userName: user-2fd8a8860113
    initialization:
      provisioned: true
    instanceID: 859712aa-853b-ba81-6b54-d178c68d73aa
    instanceState: ACTIVE
    ownerID: IAGHVH5CXHGRQGN5HS5ZP6TM3V
    ready: true
    resolved:
      flavorID: 3acbccb5-5023-517d-918c-e6b54dea9b7c
      imageID: a4d1684b-f5f9-06ac-45a9-0439376b2b67
      ports:
      - fixedIPs:
        - subnet: 3e2182c8-4de9-620c-2d26-2e3ed94d0ce0
        name: amphora-worker-0
        networkID: 179de519-7b64-8f96-f71e-c49dadbd91b9
        securityGroups:
        - 01127dd7-6cad-7b3a-b6d7-423dfd19c47c
        trunk: true
    resources:
      ports:
      - fixedIPs:
        - ipAddress: 10.6.0.5
          subnet: 3e2182c8-4de9-620c-2d26-2e3ed94d0ce0
        id: 065d773e-48dd-d712-112c-e0dceedb8ef0
        networkID: 179de519-7b64-8f96-f71e-c49dadbd91b9
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    creationTimestamp: "2026-12-31T07:09:50Z"
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: ovn
      cluster.x-k8s.io/control-plane: ""
    name: ovn-cp
    namespace: fleet
    uid: c461b0f1-38c0-46fb-8bba-c46bf8b942a6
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
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: 7ADRPAP4MV2UW7QJDB4WDDTR36
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=87becda62e85e1b65acec5343a2f059d
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:09:50Z"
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
      uid: c461b0f1-38c0-46fb-8bba-c46bf8b942a6
    uid: e2eec158-522a-4b7e-b092-b23289ab6c0b
  spec:
    flavor: m1.small
    image:
      filter:
        name: tiny
    providerID: openstack:///0ca8b83d-61ad-862f-e84b-cce104c999c5
  status:
    addresses:
    - address: 10.7.0.4
      type: InternalIP
    - address: ovn-cp
      type: InternalDNS
    checksums:
      floatingAddress: 74234e98afe7498f
      login: cc7536536e9da4d6
      members: f9af7fb145085cb7
      ports: 46dec9d029936181
      server: cd7d5f015e02b15c
    conditions:
    - lastTransitionTime: "2026-12-31T07:09:54Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:09:54Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: APIServerIngressReady
    - lastTransitionTime: "2026-12-31T07:09:53Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: InstanceReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    failureDomain: nova
    identity:
      method: Password
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-7e843a9db5bb
      region: RegionOne
      userID: 2fd8a8860113dcf919505e133d9e97c5
      userName: user-2fd8a8860113
    initialization:
      provisioned: true
    instanceID: 0ca8b83d-61ad-862f-e84b-cce104c999c5
    instanceState: ACTIVE
    ownerID: 7ADRPAP4MV2UW7QJDB4WDDTR36
    ready: true
    resolved:
      flavorID: 3acbccb5-5023-517d-918c-e6b54dea9b7c
      imageID: a4d1684b-f5f9-06ac-45a9-0439376b2b67
      ports:
      - fixedIPs:
        - subnet: 18c7c8d3-73ab-6f5b-9626-c7ab4a62b5a7
        name: ovn-cp-0
        networkID: ab9e161b-2a7c-9408-cf9f-60d87f1fece6
        securityGroups:
        - 9203634f-5862-1221-c322-a489c110f8ab
    resources:
      ports:
      - fixedIPs:
        - ipAddress: 10.7.0.4
          subnet: 18c7c8d3-73ab-6f5b-9626-c7ab4a62b5a7
        id: 180213df-7de1-142d-9951-5b050049e475
        networkID: ab9e161b-2a7c-9408-cf9f-60d87f1fece6
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    creationTimestamp: "2026-12-31T07:09:50Z"
    generation: 1
    labels:
      cluster.x-k8s.io/cluster-name: direct
      cluster.x-k8s.io/control-plane: ""
    name: direct-cp
    namespace: fleet
    uid: a5338918-7d37-44a2-838d-feb612ae53db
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
      portcullis.infrastructure.cluster.x-k8s.io/owner-id: BWXAR7UOXWRDQW6TLGEYBVEBMM
      portcullis.infrastructure.cluster.x-k8s.io/provisioned-in: portcullis.v1=182d532cabe2d7848ef8a1ace487a8de
        0123456789abcdef0123456789abcdef RegionOne
    creationTimestamp: "2026-12-31T07:09:50Z"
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
      uid: a5338918-7d37-44a2-838d-feb612ae53db
    uid: fb524925-9c3c-4970-a3b3-b6c91984bfbb
  spec:
    flavor: m1.small
    image:
      filter:
        name: tiny
    providerID: openstack:///5d34abf4-6d17-b98c-9269-c6e188a0ccf8
  status:
    addresses:
    - address: 10.8.0.2
      type: InternalIP
    - address: 127.100.0.6
      type: ExternalIP
    - address: direct-cp
      type: InternalDNS
    checksums:
      floatingAddress: 74234e98afe7498f
      login: ee1d84704aa57a5f
      members: 74234e98afe7498f
      ports: 143cc7a7689bb3bf
      server: b72c1ad0f5ec0095
    conditions:
    - lastTransitionTime: "2026-12-31T07:09:53Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:09:53Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: InstanceReady
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: OpenStackAuthenticationSucceeded
    - lastTransitionTime: "2026-12-31T07:09:50Z"
      message: ""
      observedGeneration: 2
      reason: NotPaused
      status: "False"
      type: Paused
    failureDomain: nova
    identity:
      method: WorkloadIdentity
      projectID: 0123456789abcdef0123456789abcdef
      projectName: project-7e843a9db5bb
      region: RegionOne
      userID: 75e24f86448f28fb200a375d8df8ab79
      userName: user-75e24f86448f
    initialization:
      provisioned: true
    instanceID: 5d34abf4-6d17-b98c-9269-c6e188a0ccf8
    instanceState: ACTIVE
    ownerID: BWXAR7UOXWRDQW6TLGEYBVEBMM
    ready: true
    resolved:
      flavorID: 3acbccb5-5023-517d-918c-e6b54dea9b7c
      imageID: a4d1684b-f5f9-06ac-45a9-0439376b2b67
      ports:
      - fixedIPs:
        - subnet: 0150eb61-3d5a-44bf-6932-a86e9964c8a4
        name: direct-cp-0
        networkID: ec6df2a5-523e-d984-0ec7-d6fe1e2b4127
        securityGroups:
        - d22cbbe7-a283-aee4-f791-dd3a95b798ca
    resources:
      ports:
      - fixedIPs:
        - ipAddress: 10.8.0.2
          subnet: 0150eb61-3d5a-44bf-6932-a86e9964c8a4
        id: cb36a07d-5346-0187-5074-ad46e5ecd634
        networkID: ec6df2a5-523e-d984-0ec7-d6fe1e2b4127
- apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
  kind: OpenStackAllow
  metadata:
    creationTimestamp: "2026-12-31T07:09:50Z"
    generation: 2
    name: offices
    namespace: fleet
    uid: 971745d8-2ccd-4c49-88db-50870c483101
  spec:
    home: 971745d8-2ccd-4c49-88db-50870c483101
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
    creationTimestamp: "2026-12-31T07:09:50Z"
    generation: 2
    name: visitors
    namespace: fleet
    uid: 672644af-7d14-432c-88ae-dcd4b73927f5
  spec:
    home: 672644af-7d14-432c-88ae-dcd4b73927f5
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
    route.v1.json: eyJhY2NvdW50VUlEIjoiYjBjMTUwOTQtMzU1OS00OTNhLWE4ODMtZjRmZjMxY2JjZWQyIiwiY2EiOiJMUzB0TFMxQ1JVZEpUaUJEUlZKVVNVWkpRMEZVUlMwdExTMHRDazFKU1VSTGFrTkRRV2hMWjBGM1NVSkJaMGxKV1d4TWMwaEtWblk0ZUhOM1JGRlpTa3R2V2tsb2RtTk9RVkZGVEVKUlFYZEpha1ZuVFVJMFIwRXhWVVVLUVhkM1dFMVVTVE5NYWtGMVRVTTBlRXhYVG1oUlJFVXpUMVJuTTAxRVFUVk9lazEzU0doalRrMXFXWGhOYWsxNFRVUlpkMDlVVFhwWGFHTk9UV3BqZUFwTmFrMTRUVVJaZDA5VVRYcFhha0ZtVFZJd2QwZDNXVVJXVVZGRVJFSlJlRTFxWTNWTlF6UjNUR3BHUVUxVVl6VlBSR04zVFVSck0wMTZRME5CVTBsM0NrUlJXVXBMYjFwSmFIWmpUa0ZSUlVKQ1VVRkVaMmRGVUVGRVEwTkJVVzlEWjJkRlFrRlBlRVZGVWxoaVlrTkdla1JwYm5sNllUTTRUSGhRTHpsR1pXVUtjMlJ2TDJwSGMyeFNSblpxZUc5U09UVjRla2xLZDJWT1R6Skliazl4UkRjdmJ6bE5WVTgzVnpac0wwOU5lR2hIWVZCbFNrNVhWM1pyUTBkeVZrUjROZ3BEZUZoUmNscDJaeTk0VFZCWlQyRkNSM296YVd0VVRVdHBWalJUZG1oc1JqWlllR2xJVEhSSmVuZHBZV05OVDBSTWFVTk1jVXRzYUVRMU0zaHplVkl4Q201eU9FdEhla3gxWmpVMVFXVmhTREV5ZVhwaGEzZ3lkR2xPWWtwUmRVZFVTRWhoYjBONlpVc3JRalpxUjNReFFWVTBOWEp2VDBkaUsybFVlVTFUVUhrS2NucGhWMk16SzNjd2NsSlRTM0JXTkhaT1JqSXJiMHhDTmpNMWN6UnVUelJsVlc1SlJHMVdWbnBXZURGR1dFVlZjbXBEYTB4bU9Vb3habmxST0ZwMk1BcEtka3BtV0hKSVQyeE1lSEZMYzFwSlNHZGpjemxsV21FeFdtcDJSRWg2VjB0TlZGcFBLMEZOWjNrM1MyaG5WMXBPZW5obVpIZFJhMWxyYTBOQmQwVkJDa0ZoVG01TlIxVjNSR2RaUkZaU01GQkJVVWd2UWtGUlJFRm5WMmROUWsxSFFURlZaRXBSVVUxTlFXOUhRME56UjBGUlZVWkNkMDFDVFVGM1IwRXhWV1FLUlhkRlFpOTNVVU5OUVVGM1NIZFpSRlpTTUdwQ1FtZDNSbTlCVlVsWGFsUkZSWFphVDFKWWVYaEdXRWg2UTA4MFlrTkZOMFZ2VVhkRWQxbEVWbEl3VWdwQ1FXZDNRbTlqUldaM1FVRkJWRUZPUW1kcmNXaHJhVWM1ZHpCQ1FWRnpSa0ZCVDBOQlVVVkJTazV5T0dGT2FIQlNRMmxqV0hwWVdFTlhXVXhGYVVsc0NrOXBjelkxUzFwYWIycFRSbFIxZUdwMGNFazFObUoyUzFBeVVFRkdNRTVrUzI5MFNsZGxTM1pUZVRsTmJXbDVkMlZQVVVoQmVrZE5TVVl6Y201b1IxZ0tjMmd3ZG1GTmNUSlhUVGxwZFZCUGJWaHNOblZHY0VWUlpGcHpRbkV2UzFOR2QwdHNUMk5xWTJ0UlRIWlBkMlJIUVZjeE5XSm1XRTFHVjNJMk9FVTBWUW9yTkZSdmNVUjBXV0ZsU201WmFFOVpkRE53YldneFRUaElTMWxVTDJSbFJucEdaV3h0U0hwMVdFaGpXRUUyYTBkT2JYQnNaVlpDZFdwelUxRmtOMk5DQ2pCSWJtUmtTM2hCYkdwT2JqSm9TSEV3TkVGT05tNTZOR2xDVGl0VFpIbEJVSEprSzBZNFpYaE1PV3NyTjNwcmJ6UmxOVnBTTVVaQmVrWklLM2x2UmxRS2EzTm9RakpvU0dsWldIcHdaR00xTlRCNlZWQndlSE4yUkZWVVp6QmtWMkYyYlVvNVRuUkVOVWRXWVhSdU4wUk9OM2dyVDFaeU4zSkNhRUpTUlhjOVBRb3RMUzB0TFVWT1JDQkRSVkpVU1VaSlEwRlVSUzB0TFMwdENpMHRMUzB0UWtWSFNVNGdRMFZTVkVsR1NVTkJWRVV0TFMwdExRcE5TVWxFUTBSRFEwRm1RMmRCZDBsQ1FXZEpTV1pzVm5aeU1HeFFVVlpyZDBSUldVcExiMXBKYUhaalRrRlJSVXhDVVVGM1NXcEZaMDFDTkVkQk1WVkZDa0YzZDFoTlZFa3pUR3BCZFUxRE5IaE1WMDVvVVVSRk0wOVVaek5OUkVFMVRucE5kMGhvWTA1TmFsbDRUV3BOZUUxRVdYZFBWRTE2VjJoalRrMXFZM2dLVFdwTmVFMUVXWGRQVkUxNlYycEJhVTFUUVhkSVoxbEVWbEZSUkVSQ1kzaE5hbU4xVFVNMGQweHFSWFJaTWtaQlRWUmpOVTlFWTNkTlJHc3pUWHBEUXdwQlUwbDNSRkZaU2t0dldrbG9kbU5PUVZGRlFrSlJRVVJuWjBWUVFVUkRRMEZSYjBOblowVkNRVXhJTms5MVRXcHBNRXB0ZGxFdmNYZ3dTbWxRZGtsekNtdDNhMWh1Y21ZMU5tcGxOR3d4TVdRck5uaEtVM1ZHU1hRdlRUVXpUSFkyTlhoUVIydDZha3htZFVKSGEwcFViVXcyUXpacFdrcGhZbXAwZERadUsyZ0tkbkJYSzBKc1RERlplbmxMV1ZwbmFWWlZTMlZVV0hWdFdEUXlkVmQwUWpSaU1YQTBPR3R0U0RkSFZrOHhSV0Y0ZHpaSlpIWXZNV2hYYmtGQ1RXUnBSd3BWVFZsS09WTldjMmw2VlVWd1EzaExVRGs0VkV0RVkxcGpVV3hOVmxaa1MzSTNVV1ZaWWpaNlRXMHlUR2RtTVhVMmRpOW5PSE51V1RacFRtcHJlbUZyQ21SU01WSnNOMDlHTVZKcVprRlpZMlJoTmpRdmFYRnVkRVIxZG05b1RrNTVUMlJUWjBKU1FsVnpaM0paWkdaVlVqVm9aVXBoTlV4aU1FOVRORGh2TDFVS2IxTnViVTVCVlhSRUwzZzNlV2czVVhOQlVGaENTbmhVUW1sdlV5OXVNbGRMYzBKVVNVMVZWWEJOU1RWQ1drNVBjRFpsUmtaUGIxRTBaMGRQU1N0clF3cEJkMFZCUVdGT1EwMUZRWGRFWjFsRVZsSXdVRUZSU0M5Q1FWRkVRV2RMYTAxQk9FZEJNVlZrUlhkRlFpOTNVVVpOUVUxQ1FXWTRkMGhSV1VSV1VqQlBDa0pDV1VWR1EwWnZNSGhDVERKVWExWTRjMUpXZURoM2FuVkhkMmhQZUV0RlRVRXdSME5UY1VkVFNXSXpSRkZGUWtOM1ZVRkJORWxDUVZGQlZIcENPVUVLUkROeU9WVmtlRGwxZDA5SVlqUmhiMk15UmtoRWFIZGpOMVI0U25SeE4xUm5RbXBGYkhWNFJYVTBkR2gxTDNWWGMwSjRWV3BrZEZZd1JtaDFVbWRtT1FwamJGTkdaVXA2TWpCWk9HVldhRFJXVlRsdmExWXdXRXBNUzJkWVpWbHpkWGx0T1ZnMlFWVk5jMVJKVUZwNk0wbFdMMms1Vm1aV1NYVndNMDhyTTBSM0NraEtZbVJ5UlhKWE5XczRZV2c1YVVKNmRXcHNObVZoTTB4RWJISkJhVWc0WW0xNlZHWjVPV3BUWW1aNk55c3ZWVTVtV1dSUVRWbHRkMDAzU0dsTGFrc0tOVk5LWkVrNGRFWmpNRTlxTDFnM1NqQjZPRXMxVkc5c01FSXdSa3RNS3pOUWFWUlVRMDlJVlRsS1IyVlNlWEUyWlRkQlpWWXZZVVZqY0ZscVoyUldOUXB5Y25acVNtVm9USFV6YVRoSldYZFpRMUozYjI1Q00wMUZLMGxRUVRKalJHdzVkRzVSWTNkWWRHWlNRMWhrVDJkcmRVSkRPRlUwWVV4MGFqSjJkMlJpQ25Cc1pHcHVSVlpHWVVSQk1XcEhaWElLTFMwdExTMUZUa1FnUTBWU1ZFbEdTVU5CVkVVdExTMHRMUW89IiwiY2x1c3RlciI6ImFtcGhvcmEiLCJleHBpcmVzQXQiOiIyMDI2LTEyLTMxVDA4OjA5OjUxWiIsImdyYW50cyI6W3siYmluZGluZ3MiOlt7ImNsdXN0ZXJSb2xlIjoiZWRpdCIsIm5hbWVzcGFjZSI6ImRlZmF1bHQifSx7ImNsdXN0ZXJSb2xlIjoidmlldyJ9XSwibmFtZSI6ImRlcGxveSIsInVpZCI6Ijc0ZTM5MDI2LTUxZjQtNDA0Zi1hOGM4LTMyNjU1ZTdkYzNlNSJ9XSwiaW5mcmFzdHJ1Y3R1cmUiOiJhbXBob3JhIiwiaW5mcmFzdHJ1Y3R1cmVVSUQiOiI5OTZiNzA5Zi04ZjZkLTQxMTctYjBiOC1lN2NhNTg2OTViZWMiLCJuYW1lc3BhY2UiOiJmbGVldCIsInJlbmV3QXQiOiIyMDI2LTEyLTMxVDA3OjM5OjUxWiIsInNlcnZlck5hbWUiOiIxMjcuMC4wLjEiLCJ0YXJnZXQiOiIxMjcuMTAwLjAuNzo2NDQzIiwidG9rZW4iOiJyZW1vdmVkIn0=
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-31T07:09:51Z"
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/route: ""
    name: route-51f75490b43f788a4b849eb292345dc5
    namespace: portcullis-gateway
    uid: 383b6e89-7533-4d8f-a085-d6f5b5bbdf37
  type: Opaque
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-31T07:09:51Z"
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/gateway: ""
    name: portcullis-gateway
    namespace: kube-system
    uid: b0c15094-3559-493a-a883-f4ff31cbced2
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    creationTimestamp: "2026-12-31T07:09:51Z"
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/gateway: ""
    name: portcullis:gateway
    uid: fe2fb7c3-facd-45f2-9085-fbf40b434888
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
    creationTimestamp: "2026-12-31T07:09:51Z"
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/gateway: ""
    name: portcullis:gateway
    uid: f1739966-98f0-4e2f-bac8-8a7a83b1bb16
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
    creationTimestamp: "2026-12-31T07:09:51Z"
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/gateway: ""
    name: portcullis:grant:deploy:view
    uid: 3cfe710e-ebf1-4d5c-9c01-ca83acc37f55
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
    creationTimestamp: "2026-12-31T07:09:51Z"
    labels:
      portcullis.infrastructure.cluster.x-k8s.io/gateway: ""
    name: portcullis:grant:deploy:edit
    namespace: default
    uid: b95ce5b4-7950-4e7a-ab12-979c5c458e02
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: edit
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: portcullis:grant:deploy
