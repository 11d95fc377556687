package webhooks

import (
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/clusterspec"
)

// gatewayList is separate from listsOf, because it goes on no listener and may admit everyone without a warning.
func gatewayList(path *field.Path, spec clusterspec.Spec) rangeList {
	return rangeList{path: path.Child("gateway", "allowedCIDRs"), texts: ptr.Deref(spec.Gateway, infrav1.Gateway{}).AllowedCIDRs}
}

func checkGateway(path *field.Path, spec clusterspec.Spec) field.ErrorList {
	list := gatewayList(path, spec)
	if spec.HasGateway() && len(list.texts) == 0 {
		return field.ErrorList{field.Required(list.path,
			"the gateway bypasses the load balancer's list, and needs its own; list the ranges that may use it, write 0.0.0.0/0 and ::/0 for everyone, or set enabled: false")}
	}
	return checkEntries(list)
}

func gatewayWarnings(path *field.Path, spec clusterspec.Spec, opts Options) admission.Warnings {
	if !spec.HasGateway() {
		return nil
	}
	return append(warnOfNoGateway(path.Child("gateway", "enabled"), opts), warnOfHostBits(gatewayList(path, spec))...)
}

func warnOfNoGateway(path *field.Path, opts Options) admission.Warnings {
	if opts.HasGateway {
		return nil
	}
	return warning(path, "has no effect, since this management cluster has no gateway; "+
		"ask the operator to install one, and to set the manager's --gateway-url (clusterctl variable PORTCULLIS_GATEWAY_URL)")
}
