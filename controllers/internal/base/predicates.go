package base

import (
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// IgnoreInitialList drops the events for the objects that an informer finds when it starts.
var IgnoreInitialList = predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }}

// ChangeOf is for watching an object that another depends on. It drops an update that changes none of
// the relevant values. It drops the initial list too, since everything is reconciled at the start anyway.
func ChangeOf[T client.Object](relevant func(T) []any) predicate.Predicate {
	return predicate.Funcs{
		CreateFunc: IgnoreInitialList.CreateFunc,
		UpdateFunc: func(e event.UpdateEvent) bool {
			return !equality.Semantic.DeepEqual(relevant(e.ObjectOld.(T)), relevant(e.ObjectNew.(T)))
		},
	}
}

// OnChangeOf is ChangeOf as an option of a watch.
func OnChangeOf[T client.Object](relevant func(T) []any) builder.Predicates {
	return builder.WithPredicates(ChangeOf(relevant))
}
