# The production cluster.
---
apiVersion: v1
kind: Secret
metadata:   {name: "${CLUSTER_NAME}-cloud"}
data:
    clouds.yaml: ${CLOUDS_B64}
--- # Infrastructure
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackCluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  identityRef: {name: cloud, cloudName: "${CLOUD:=openstack}"}

  # How clients get in.
  apiServer:
    port: 8443 # Not the default.
    enableFloatingIP: yes
    floatingIP: 203.0.113.7
    fixedIP: 10.6.0.9
    managedLoadBalancer:
      enabled: true
      additionalPorts: [${KONNECTIVITY:=8132}, 9345]
      allowedCIDRs:
      # Offices
      - 198.51.100.0/24 # Head office
      - ${VPN_CIDR}

  enableExternalNetwork: true
  managedNetwork:
    mtu: ${MTU}
    enablePortSecurity: false
  managedRouter:
    externalIPs:
    - subnet: {id: "0123"}
  managedSecurityGroups:
    clusterNodesSecurityGroupRules:
    - {name: ipip, direction: ingress, protocol: '4'}
  bastion:
    spec:
      flavor:
        id: "7"
      ports:
      - enablePortSecurity: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackMachineTemplate
metadata:
  name: workers
spec:
  template:
    spec:
      flavor:
        filter:
          name: ${FLAVOR} # Four cores.
      ports:
        - &storage
          enablePortSecurity: false
          nameSuffix: a
        - <<: *storage
          nameSuffix: b
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: control-plane}
spec:
    machineTemplate:
        infrastructureRef:   # Odd spacing stays.
            apiVersion: 'infrastructure.cluster.x-k8s.io/v1beta2'
            kind: OpenStackMachineTemplate
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: elsewhere}
spec:
  # Not on OpenStack.
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster}
