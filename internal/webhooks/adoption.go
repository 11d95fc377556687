package webhooks

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/migrate/adoption"
)

// checkAdoption checks the adopt annotation, unless its value is unchanged. old is nil at creation.
func checkAdoption(old, object metav1.Object) field.ErrorList {
	value, asked := object.GetAnnotations()[infrav1.AdoptAnnotation]
	if old != nil {
		before, stored := old.GetAnnotations()[infrav1.AdoptAnnotation]
		asked = asked && (!stored || before != value)
	}
	if _, err := adoption.Parse(value); asked && err != nil {
		return invalid(field.NewPath("metadata", "annotations").Key(infrav1.AdoptAnnotation), "%v", err)
	}
	return nil
}
