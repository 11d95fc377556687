package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = DescribeTable("A restriction that the API server would prune is refused, with the right field", func(text, field, right string) {
	for _, validation := range []client.FieldValidation{"Ignore", "Warn", "Strict"} {
		Expect(dryRun(cluster(text), validation)).To(beRefused("spec."+field, right))
		Expect(dryRun(template(text), validation)).To(beRefused("spec.template.spec."+field, right))
		o := stored(cluster(`controlPlaneEndpoint: {host: 127.0.0.9, port: 6443}`))
		Expect(patch(o, `spec: {controlPlaneEndpoint: null, `+text+`}`, validation)).To(beRefused("spec."+field, right))
	}
},
	Entry(nil, `apiServer: {managedLoadBalancer: {enabled: true, allowedCIDRs: [192.0.2.7]}}`, "apiServer", "apiServerLoadBalancer.allowedCIDRs"),
	Entry(nil, `apiServer: {enableFloatingIP: false}`, "apiServer", "disableAPIServerFloatingIP"),
	Entry(nil, `enableExternalNetwork: false`, "enableExternalNetwork", "disableExternalNetwork"),
	Entry(nil, `managedNetwork: {enablePortSecurity: true}`, "managedNetwork", "disablePortSecurity"),
	Entry(nil, `managedLoadBalancer: {allowedCIDRs: [192.0.2.7]}`, "managedLoadBalancer", "apiServerLoadBalancer"),
	Entry(nil, `apiServerLoadbalancer: {allowedCIDRs: [192.0.2.7]}`, "apiServerLoadbalancer", "apiServerLoadBalancer"),
	Entry(nil, `disableApiServerFloatingIP: true`, "disableApiServerFloatingIP", "disableAPIServerFloatingIP"),
	Entry(nil, `allowedCIDRs: [192.0.2.7]`, "allowedCIDRs", "apiServerLoadBalancer.allowedCIDRs"),
	Entry(nil, `allowedCidrs: [192.0.2.7]`, "allowedCidrs", "apiServerLoadBalancer.allowedCIDRs"),
	Entry(nil, `restricted: true`, "restricted", "apiServerLoadBalancer.restricted"),
	Entry(nil, `portAllowedCIDRs: [{port: 8132}]`, "portAllowedCIDRs", "apiServerLoadBalancer.portAllowedCIDRs"),
	Entry(nil, balancer(`allowedCIDRS: [192.0.2.7]`), "apiServerLoadBalancer.allowedCIDRS", "write allowedCIDRs"),
	Entry(nil, balancer(`allowedCIDR: 192.0.2.7`), "apiServerLoadBalancer.allowedCIDR", "write allowedCIDRs"),
	Entry(nil, balancer(`allowed_cidrs: [192.0.2.7]`), "apiServerLoadBalancer.allowed_cidrs", "write allowedCIDRs"),
	Entry(nil, balancer(`portAllowedCidrs: [{port: 8132}]`), "apiServerLoadBalancer.portAllowedCidrs", "write portAllowedCIDRs"),
	Entry(nil, `bastion: {enabled: false, allowedCIDRs: [192.0.2.7]}`, "bastion.allowedCIDRs", "apiServerLoadBalancer.allowedCIDRs"),
	Entry(nil, `bastion: {spec: {flavor: small, image: {filter: {name: tiny}}, ports: [{enablePortSecurity: true}]}}`,
		"bastion.spec.ports[0].enablePortSecurity", "disablePortSecurity"),
)
