---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    clusterctl.cluster.x-k8s.io/move: ""
  name: openstackworkloadidentities.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: OpenStackWorkloadIdentity
    listKind: OpenStackWorkloadIdentityList
    plural: openstackworkloadidentities
    shortNames:
    - oswi
    singular: openstackworkloadidentity
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.providerRef.name
      name: Provider
      type: string
    - jsonPath: .spec.serviceAccountName
      name: Account
      type: string
    - jsonPath: .spec.projectID
      name: Project
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: OpenStackWorkloadIdentity logs in to a cloud as a service account,
          with no stored secret.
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
            description: spec names the provider, the account and the scope.
            properties:
              projectID:
                description: projectID is the project to act in, with the roles of
                  the user that Keystone maps the account to. It cannot be changed.
                maxLength: 64
                minLength: 1
                type: string
                x-kubernetes-validations:
                - messageExpression: strings.quote(self) + ' is not an ID, which has
                    letters, digits and _, and after the first also . and -; write
                    one that "openstack project list" shows'
                  reason: FieldValueForbidden
                  rule: self.matches('^[A-Za-z0-9_][A-Za-z0-9_.-]*$')
                - messageExpression: '''cannot be changed from '' + strings.quote(oldSelf)
                    + '' to '' + strings.quote(self) + ''; create another identity,
                    and point identityRef at it'''
                  reason: FieldValueForbidden
                  rule: self == oldSelf
              providerRef:
                description: providerRef is the cloud to log in to. It cannot be changed.
                properties:
                  name:
                    description: name is the provider's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - messageExpression: strings.quote(self) + ' is not a valid OpenStackIdentityProvider
                        name; write its bare name, in lower case and with no namespace'
                      reason: FieldValueForbidden
                      rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                    - messageExpression: '''cannot be changed from '' + strings.quote(oldSelf)
                        + '' to '' + strings.quote(self) + ''; create another identity,
                        and point identityRef at it'''
                      reason: FieldValueForbidden
                      rule: self == oldSelf
                required:
                - name
                type: object
              serviceAccountName:
                description: |-
                  serviceAccountName is a ServiceAccount in the same namespace. The manager, and whoever creates this object or edits its
                  spec, must be allowed to create the account's tokens.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - messageExpression: strings.quote(self) + ' is not a valid ServiceAccount
                    name; write its bare name, in lower case and with no namespace'
                  reason: FieldValueForbidden
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
              trustID:
                description: |-
                  trustID is a Keystone trust to act under. Its trustee must be the user that Keystone maps the account to. It can be
                  changed to another trust.
                maxLength: 64
                minLength: 1
                type: string
                x-kubernetes-validations:
                - messageExpression: strings.quote(self) + ' is not an ID, which has
                    letters, digits and _, and after the first also . and -; write
                    one that "openstack trust list" shows'
                  reason: FieldValueForbidden
                  rule: self.matches('^[A-Za-z0-9_][A-Za-z0-9_.-]*$')
            required:
            - providerRef
            - serviceAccountName
            type: object
            x-kubernetes-validations:
            - fieldPath: .projectID
              message: the identity has no scope; write projectID, or trustID to act
                under a trust
              reason: FieldValueRequired
              rule: has(self.projectID) || has(self.trustID)
            - fieldPath: .trustID
              message: cannot be used with projectID, since a trust has its own project;
                remove one of them
              reason: FieldValueForbidden
              rule: '!has(self.projectID) || !has(self.trustID)'
            - fieldPath: .projectID
              message: cannot be changed, added or removed; create another identity,
                and point identityRef at it
              reason: FieldValueForbidden
              rule: has(self.projectID) == has(oldSelf.projectID)
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
