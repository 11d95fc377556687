package webhooks

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// +kubebuilder:rbac:groups="",resources=namespaces;secrets;serviceaccounts,verbs=get
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=openstackclusteridentities;openstackidentityproviders;openstackworkloadidentities,verbs=get

// references warns if an identity, or an object that it refers to, cannot be used yet. It never refuses, and ignores read
// errors, because objects may be applied in any order and the controller checks again.
type references struct {
	// live bypasses the cache, so that an object that was just applied is found.
	live client.Reader
}

var (
	identityRefPath       = field.NewPath("spec", "identityRef")
	namespaceSelectorPath = field.NewPath("spec", "namespaceSelector")
)

// warnOfIdentity is for an identityRef that is new or changed. It does not look
// for a Secret, whose existence the author may have no right to know.
func (r references) warnOfIdentity(ctx context.Context, namespace string, before, ref *infrav1.OpenStackIdentityReference) admission.Warnings {
	if ref == nil || before != nil && *before == *ref {
		return nil
	}
	switch path := identityRefPath.Child("name"); ref.Type {
	case infrav1.IdentityTypeClusterIdentity:
		var identity infrav1alpha1.OpenStackClusterIdentity
		if r.missing(ctx, client.ObjectKey{Name: ref.Name}, &identity) || r.outside(ctx, namespace, identity.Spec.NamespaceSelector) {
			return warnOfNotAllowed(path, "OpenStackClusterIdentity", ref.Name, namespace)
		}
	case infrav1.IdentityTypeWorkloadIdentity:
		if key := (client.ObjectKey{Namespace: namespace, Name: ref.Name}); r.missing(ctx, key, &infrav1alpha1.OpenStackWorkloadIdentity{}) {
			return warning(path, "OpenStackWorkloadIdentity %s does not exist; nothing can log in until it does", key)
		}
	}
	return nil
}

func (r references) warnOfProvider(ctx context.Context, path *field.Path, name, namespace string) admission.Warnings {
	var provider infrav1alpha1.OpenStackIdentityProvider
	if r.missing(ctx, client.ObjectKey{Name: name}, &provider) || r.outside(ctx, namespace, provider.Spec.NamespaceSelector) {
		return warnOfNotAllowed(path, "OpenStackIdentityProvider", name, namespace)
	}
	return nil
}

func (r references) missing(ctx context.Context, key client.ObjectKey, into client.Object) bool {
	return apierrors.IsNotFound(r.live.Get(ctx, key, into))
}

func (r references) outside(ctx context.Context, name string, selector *metav1.LabelSelector) bool {
	namespace := metadataOf("Namespace")
	if selector == nil || r.live.Get(ctx, client.ObjectKey{Name: name}, namespace) != nil {
		return false
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err != nil || !parsed.Matches(labels.Set(namespace.Labels))
}

// metadataOf reads an object of a core kind without its contents.
func metadataOf(kind string) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
	return object
}

// warnOfNotAllowed says the same whether the object is missing or its selector excludes the namespace, so that a tenant
// learns nothing about either.
func warnOfNotAllowed(path *field.Path, kind, name, namespace string) admission.Warnings {
	return warning(path, "%s %s does not exist or does not allow namespace %s, so nothing can log in; check the name, or ask the operator", kind, name, namespace)
}

func warnOfAllNamespaces(selector *metav1.LabelSelector, what string) admission.Warnings {
	if selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return warning(namespaceSelectorPath, "every namespace may use %s; to name some, match the label %s", what, corev1.LabelMetadataName)
	}
	return nil
}

func checkIdentityRef(path *field.Path, ref *infrav1.OpenStackIdentityReference) field.ErrorList {
	if ref == nil {
		return nil
	}
	return checkName(path.Child("name"), cmp.Or(ref.Type, infrav1.IdentityTypeSecret), ref.Name)
}

// checkName accepts an empty name, because the schema says which names are required.
func checkName(path *field.Path, kind, name string) field.ErrorList {
	if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		return invalid(path, "no %s can be named %q; write its bare name, in lower case and with no namespace", kind, name)
	}
	return nil
}
