# Each hash was computed by commit 3111b2d, and running bastions carry such hashes. Never change one.
- name: nothing
  hash: "6ab8b5a6588f029e"
  spec: {}
- name: the usual
  hash: "021b7e47d98abc1e"
  spec: &usual {flavor: m1.small, image: {filter: {name: tiny}}, sshKeyName: operator}
- name: in a zone
  hash: "17ad6c2357c1856a"
  zone: az1
  spec: *usual
- name: with an identity
  hash: "021b7e47d98abc1e"
  spec: {flavor: m1.small, image: {filter: {name: tiny}}, sshKeyName: operator, identityRef: {name: cloud, cloudName: openstack}}
- name: text that JSON escapes
  hash: "de7f45d52235d783"
  zone: "<a&b>"
  spec: {flavor: "\"é\"\\\t\u2028", serverMetadata: [{key: url, value: "a?b=<c>&d"}]}
- name: zero values that mean nothing
  hash: "6ab8b5a6588f029e"
  spec: {flavor: "", image: {}, ports: [], trunk: false, tags: [], configDrive: false}
- name: zero values that are written
  hash: "f4c318fb06898c09"
  spec:
    image: {filter: {}, imageRef: {}}
    ports:
    - {}
    - network: {}
      fixedIPs: [{}, {subnet: {}}, {subnet: {filter: {}}}]
      trunk: false
      adminStateUp: false
      allowedAddressPairs: [{}]
      profile: {}
      disablePortSecurity: false
      propagateUplinkStatus: false
      valueSpecs: [{}]
    - profile: {ovsHWOffload: false, trustedVF: false}
    floatingIPPoolRef: {}
    rootVolume: {availabilityZone: {}}
    additionalBlockDevices: [{}, {storage: {volume: {}}}]
    serverGroup: {}
    schedulerHintAdditionalProperties: [{}, {value: {bool: false, number: 0, string: ""}}]
    serverMetadata: [{}]
    tags: [""]
- name: every field
  hash: "42fdd1f7dd21ef87"
  zone: az2
  spec:
    providerID: openstack:///server
    identityRef: {type: Secret, name: cloud, cloudName: openstack, region: RegionOne}
    flavor: m1.large
    flavorID: flavor-id
    image: {id: image-id, filter: {name: ubuntu, tags: [lts, amd64]}, imageRef: {name: orc-image}}
    sshKeyName: operator
    ports:
    - network:
        id: network-id
        filter: &filter {name: name, description: text, projectID: project-id, tags: [a], tagsAny: [b], notTags: [c], notTagsAny: [d]}
      fixedIPs:
      - subnet:
          id: subnet-id
          filter: {<<: *filter, ipVersion: 6, gatewayIP: "2001:db8::1", cidr: "2001:db8::/64", ipv6AddressMode: slaac, ipv6RAMode: dhcpv6-stateless}
        ipAddress: "2001:db8::9"
      nameSuffix: first
      description: The first port
      securityGroups: [{id: port-group-id, filter: *filter}]
      tags: [port]
      trunk: true
      adminStateUp: true
      macAddress: fa:16:3e:00:00:01
      allowedAddressPairs: [{ipAddress: 10.0.0.0/24, macAddress: "fa:16:3e:00:00:02"}]
      hostID: host
      vnicType: direct
      profile: {ovsHWOffload: true, trustedVF: true}
      disablePortSecurity: true
      propagateUplinkStatus: true
      valueSpecs: [{name: policy, key: qos_policy_id, value: gold}]
    securityGroups: [{id: group-id, filter: *filter}]
    trunk: true
    floatingIPPoolRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackFloatingIPPool, name: pool}
    rootVolume: {sizeGiB: 20, type: fast, availabilityZone: {from: Name, name: az3}}
    additionalBlockDevices:
    - {name: data, sizeGiB: 100, storage: {type: Volume, volume: {type: slow, availabilityZone: {from: Machine, name: az4}}}}
    serverGroup: {id: server-group-id, filter: {name: apart}}
    schedulerHintAdditionalProperties: [{name: hint, value: {type: Number, bool: true, number: 9007199254740993, string: text}}]
    serverMetadata: [{key: team, value: platform}]
    tags: [two, one]
    configDrive: true
