package capo

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// fieldMap is a JSON object. A path into one has dots between its keys.
type fieldMap = map[string]any

// move is a field that has another path in v1beta2. A flag that moves is inverted.
type move struct{ older, newer string }

var (
	clusterMoves = []move{
		{"apiServerLoadBalancer", "apiServer.managedLoadBalancer"},
		{"apiServerFloatingIP", "apiServer.floatingIP"},
		{"apiServerFixedIP", "apiServer.fixedIP"},
		{"apiServerPort", "apiServer.port"},
		{"disableAPIServerFloatingIP", "apiServer.enableFloatingIP"},
		{"disableExternalNetwork", "enableExternalNetwork"},
		{"networkMTU", "managedNetwork.mtu"},
		{"disablePortSecurity", "managedNetwork.enablePortSecurity"},
		{"externalRouterIPs", "managedRouter.externalIPs"},
		{"managedSecurityGroups.allNodesSecurityGroupRules", "managedSecurityGroups.clusterNodesSecurityGroupRules"},
	}
	machineMoves = []move{{"flavor", "flavor.filter.name"}, {"flavorID", "flavor.id"}}
	portMoves    = []move{{"disablePortSecurity", "enablePortSecurity"}}

	// movesByKind says under which paths each list of moves applies.
	movesByKind = map[string]map[string][]move{
		"OpenStackCluster": {
			"spec": clusterMoves, "spec.bastion.spec": machineMoves, "spec.bastion.spec.ports": portMoves,
			"status": {{"apiServerLoadBalancer", "apiServerManagedLoadBalancer"}}, "status.bastion.resolved.ports": portMoves,
		},
		"OpenStackClusterTemplate": {
			"spec.template.spec": clusterMoves, "spec.template.spec.bastion.spec": machineMoves, "spec.template.spec.bastion.spec.ports": portMoves,
		},
		"OpenStackMachine":         {"spec": machineMoves, "spec.ports": portMoves, "status.resolved.ports": portMoves},
		"OpenStackMachineTemplate": {"spec.template.spec": machineMoves, "spec.template.spec.ports": portMoves},
	}
)

// convert rewrites an object in place, and leaves alone one of a kind that has a single version.
func convert(object fieldMap, to Version) {
	kind, _ := object["kind"].(string)
	if movesByKind[kind] == nil || object["apiVersion"] == to.apiVersion() {
		return
	}
	object["apiVersion"] = to.apiVersion()
	moveFields(kind, object, to)

	status, ok := object["status"].(fieldMap)
	if !ok || kind == "OpenStackMachineTemplate" {
		return
	}
	if to == V1Beta2 {
		delete(status, "ready")
		if byName, ok := status["failureDomains"].(fieldMap); ok {
			var domains []any
			for _, name := range slices.Sorted(maps.Keys(byName)) {
				put(byName, name+".name", name)
				domains = append(domains, byName[name])
			}
			status["failureDomains"] = domains
		}
		return
	}
	status["ready"] = get(status, "initialization.provisioned") == true
	if domains := find(status, "failureDomains"); domains != nil {
		byName := fieldMap{}
		for _, domain := range domains {
			name, _ := take(domain, "name").(string)
			byName[name] = domain
		}
		status["failureDomains"] = byName
	}
}

func moveFields(kind string, object fieldMap, to Version) {
	for path, moves := range movesByKind[kind] {
		for _, parent := range find(object, path) {
			// All are taken first, since "flavor" is a string in one version and holds two of them in the other.
			moved := fieldMap{}
			for _, m := range moves {
				from, into := m.older, m.newer
				if to == V1Beta1 {
					from, into = into, from
				}
				if value := take(parent, from); value != nil {
					moved[into] = value
				}
			}
			for into, value := range moved {
				if flag, ok := value.(bool); ok {
					value = !flag
				}
				put(parent, into, value)
			}
		}
	}
}

func get(object fieldMap, path string) any {
	var value any = object
	for key := range strings.SplitSeq(path, ".") {
		parent, _ := value.(fieldMap)
		value = parent[key]
	}
	return value
}

// find returns the object at a path, or the objects in the list there.
func find(object fieldMap, path string) (found []fieldMap) {
	value := get(object, path)
	items, ok := value.([]any)
	if !ok {
		items = []any{value}
	}
	for _, item := range items {
		if fields, ok := item.(fieldMap); ok {
			found = append(found, fields)
		}
	}
	return found
}

// take removes a value, and the objects that held nothing else.
func take(object fieldMap, path string) any {
	key, rest, nested := strings.Cut(path, ".")
	value := object[key]
	if nested {
		child, _ := value.(fieldMap)
		if value = take(child, rest); value == nil || len(child) > 0 {
			return value
		}
	}
	delete(object, key)
	return value
}

func put(object fieldMap, path string, value any) {
	key, rest, nested := strings.Cut(path, ".")
	if !nested {
		object[key] = value
		return
	}
	child, ok := object[key].(fieldMap)
	if !ok {
		child = fieldMap{}
		object[key] = child
	}
	put(child, rest, value)
}

func clone(object fieldMap) fieldMap { return runtime.DeepCopyJSON(object) }
