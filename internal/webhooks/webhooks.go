// Package webhooks refuses bad input at admission, naming the field, the entry
// and the mend, and warns of input that is valid but may not do what was meant.
package webhooks

import (
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

var specPath = field.NewPath("spec")

// Options are the manager's settings that admission depends on.
type Options struct {
	// ManagementCIDRs are added to the list of every Restricted cluster.
	ManagementCIDRs []netip.Prefix
	// HasManagementCluster is set when a management cluster's router addresses are added too.
	HasManagementCluster bool
	// HasGateway is set when the manager knows of a gateway.
	HasGateway bool
}

// Setup registers every webhook with the manager's webhook server.
func Setup(mgr ctrl.Manager, opts Options) error {
	rules, refs := policies{live: mgr.GetAPIReader()}, references{live: mgr.GetAPIReader()}
	clusters, machines := clusterWebhook{opts: opts, policies: rules, references: refs}, machineWebhook{references: refs}
	mgr.GetWebhookServer().Register("/mutate-infrastructure-cluster-x-k8s-io-v1beta1-openstackcluster", withWarningDefaulter(mgr.GetScheme(), clusters.carryOver))
	if err := ctrl.NewWebhookManagedBy(mgr, &infrav1.OpenStackCluster{}).
		WithValidator(clusters).Complete(); err != nil {
		return fmt.Errorf("registering the OpenStackCluster webhooks: %w", err)
	}
	if err := ctrl.NewWebhookManagedBy(mgr, &infrav1.OpenStackClusterTemplate{}).
		WithValidator(clusterTemplateWebhook{opts: opts}).Complete(); err != nil {
		return fmt.Errorf("registering the OpenStackClusterTemplate webhook: %w", err)
	}
	if err := ctrl.NewWebhookManagedBy(mgr, &infrav1.OpenStackMachine{}).
		WithDefaulter(machines).WithValidator(machines).Complete(); err != nil {
		return fmt.Errorf("registering the OpenStackMachine webhooks: %w", err)
	}
	if err := ctrl.NewWebhookManagedBy(mgr, &infrav1.OpenStackMachineTemplate{}).
		WithValidator(machineTemplateWebhook{}).Complete(); err != nil {
		return fmt.Errorf("registering the OpenStackMachineTemplate webhook: %w", err)
	}
	if err := ctrl.NewWebhookManagedBy(mgr, &infrav1alpha1.OpenStackAccessPolicy{}).
		WithValidator(accessPolicyWebhook{}).Complete(); err != nil {
		return fmt.Errorf("registering the OpenStackAccessPolicy webhook: %w", err)
	}
	allowListWebhook{policies: rules}.register(mgr)

	server, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return fmt.Errorf("making a client for reviews: %w", err)
	}
	asker := reviews{server: server, manager: mgr.GetConfig()}
	grantWebhook{opts: opts, references: refs, reviews: asker}.register(mgr)
	return setupIdentities(mgr, refs, asker)
}

func setupIdentities(mgr ctrl.Manager, refs references, asker reviews) error {
	if err := ctrl.NewWebhookManagedBy(mgr, &infrav1alpha1.OpenStackClusterIdentity{}).
		WithValidator(clusterIdentityWebhook{references: refs}).Complete(); err != nil {
		return fmt.Errorf("registering the OpenStackClusterIdentity webhook: %w", err)
	}
	if err := ctrl.NewWebhookManagedBy(mgr, &infrav1alpha1.OpenStackIdentityProvider{}).
		WithValidator(identityProviderWebhook{reviews: asker}).Complete(); err != nil {
		return fmt.Errorf("registering the OpenStackIdentityProvider webhook: %w", err)
	}
	if err := ctrl.NewWebhookManagedBy(mgr, &infrav1alpha1.OpenStackWorkloadIdentity{}).
		WithValidator(workloadIdentityWebhook{references: refs, reviews: asker}).Complete(); err != nil {
		return fmt.Errorf("registering the OpenStackWorkloadIdentity webhook: %w", err)
	}
	if err := ctrl.NewWebhookManagedBy(mgr, &corev1.Namespace{}).
		WithValidator(namespaceWebhook{live: mgr.GetAPIReader()}).Complete(); err != nil {
		return fmt.Errorf("registering the Namespace webhook: %w", err)
	}
	return nil
}
