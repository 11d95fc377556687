package controllers

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// conditioned is an object with conditions.
type conditioned interface {
	client.Object
	conditions.Setter
}

// conditionFor is True for no error, and otherwise False with the error's reason.
func conditionFor(conditionType string, err error) metav1.Condition {
	if err == nil {
		return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: clusterv1.ReadyReason}
	}
	_, reason := outcome.Of(err)
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: reason, Message: outcome.Message(err)}
}

// report sets a condition, and warns when its cause is new and needs a person.
func (r reconciler) report(object conditioned, condition metav1.Condition, cause error) {
	if outcome.Is(cause, outcome.Blocked) && conditions.GetReason(object, condition.Type) != condition.Reason {
		r.event(object, corev1.EventTypeWarning, condition.Reason, condition.Type, condition.Message)
	}
	conditions.Set(object, condition)
}

// setPaused is used instead of Cluster API's own helper, which would write the
// condition in a request of its own and leave APIAccessEnforced True meanwhile.
func setPaused(object conditioned, paused bool) {
	condition := metav1.Condition{Type: clusterv1.PausedCondition, Status: metav1.ConditionFalse, Reason: clusterv1.NotPausedReason}
	if paused {
		condition.Status, condition.Reason = metav1.ConditionTrue, clusterv1.PausedReason
		condition.Message = "The Cluster has spec.paused, or this object has the " + clusterv1.PausedAnnotation + " annotation"
	}
	conditions.Set(object, condition)
}
