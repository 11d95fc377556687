package workload

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// markInitialized leaves the ConfigMap by which KubeadmControlPlane knows that `kubeadm init` has run.
func markInitialized(ctx context.Context, client kubernetes.Interface) error {
	return wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(ctx context.Context) (bool, error) {
		_, err := client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(ctx,
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kubeadm-config"}}, metav1.CreateOptions{})
		// The server can be ready a moment before it has made its namespaces.
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return true, err
	})
}

// registerNodes gives each server but the bastion a Node, once, until the context ends.
func registerNodes(ctx context.Context, client kubernetes.Interface, project *simulator.Project) {
	registered := map[string]bool{}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		for _, server := range project.Inventory().Of(simulator.Server) {
			if !registered[server.ID] && !strings.HasSuffix(server.Name, "-bastion") {
				_, err := client.CoreV1().Nodes().Create(ctx, nodeOf(server), metav1.CreateOptions{})
				registered[server.ID] = err == nil
			}
		}
	}, pollInterval)
}

// nodeOf takes the name and the provider ID from the cloud, as the templates
// have the kubelet do, so a Machine finds its Node only if the provider agrees.
// It has no address, so that nothing can be told to dial one.
func nodeOf(server simulator.Resource) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: server.Name},
		Spec:       corev1.NodeSpec{ProviderID: "openstack:///" + server.ID},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue},
			{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse},
			{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse},
			{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse},
		}},
	}
}
