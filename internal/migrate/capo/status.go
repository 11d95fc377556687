package capo

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

var statusTypes = map[string]reflect.Type{
	ClusterKind:         reflect.TypeFor[infrav1.OpenStackClusterStatus](),
	MachineKind:         reflect.TypeFor[infrav1.OpenStackMachineStatus](),
	MachineTemplateKind: reflect.TypeFor[infrav1.OpenStackMachineTemplateStatus](),
}

// convertStatus reshapes a status that already has v1beta1's names. It drops the fields that Portcullis
// lacks without a finding, since the manager rebuilds status from the cloud.
func convertStatus(node *yaml.Node, kind string) {
	status, ok := valueOf(node).(map[string]any)
	if !ok || statusTypes[kind] == nil {
		return
	}
	// Cluster API reads ready or initialization.provisioned, depending on the contract. Neither may turn false.
	if provisioned, _, _ := unstructured.NestedBool(status, "initialization", "provisioned"); provisioned && status["ready"] == nil {
		status["ready"] = true
	} else if status["ready"] == true {
		status["initialization"] = map[string]any{"provisioned": true}
	}
	if domains, ok := status["failureDomains"].(map[string]any); ok {
		status["failureDomains"] = domainList(domains)
	}
	if conditions, ok := status["conditions"].([]any); ok {
		for _, condition := range conditions {
			giveReason(condition)
		}
	}
	prune(status, statusTypes[kind])
	if !reflect.DeepEqual(valueOf(node), any(status)) {
		node.Content = nodeOf(status).Content
	}
}

func domainList(domains map[string]any) []any {
	list := []any{}
	for _, name := range slices.Sorted(maps.Keys(domains)) {
		domain := map[string]any{}
		if given, ok := domains[name].(map[string]any); ok {
			domain = given
		}
		domain["name"] = name
		list = append(list, domain)
	}
	return list
}

// giveReason supplies what a metav1.Condition requires, and Cluster API's older conditions do not.
func giveReason(item any) {
	if condition, ok := item.(map[string]any); ok {
		reason, _ := condition["reason"].(string)
		message, _ := condition["message"].(string)
		condition["reason"], condition["message"] = cmp.Or(reason, "NoReasonReported"), message
	}
}

func prune(value any, t reflect.Type) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if childType := typeAt(t, path{key}); childType == nil {
				delete(value, key)
			} else {
				prune(child, childType)
			}
		}
	case []any:
		if itemType := typeAt(t, path{anyItem}); itemType != nil {
			for _, item := range value {
				prune(item, itemType)
			}
		}
	}
}
