package base

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/internal/printable"
)

// Conditioned is an object with conditions.
type Conditioned interface {
	client.Object
	conditions.Setter
}

// Condition is True for no error, and otherwise False with the error's reason.
func Condition(conditionType string, err error) metav1.Condition {
	if err == nil {
		return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: clusterv1.ReadyReason}
	}
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: outcome.Reason(err), Message: outcome.Message(err)}
}

// Events records Kubernetes events.
type Events struct{ Recorder events.EventRecorder }

// Normal records an event of type Normal.
func (e Events) Normal(object client.Object, reason, note string) {
	e.Record(object, corev1.EventTypeNormal, reason, "Reconcile", note)
}

// Warning records an event of type Warning.
func (e Events) Warning(object client.Object, reason, note string) {
	e.Record(object, corev1.EventTypeWarning, reason, "Reconcile", note)
}

// Record records an event. Events that differ only in their notes are merged into
// the first, so give each a different action if all must be seen.
func (e Events) Record(object client.Object, eventType, reason, action, note string) {
	const longestNote = 1024 // The API server drops an event with a longer one.
	e.Recorder.Eventf(object, nil, eventType, reason, action, "%s", outcome.Shorten(printable.Line(note), longestNote))
}

// SetCondition sets a condition, and records a warning if its cause is new and needs a person.
func (e Events) SetCondition(object Conditioned, condition metav1.Condition, cause error) {
	if outcome.Is(cause, outcome.Blocked) && conditions.GetReason(object, condition.Type) != condition.Reason {
		e.Record(object, corev1.EventTypeWarning, condition.Reason, condition.Type, condition.Message)
	}
	conditions.Set(object, condition)
}
