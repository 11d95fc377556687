package webhooks

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/cluster-api/util/topology"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
)

// +kubebuilder:webhook:name=validation.openstackclustertemplate.infrastructure.cluster.x-k8s.io,mutating=false,verbs=create;update,path=/validate-infrastructure-cluster-x-k8s-io-v1beta1-openstackclustertemplate,groups=infrastructure.cluster.x-k8s.io,versions=v1beta1,resources=openstackclustertemplates,failurePolicy=fail,matchPolicy=Equivalent,sideEffects=None,admissionReviewVersions=v1

// clusterTemplateWebhook checks single values only. A ClusterClass patches the template, so combinations of fields and
// policies are checked on the resulting OpenStackCluster.
type clusterTemplateWebhook struct {
	allowDeletion[*infrav1.OpenStackClusterTemplate]
	opts Options
}

var templateSpecPath = field.NewPath("spec", "template", "spec")

func (w clusterTemplateWebhook) ValidateCreate(_ context.Context, template *infrav1.OpenStackClusterTemplate) (admission.Warnings, error) {
	path, spec := templateSpecPath, clusterspec.Of(&template.Spec.Template.Spec)
	faults := append(checkClusterValues(path, spec),
		checkLimits(path, spec, nil, addedRangesOf(spec, infrav1.OpenStackClusterStatus{}, w.opts.ManagementCIDRs))...)
	return append(valueWarnings(path, spec), listWarnings(path, spec, w.opts)...), refusal("OpenStackClusterTemplate", template, faults)
}

func (clusterTemplateWebhook) ValidateUpdate(ctx context.Context, old, template *infrav1.OpenStackClusterTemplate) (admission.Warnings, error) {
	before, after := &old.Spec.Template.Spec, &template.Spec.Template.Spec
	if equality.Semantic.DeepEqual(before, after) {
		return nil, nil
	}
	req, err := admission.RequestFromContext(ctx)
	if err != nil {
		return nil, err
	}
	path := templateSpecPath
	faults, _ := splitFaults(checkClusterValues(path, clusterspec.Of(before)), checkClusterValues(path, clusterspec.Of(after)))
	if !topology.IsDryRunRequest(req, template) {
		faults = append(faults, checkImmutable(path, before, after, "create a new template, and point the ClusterClass at it")...)
	}
	return nil, refusal("OpenStackClusterTemplate", template, faults)
}
