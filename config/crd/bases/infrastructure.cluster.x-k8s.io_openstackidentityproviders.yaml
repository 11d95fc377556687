---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    clusterctl.cluster.x-k8s.io/move: ""
  name: openstackidentityproviders.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: OpenStackIdentityProvider
    listKind: OpenStackIdentityProviderList
    plural: openstackidentityproviders
    shortNames:
    - osip
    singular: openstackidentityprovider
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.authURL
      name: URL
      type: string
    - jsonPath: .spec.audience
      name: Audience
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: OpenStackIdentityProvider is a cloud that trusts this management
          cluster's service-account tokens.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec describes the cloud, and says which namespaces may use
              it.
            properties:
              audience:
                description: |-
                  audience is the audience of the tokens that are sent to the cloud. It must not be one that the management cluster's API
                  server accepts.
                maxLength: 255
                minLength: 1
                type: string
                x-kubernetes-validations:
                - messageExpression: strings.quote(self) + ' begins or ends with white
                    space; remove it'
                  reason: FieldValueForbidden
                  rule: self == self.trim()
              authURL:
                description: authURL is Keystone's HTTPS address, with or without
                  /v3.
                maxLength: 2048
                minLength: 1
                type: string
              caBundle:
                description: |-
                  caBundle has the PEM certificates to trust for this cloud. It defaults to the manager's --ca-certs or, without that
                  flag, to the system's certificates.
                format: byte
                maxLength: 262144
                type: string
              identityProvider:
                description: identityProvider is the ID of the Keystone identity provider
                  that stands for this management cluster.
                maxLength: 64
                minLength: 1
                type: string
                x-kubernetes-validations:
                - messageExpression: strings.quote(self) + ' is not an ID, which has
                    letters, digits and _, and after the first also . and -; write
                    one that "openstack identity provider list" shows'
                  reason: FieldValueForbidden
                  rule: self.matches('^[A-Za-z0-9_][A-Za-z0-9_.-]*$')
              namespaceSelector:
                description: namespaceSelector selects the namespaces that may use
                  the provider. If it is absent or {}, all may.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
              protocol:
                default: openid
                description: protocol is the ID of that identity provider's protocol
                  in Keystone.
                maxLength: 64
                minLength: 1
                type: string
                x-kubernetes-validations:
                - messageExpression: strings.quote(self) + ' is not an ID, which has
                    letters, digits and _, and after the first also . and -; write
                    one that "openstack federation protocol list" shows'
                  reason: FieldValueForbidden
                  rule: self.matches('^[A-Za-z0-9_][A-Za-z0-9_.-]*$')
              region:
                description: region is the region to use, unless an identityRef names
                  another. It may be left out if the cloud has only one.
                maxLength: 255
                type: string
            required:
            - audience
            - authURL
            - identityProvider
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
