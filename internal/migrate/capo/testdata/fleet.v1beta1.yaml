# The production cluster.
---
apiVersion: v1
kind: Secret
metadata:   {name: "${CLUSTER_NAME}-cloud"}
data:
    clouds.yaml: ${CLOUDS_B64}
--- # Infrastructure
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackCluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  identityRef: {name: cloud, cloudName: "${CLOUD:=openstack}"}

  # How clients get in.
  apiServerPort: 8443 # Not the default.
  disableAPIServerFloatingIP: false
  apiServerFloatingIP: 203.0.113.7
  apiServerFixedIP: 10.6.0.9
  apiServerLoadBalancer:
    enabled: true
    additionalPorts: [${KONNECTIVITY:=8132}, 9345]
    allowedCIDRs:
    # Offices
    - 198.51.100.0/24 # Head office
    - ${VPN_CIDR}

  disableExternalNetwork: false
  networkMTU: ${MTU}
  disablePortSecurity: true
  externalRouterIPs:
  - subnet: {id: "0123"}
  managedSecurityGroups:
    allNodesSecurityGroupRules:
    - {name: ipip, direction: ingress, protocol: '4'}
  bastion:
    spec:
      flavorID: "7"
      ports:
      - disablePortSecurity: false
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackMachineTemplate
metadata:
  name: workers
spec:
  template:
    spec:
      flavor: ${FLAVOR} # Four cores.
      ports:
        - disablePortSecurity: true
          nameSuffix: a
        - disablePortSecurity: true
          nameSuffix: b
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: control-plane}
spec:
    machineTemplate:
        infrastructureRef:   # Odd spacing stays.
            apiVersion: 'infrastructure.cluster.x-k8s.io/v1beta1'
            kind: OpenStackMachineTemplate
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: elsewhere}
spec:
  # Not on OpenStack.
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster}
