package objects

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

func TestAnOwnerNamesTheClusterBeforeALabelDoes(t *testing.T) {
	for kind, want := range map[string]string{"Cluster": "owner", "Machine": "label"} {
		object := &infrav1.OpenStackMachine{}
		object.Labels, object.OwnerReferences = map[string]string{clusterv1.ClusterNameLabel: "label"}, []metav1.OwnerReference{{Kind: kind, Name: "owner"}}
		NewWithT(t).Expect(ClusterName(object)).To(Equal(want), kind)
	}
}

func TestOnlyAnOpenStackClusterIsOurInfrastructure(t *testing.T) {
	for ref, want := range map[clusterv1.ContractVersionedObjectReference]int{
		{APIGroup: infrav1.GroupVersion.Group, Kind: "OpenStackCluster"}: 1,
		{APIGroup: infrav1.GroupVersion.Group, Kind: "DockerCluster"}:    0,
		{APIGroup: "example.com", Kind: "OpenStackCluster"}:              0,
	} {
		NewWithT(t).Expect(InfrastructureOf(t.Context(), &clusterv1.Cluster{Spec: clusterv1.ClusterSpec{InfrastructureRef: ref}})).To(HaveLen(want), "%v", ref)
	}
}

func TestIsPaused(t *testing.T) {
	for annotation, want := range map[string]bool{"other": false, clusterv1.PausedAnnotation: true, clusterctlv1.DeleteForMoveAnnotation: true} {
		g, object := NewWithT(t), &infrav1.OpenStackCluster{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{annotation: ""}}}
		g.Expect(IsPaused(nil, object)).To(Equal(want), annotation)
		g.Expect(IsPaused(&clusterv1.Cluster{Spec: clusterv1.ClusterSpec{Paused: new(true)}}, object)).To(BeTrue(), annotation)
	}
}

func TestAMachinesCredentialsDefaultToItsClusters(t *testing.T) {
	g, own := NewWithT(t), infrav1.OpenStackIdentityReference{Name: "own"}
	infra := &infrav1.OpenStackCluster{Spec: infrav1.OpenStackClusterSpec{IdentityRef: infrav1.OpenStackIdentityReference{Name: "shared"}}}
	g.Expect(MachineIdentity(infrav1.OpenStackMachineSpec{IdentityRef: &own}, infra)).To(Equal(own))
	g.Expect(MachineIdentity(infrav1.OpenStackMachineSpec{}, infra)).To(Equal(infra.Spec.IdentityRef))
	g.Expect(MachineIdentity(infrav1.OpenStackMachineSpec{}, nil)).Error().To(WithTransform(outcome.Reason, Equal(infrav1.NoCredentialsReason)))
}
