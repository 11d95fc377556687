package management

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// webhookHolders are the resources that can name a webhook's Service.
var webhookHolders = []schema.GroupVersionResource{
	{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
	{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "mutatingwebhookconfigurations"},
	{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingwebhookconfigurations"},
}

// redirectWebhooks stands in for a provider's Service and for cert-manager: it
// gives each admission and conversion webhook a loopback URL and a CA bundle.
func (c *Cluster) redirectWebhooks(ctx context.Context, p provider, server netip.AddrPort) error {
	client, err := dynamic.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	for _, resource := range webhookHolders {
		list, err := client.Resource(resource).List(ctx, p.selector())
		if err != nil {
			return err
		}
		for _, object := range list.Items {
			var operations []map[string]any
			for pointer, path := range servicePaths(object.Object) {
				operations = append(operations, map[string]any{
					"op":    "replace",
					"path":  pointer,
					"value": map[string]any{"url": "https://" + server.String() + path, "caBundle": c.serving.chain},
				})
			}
			if len(operations) == 0 {
				continue
			}
			patch, err := json.Marshal(operations)
			if err != nil {
				return err
			}
			if _, err := client.Resource(resource).Patch(ctx, object.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{}); err != nil {
				return err
			}
		}
	}
	return nil
}

// servicePaths maps the JSON pointer of each clientConfig that names a Service to the path that it calls.
func servicePaths(object map[string]any) map[string]string {
	paths := map[string]string{}
	if path, ok, _ := unstructured.NestedString(object, "spec", "conversion", "webhook", "clientConfig", "service", "path"); ok {
		paths["/spec/conversion/webhook/clientConfig"] = path
	}
	webhooks, _ := object["webhooks"].([]any)
	for i, webhook := range webhooks {
		fields, _ := webhook.(map[string]any)
		if path, ok, _ := unstructured.NestedString(fields, "clientConfig", "service", "path"); ok {
			paths[fmt.Sprintf("/webhooks/%d/clientConfig", i)] = path
		}
	}
	return paths
}
