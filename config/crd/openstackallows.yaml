# clusterctl move takes a kind that ends in "List" for a list of the kind before
# it, so it asks for OpenStackAllow when it means OpenStackAllowList, and fails if
# there is none. This kind answers, and carries a copy of each list across.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: openstackallows.infrastructure.cluster.x-k8s.io
  labels:
    clusterctl.cluster.x-k8s.io/move: ""
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names:
    kind: OpenStackAllow
    # The usual name is taken. clusterctl delete cuts "List" off this one, and finds a kind in lower case too.
    listKind: openstackallowList
    plural: openstackallows
    singular: openstackallow
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: >-
          OpenStackAllow is the manager's copy of the OpenStackAllowList of the same name, which carries
          it through clusterctl move. Edit the list instead: admission refuses to let a tenant write this.
        type: object
        properties:
          spec:
            type: object
            properties:
              home:
                description: home is this object's UID when the copy was made. Another UID shows that it has been moved.
                type: string
              list:
                description: list is the OpenStackAllowList.
                type: object
                x-kubernetes-preserve-unknown-fields: true
