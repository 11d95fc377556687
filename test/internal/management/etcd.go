package management

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Store writes an object straight into etcd, as if an earlier release had left it there:
// it keeps its UID, generation and status, and meets neither the schema nor a webhook.
func (c *Cluster) Store(ctx context.Context, object *unstructured.Unstructured) error {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	if !strings.HasSuffix(resource.Group, ".x-k8s.io") { // The keys of Kubernetes' own kinds have no group.
		resource.Group = ""
	}
	key := path.Join("/kube-apiserver", resource.Group, resource.Resource, object.GetNamespace(), object.GetName())
	value, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	body, err := json.Marshal(map[string][]byte{"key": []byte(key), "value": value})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.etcd.String()+"/v3/kv/put", bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return fmt.Errorf("storing %s: etcd answered %s: %s", key, response.Status, text)
	}
	return nil
}
