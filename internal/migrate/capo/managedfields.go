package capo

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// convertManagedFields moves each field manager's ownership along with the fields. Otherwise
// server-side apply, which a ClusterClass uses, could no longer remove a field. The API server
// itself notices that a list which was a set is now atomic.
func convertManagedFields(entries *yaml.Node, moves []move) {
	var kept []*yaml.Node
	for _, entry := range items(entries) {
		version, fields := find(entry, "apiVersion"), find(entry, "fieldsV1")
		if version != nil && version.Value != V1beta1 {
			if version.Value == V1beta2 {
				moveOwned(fields, nil, moves)
			}
			version.Value = V1beta1
		}
		// A manager that updated at both versions had an entry for each.
		duplicate := slices.IndexFunc(kept, func(other *yaml.Node) bool {
			return textAt(other, "manager") == textAt(entry, "manager") && textAt(other, "operation") == textAt(entry, "operation")
		})
		switch {
		case textAt(entry, "subresource") != "": // Portcullis writes status whole.
		case duplicate >= 0:
			mergeFieldSets(find(kept[duplicate], "fieldsV1"), fields)
		default:
			kept = append(kept, entry)
		}
	}
	if len(items(entries)) > 0 {
		entries.Content = kept
	}
}

// ownedStep reads a key of a field set: "f:name" is a field, "." the object itself, and any other an item.
func ownedStep(key *yaml.Node) string {
	if name, isField := strings.CutPrefix(key.Value, "f:"); isField || name == "." {
		return name
	}
	return anyItem
}

func moveOwned(set *yaml.Node, at path, moves []move) {
	if moves = inside(moves, at); len(moves) == 0 || set == nil {
		return
	}
	var content []*yaml.Node
	for key, value := range pairs(set) {
		if here := at.with(ownedStep(key)); len(through(moves, here)) > 0 {
			content = append(content, liftOwned(value, here, moves)...)
		} else {
			moveOwned(value, here, moves)
			content = append(content, key, value)
		}
	}
	set.Content = content
}

func liftOwned(set *yaml.Node, at path, moves []move) []*yaml.Node {
	if moves = through(moves, at); len(moves) > 0 && at.is(moves[0].source()) {
		return mappingOf("f:"+moves[0].to, set).Content
	}
	var lifted []*yaml.Node
	for key, value := range pairs(set) {
		lifted = append(lifted, liftOwned(value, at.with(ownedStep(key)), moves)...)
	}
	return lifted
}

func mergeFieldSets(set, other *yaml.Node) {
	if set == nil {
		return
	}
	for key, value := range pairs(other) {
		if own := find(set, key.Value); own != nil {
			mergeFieldSets(own, value)
		} else {
			set.Content = append(set.Content, key, value)
		}
	}
}
