package workload

import (
	"encoding/base64"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// KubernetesVersion is that of the kube-apiserver that the Makefile fetches.
const KubernetesVersion = "v1.34.3"

// TemplateVariables are the variables that the shipped templates require, for a project of the simulator.
func TemplateVariables(cloud *simulator.Cloud, project *simulator.Project) []string {
	return []string{
		"OPENSTACK_CLOUD=openstack",
		"OPENSTACK_CLOUD_YAML_B64=" + base64.StdEncoding.EncodeToString(project.CloudsYAML()),
		"OPENSTACK_EXTERNAL_NETWORK_ID=" + cloud.PublicNetworkID(),
		"OPENSTACK_DNS_NAMESERVERS=127.0.0.53",
		"OPENSTACK_FAILURE_DOMAIN=nova",
		"OPENSTACK_IMAGE_NAME=tiny",
		"OPENSTACK_CONTROL_PLANE_MACHINE_FLAVOR=m1.small",
		"OPENSTACK_NODE_MACHINE_FLAVOR=m1.small",
	}
}
