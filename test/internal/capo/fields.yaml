# CAPO's v1beta1 and v1alpha1 fields. Each entry has the shape of a value, with a type in place of each scalar.
# A "set" is a list of strings that server-side apply merges, and a "map" holds anything.
parts:
- &tagged {tags: set, tagsAny: set, notTags: set, notTagsAny: set}
- &named {id: string, filter: {<<: *tagged, name: string, description: string, projectID: string}}
- &subnet
  id: string
  filter:
    <<: *tagged
    name: string
    description: string
    projectID: string
    cidr: string
    gatewayIP: string
    ipVersion: integer
    ipv6AddressMode: string
    ipv6RAMode: string
- &identity {required: [name, cloudName], name: string, cloudName: string, region: string, type: string}
- &rule
  required: [name, direction]
  name: string
  description: string
  direction: string
  etherType: string
  portRangeMin: integer
  portRangeMax: integer
  protocol: string
  remoteGroupID: string
  remoteIPPrefix: string
  remoteManagedGroups: [string]
- &zone {from: string, name: string}
- &port
  adminStateUp: boolean
  allowedAddressPairs: [{required: [ipAddress], ipAddress: string, macAddress: string}]
  description: string
  disablePortSecurity: boolean
  hostID: string
  macAddress: string
  profile: {ovsHWOffload: boolean, trustedVF: boolean}
  propagateUplinkStatus: boolean
  tags: set
  trunk: boolean
  valueSpecs: [{required: [key, name, value], key: string, name: string, value: string}]
  vnicType: string
- &machine
  required: [flavor, image]
  additionalBlockDevices:
  - required: [name, sizeGiB, storage]
    name: string
    sizeGiB: integer
    storage: {required: [type], type: string, volume: {availabilityZone: *zone, type: string}}
  configDrive: boolean
  flavor: string
  flavorID: string
  floatingIPPoolRef: {required: [kind, name], apiGroup: string, kind: string, name: string}
  identityRef: *identity
  image: {id: string, filter: {name: string, tags: set}, imageRef: {required: [name], name: string}}
  ports:
  - {<<: *port, fixedIPs: [{ipAddress: string, subnet: *subnet}], nameSuffix: string, network: *named, securityGroups: [*named]}
  providerID: string
  rootVolume: {required: [sizeGiB], availabilityZone: *zone, sizeGiB: integer, type: string}
  schedulerHintAdditionalProperties:
  - {required: [name, value], name: string, value: {required: [type], bool: boolean, number: integer, string: string, type: string}}
  securityGroups: [*named]
  serverGroup: {id: string, filter: {name: string}}
  serverMetadata: [{required: [key, value], key: string, value: string}]
  sshKeyName: string
  tags: set
  trunk: boolean
- &cluster
  required: [identityRef]
  apiServerFixedIP: string
  apiServerFloatingIP: string
  apiServerLoadBalancer:
    required: [enabled]
    additionalPorts: [integer]
    allowedCIDRs: set
    availabilityZone: string
    enabled: boolean
    flavor: string
    monitor: {delay: integer, maxRetries: integer, maxRetriesDown: integer, timeout: integer}
    network: *named
    provider: string
    subnets: [*subnet]
  apiServerPort: integer
  bastion: {availabilityZone: string, enabled: boolean, floatingIP: string, spec: *machine}
  controlPlaneAvailabilityZones: set
  controlPlaneEndpoint: {host: string, port: integer}
  controlPlaneOmitAvailabilityZone: boolean
  disableAPIServerFloatingIP: boolean
  disableExternalNetwork: boolean
  disablePortSecurity: boolean
  externalNetwork: *named
  externalRouterIPs: [{required: [subnet], fixedIP: string, subnet: *subnet}]
  identityRef: *identity
  managedSecurityGroups:
    allNodesSecurityGroupRules: [*rule]
    allowAllInClusterTraffic: boolean
    controlPlaneNodesSecurityGroupRules: [*rule]
    workerNodesSecurityGroupRules: [*rule]
  managedSubnets:
  - {required: [cidr], allocationPools: [{required: [start, end], start: string, end: string}], cidr: string, dnsNameservers: [string]}
  network: *named
  networkMTU: integer
  primarySubnet: *subnet
  router: *named
  subnets: [*subnet]
  tags: set
- &conditions
  - required: [lastTransitionTime, message, reason, status, type]
    lastTransitionTime: string
    message: string
    reason: string
    severity: string
    status: string
    type: string
- &found {required: [id, name], id: string, name: string, tags: [string]}
- &foundNetwork {<<: *found, subnets: [{required: [id, name, cidr], id: string, name: string, tags: [string], cidr: string}]}
- &foundGroup {required: [id, name], id: string, name: string}
- &resolved
  flavorID: string
  imageID: string
  ports:
  - {<<: *port, required: [name, networkID], name: string, networkID: string, fixedIPs: [{ipAddress: string, subnet: string}], securityGroups: [string]}
  serverGroupID: string
- &resources {ports: [{required: [id], id: string}]}
- &instance
  addresses: [{required: [address, type], address: string, type: string}]
  conditions: *conditions
  instanceID: string
  instanceState: string
  ready: boolean
  resolved: *resolved
  resources: *resources

kinds:
  OpenStackCluster:
    spec: *cluster
    status:
      required: [ready]
      apiServerLoadBalancer:
        required: [id, internalIP, ip, name]
        allowedCIDRs: [string]
        id: string
        internalIP: string
        ip: string
        loadBalancerNetwork: *foundNetwork
        name: string
        tags: [string]
      bastion: {floatingIP: string, id: string, ip: string, name: string, resolved: *resolved, resources: *resources, sshKeyName: string, state: string}
      bastionSecurityGroup: *foundGroup
      conditions: *conditions
      controlPlaneSecurityGroup: *foundGroup
      externalNetwork: *found
      failureDomains: map
      failureMessage: string
      failureReason: string
      initialization: {provisioned: boolean}
      network: *foundNetwork
      ready: boolean
      router: {<<: *found, ips: [string]}
      workerSecurityGroup: *foundGroup
  OpenStackClusterTemplate:
    spec: {required: [template], template: {required: [spec], spec: *cluster}}
  OpenStackMachine:
    spec: *machine
    status: {<<: *instance, failureMessage: string, failureReason: string, initialization: {provisioned: boolean}}
  OpenStackMachineTemplate:
    spec: {required: [template], template: {required: [spec], spec: *machine}}
    status: {capacity: map, conditions: *conditions, nodeInfo: {operatingSystem: string}}
  # Of this kind only the name, the owner, the finalizer and the ports' IDs are known. The rest follows a machine.
  OpenStackServer:
    spec: {<<: *machine, availabilityZone: string, userDataRef: {name: string}}
    status: *instance
  OpenStackFloatingIPPool:
    spec:
      required: [identityRef, reclaimPolicy]
      floatingIPNetwork: *named
      identityRef: *identity
      maxIPs: integer
      preAllocatedFloatingIPs: [string]
      reclaimPolicy: string
    status:
      availableIPs: [string]
      claimedIPs: [string]
      conditions: [{lastTransitionTime: string, message: string, observedGeneration: integer, reason: string, status: string, type: string}]
      failedIPs: [string]
      floatingIPNetwork: *found
  OpenStackClusterIdentity:
    spec:
      required: [secretRef]
      namespaceSelector: {matchExpressions: [{required: [key, operator], key: string, operator: string, values: [string]}], matchLabels: map}
      secretRef: {required: [name, namespace], name: string, namespace: string}
