// Package capo stands in for an installed CAPO, for the tests of migration.
//
// It is written from a list of CAPO's fields and names, and not from its source.
// It shares no code with the product, so that it can show the product's mistakes.
// The CRDs prune, the webhooks answer only while the Deployment has a replica,
// and objects are left as CAPO leaves them. It does not keep reconciling.
package capo

import (
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	pollInterval = 200 * time.Millisecond
	patience     = 5 * time.Minute
)

//go:embed provider.yaml
var providerManifest string

// Provider is an installed stand-in.
type Provider struct {
	stored  Version
	client  client.Client
	running atomic.Bool
	// tornDown has the name of each OpenStackServer that it saw being deleted.
	tornDown sync.Map
	stop     func()
}

func providerLabels() map[string]string {
	return map[string]string{"cluster.x-k8s.io/provider": "infrastructure-openstack", "clusterctl.cluster.x-k8s.io": ""}
}

// Install puts the stand-in on any API server. The context bounds the
// installation alone: its webhooks then follow its Deployment until Stop.
func Install(ctx context.Context, config *rest.Config, stored Version) (*Provider, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	c, err := client.New(config, client.Options{})
	if err != nil {
		return nil, err
	}
	p := &Provider{stored: stored, client: c}
	p.running.Store(true)
	server := httptest.NewTLSServer(p.webhooks())
	if err := p.install(ctx, config, server); err != nil {
		server.Close()
		return nil, fmt.Errorf("installing the stand-in for CAPO: %w", err)
	}

	p.followDeployment(ctx)
	following, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var follower sync.WaitGroup
	follower.Go(func() { wait.UntilWithContext(following, p.followDeployment, pollInterval) })
	p.stop = func() {
		cancel()
		follower.Wait()
		server.Close()
	}
	return p, nil
}

// Stop ends the webhooks, and leaves the objects.
func (p *Provider) Stop() { p.stop() }

// TornDown names the servers that CAPO would have destroyed: their OpenStackServers were deleted while it ran.
func (p *Provider) TornDown() (servers []string) {
	for name := range p.tornDown.Range {
		servers = append(servers, fmt.Sprint(name))
	}
	return servers
}

func (p *Provider) install(ctx context.Context, config *rest.Config, server *httptest.Server) error {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	crds := CRDs(p.stored)
	for _, crd := range crds {
		if len(crd.Spec.Versions) > 1 {
			crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
				Strategy: apiextensionsv1.WebhookConverter,
				Webhook: &apiextensionsv1.WebhookConversion{
					ConversionReviewVersions: []string{"v1"},
					ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: new(server.URL + "/convert"), CABundle: authority},
				},
			}
		}
	}
	inventory := schema.GroupKind{Group: "clusterctl.cluster.x-k8s.io", Kind: "Provider"}
	if _, err := p.client.RESTMapper().RESTMapping(inventory); meta.IsNoMatchError(err) {
		crds = append(crds, newCRD(inventory.Group, inventory.Kind, "providers",
			versionOf("v1alpha3", fieldMap{"providerName": "string", "type": "string", "version": "string"})))
	}
	if err := installCRDs(ctx, config, crds...); err != nil {
		return err
	}

	for _, object := range render(providerManifest, fieldMap{
		"URL": server.URL, "CABundle": base64.StdEncoding.EncodeToString(authority),
		"Release":  map[Version]string{V1Beta1: "v0.14.0", V1Beta2: "v0.15.0"}[p.stored],
		"Webhooks": map[string]string{"Mutating": "mutating", "Validating": "validating"},
	}) {
		object.SetLabels(labels.Merge(object.GetLabels(), providerLabels()))
		if err := p.client.Create(ctx, object, client.FieldOwner("clusterctl")); err != nil {
			return err
		}
	}
	return nil
}

// followDeployment does what Kubernetes would for the Deployment. What fails is tried again on the next call.
func (p *Provider) followDeployment(ctx context.Context) {
	var deployment appsv1.Deployment
	err := p.client.Get(ctx, client.ObjectKey{Namespace: "capo-system", Name: "capo-controller-manager"}, &deployment)
	if err != nil {
		p.running.Store(p.running.Load() && client.IgnoreNotFound(err) != nil)
		return
	}
	replicas := *deployment.Spec.Replicas
	p.running.Store(replicas > 0)
	if replicas > 0 {
		p.noteDeletedServers(ctx)
	}
	if deployment.Status.ObservedGeneration != deployment.Generation {
		deployment.Status = appsv1.DeploymentStatus{
			ObservedGeneration: deployment.Generation, Replicas: replicas, UpdatedReplicas: replicas, ReadyReplicas: replicas, AvailableReplicas: replicas,
			Conditions: []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue}},
		}
		_ = p.client.Status().Update(ctx, &deployment)
	}
}

func (p *Provider) noteDeletedServers(ctx context.Context) {
	servers := &unstructured.UnstructuredList{Object: fieldMap{"apiVersion": v1alpha1.apiVersion(), "kind": "OpenStackServerList"}}
	if p.client.List(ctx, servers) != nil {
		return
	}
	for _, server := range servers.Items {
		if server.GetDeletionTimestamp() != nil {
			p.tornDown.Store(client.ObjectKeyFromObject(&server), nil)
		}
	}
}
