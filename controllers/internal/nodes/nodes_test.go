package nodes

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/controllers/internal/objects"
)

func TestReadRanksTheControlPlane(t *testing.T) {
	g, scheme := NewWithT(t), runtime.NewScheme()
	g.Expect(errors.Join(infrav1.AddToScheme(scheme), clusterv1.AddToScheme(scheme))).To(Succeed())
	k8s := fake.NewClientBuilder().WithScheme(scheme).
		WithIndex(&infrav1.OpenStackMachine{}, "clusterName", func(o client.Object) []string { return []string{objects.ClusterName(o)} })
	labels := map[string]string{clusterv1.ClusterNameLabel: "demo"}
	for age, name := range []string{"joining", "old", "new", "stopped", "leaving", "worker"} {
		machine := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{clusterv1.MachineControlPlaneLabel: ""}}}
		m := &infrav1.OpenStackMachine{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels, CreationTimestamp: metav1.Unix(int64(1+age), 0)}}
		m.OwnerReferences = []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: "Machine", Name: name}}
		m.Status.Resources = &infrav1.MachineResources{Ports: []infrav1.PortStatus{{ID: "storage", NetworkID: "other"}, {ID: name}}}
		m.Status.InstanceState, machine.Status.NodeRef.Name = "ACTIVE", name
		switch name {
		case "joining":
			machine.Status.NodeRef.Name = ""
		case "stopped":
			m.Status.InstanceState = "SHUTOFF"
		case "leaving":
			machine.DeletionTimestamp, machine.Finalizers = new(metav1.Now()), []string{"a"}
		case "worker":
			machine.Labels, m.Finalizers = nil, []string{infrav1.MachineFinalizer}
		}
		k8s.WithObjects(machine, m)
	}
	n, err := Read(t.Context(), k8s.Build(), &infrav1.OpenStackCluster{ObjectMeta: metav1.ObjectMeta{Labels: labels}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(n.Serving).To(HaveExactElements("old", "new", "joining"))
	g.Expect(n.NotServing).To(HaveExactElements("stopped", "leaving"))
	g.Expect(n.WithResources).To(HaveExactElements("worker"))
	g.Expect(n.All[0].PortIDs).To(HaveExactElements("joining", "storage"))
}

func TestOnlyAMachineThatHasRunCanLackItsStatus(t *testing.T) {
	for annotation, want := range map[string]bool{"none": false, infrav1.ProvisionedAnnotation: true, infrav1.AdoptAnnotation: true} {
		g, m := NewWithT(t), &infrav1.OpenStackMachine{}
		m.Annotations, m.Spec.ProviderID = map[string]string{annotation: "x"}, "openstack:///1"
		g.Expect(lacksStatus(m)).To(Equal(want), annotation)
		m.Status.Addresses, m.Status.Resources, m.Status.InstanceState = []clusterv1.MachineAddress{{}}, &infrav1.MachineResources{}, "ACTIVE"
		g.Expect(lacksStatus(m)).To(BeFalse(), annotation)
	}
}
