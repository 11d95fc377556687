package migrate

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/portcullis-capi/portcullis/internal/migrate/capo"
)

// pausedAnnotation is set in the same write as spec.paused, to tell the migration's pause from
// the user's. Its value is the field's earlier one: "false" or "unset".
const pausedAnnotation = "portcullis.infrastructure.cluster.x-k8s.io/paused-for-migration"

func clusterIsPaused(cluster *unstructured.Unstructured) bool {
	paused, _, _ := unstructured.NestedBool(cluster.Object, "spec", "paused")
	return paused
}

func infrastructureKind(object *unstructured.Unstructured) string {
	return stringIn(object, "spec", "infrastructureRef", "kind")
}

// clusters lists the Clusters that have an OpenStackCluster or an OpenStackMachine.
func (m *Migration) clusters(ctx context.Context) ([]*unstructured.Unstructured, error) {
	machines, err := m.list(ctx, clusterv1.GroupVersion.WithKind("Machine"), "")
	if err != nil {
		return nil, err
	}
	hasMachines := map[[2]string]bool{}
	for _, machine := range machines {
		if infrastructureKind(machine) == capo.MachineKind {
			hasMachines[[2]string{machine.GetNamespace(), stringIn(machine, "spec", "clusterName")}] = true
		}
	}
	clusters, err := m.listServed(ctx, clusterKind, "")
	return slices.DeleteFunc(clusters, func(cluster *unstructured.Unstructured) bool {
		return infrastructureKind(cluster) != capo.ClusterKind && !hasMachines[[2]string{cluster.GetNamespace(), cluster.GetName()}]
	}), err
}

func (m *Migration) pause(ctx context.Context) error {
	clusters, err := m.clusters(ctx)
	if err != nil {
		return err
	}
	if err := m.edit(ctx, clusters, func(cluster *unstructured.Unstructured) error {
		paused, set, _ := unstructured.NestedBool(cluster.Object, "spec", "paused")
		if paused {
			return nil
		}
		was := "unset"
		if set {
			was = "false"
		}
		annotate(cluster, pausedAnnotation, was)
		return unstructured.SetNestedField(cluster.Object, true, "spec", "paused")
	}); err != nil {
		return err
	}
	return m.await(ctx, func(ctx context.Context) error {
		clusters, err := m.clusters(ctx)
		for _, cluster := range clusters {
			if status, _ := conditionOf(cluster, clusterv1.PausedCondition); status == "False" {
				return fmt.Errorf("%s does not say that it is paused; check that Cluster API runs, and that no GitOps tool unpauses it", nameOf(cluster))
			}
		}
		return err
	})
}

// unpause leaves paused what the user had paused.
func (m *Migration) unpause(ctx context.Context) error {
	return m.editAll(ctx, clusterKind, "", func(cluster *unstructured.Unstructured) error {
		was := cluster.GetAnnotations()[pausedAnnotation]
		if was == "" {
			return nil
		}
		annotate(cluster, pausedAnnotation, "")
		if was == "false" {
			return unstructured.SetNestedField(cluster.Object, false, "spec", "paused")
		}
		unstructured.RemoveNestedField(cluster.Object, "spec", "paused")
		return nil
	})
}
