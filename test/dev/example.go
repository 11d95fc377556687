package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/portcullis-capi/portcullis/test/internal/management"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
	"github.com/portcullis-capi/portcullis/test/internal/workload"
)

const exampleNamespace = "example"

//go:embed example.yaml
var exampleManifest string

// startExample gives the gateway somewhere to lead: a cluster with a real API server, a pod and a grant.
func startExample(ctx context.Context, mgmt *management.Cluster, project *simulator.Project) (*workload.Cluster, error) {
	credentials, err := yaml.Marshal(corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Name: "cloud"},
		Data: map[string][]byte{"clouds.yaml": project.CloudsYAML()},
	})
	if err != nil {
		return nil, err
	}
	if _, err := mgmt.Kubectl(ctx, "create", "namespace", exampleNamespace); err != nil {
		return nil, err
	}
	if _, err := mgmt.Apply(ctx, fmt.Sprintf("%s---\n%s", credentials, exampleManifest), "--namespace", exampleNamespace); err != nil {
		return nil, err
	}
	cluster, err := workload.BootAlone(ctx, mgmt, project, exampleNamespace, "demo")
	if err != nil {
		return nil, err
	}
	_, err = mgmt.Kubectl(ctx, "wait", "clusteraccessgrant/developer", "--namespace", exampleNamespace, "--for=condition=Ready", "--timeout=3m")
	if err := errors.Join(err, cluster.RunPod(ctx, metav1.NamespaceDefault, "web")); err != nil {
		cluster.Stop()
		return nil, err
	}
	return cluster, nil
}
