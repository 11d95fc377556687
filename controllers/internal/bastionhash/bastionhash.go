// Package bastionhash computes the value of the bastion's metadata key portcullis.spec.
//
// A bastion with another value is replaced, so the same spec must give the same
// hash in every release. The hash is of JSON with a fixed layout. Of the Go types
// it uses only the fields' JSON names: not their order, nor omitempty or omitzero.
package bastionhash

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// Of hashes what a bastion is made from. It leaves out identityRef, whose change must replace nothing.
func Of(spec infrav1.OpenStackMachineSpec, zone string) string {
	spec.IdentityRef = nil
	return hash(spec, zone)
}

func hash(spec any, zone string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "[%s,%s]", encode(reflect.ValueOf(spec), machineSpec), marshal(zone)))
	return fmt.Sprintf("%x", sum[:8])
}

func encode(value reflect.Value, layout []field) string {
	value = reflect.Indirect(value)
	switch {
	case reflect.PointerTo(value.Type()).Implements(reflect.TypeFor[json.Marshaler]()):
		return marshal(value.Interface())
	case value.Kind() == reflect.Struct:
		return encodeStruct(value, layout)
	case value.Kind() == reflect.Slice:
		items := make([]string, value.Len())
		for i := range items {
			items[i] = encode(value.Index(i), layout)
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	return marshal(value.Interface())
}

// encodeStruct writes the layout's fields, and then by name any others that are set.
func encodeStruct(value reflect.Value, layout []field) string {
	values := fieldsOf(value)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.ContainsFunc(layout, func(f field) bool { return f.name == name }) {
			layout = append(slices.Clip(layout), nullable(name))
		}
	}
	var members []string
	for _, f := range layout {
		text := f.whenUnset
		if v := values[f.name]; !isEmpty(v) && (f.keepsZero || !isEmpty(reflect.Indirect(v))) {
			text = encode(v, f.below)
		}
		if text != "" {
			members = append(members, marshal(f.name)+":"+text)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// fieldsOf returns a struct's fields by JSON name, those of inlined structs too.
func fieldsOf(value reflect.Value) map[string]reflect.Value {
	values := map[string]reflect.Value{}
	for f, v := range value.Fields() {
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case f.Anonymous && name == "":
			maps.Copy(values, fieldsOf(v))
		case name != "" && name != "-":
			values[name] = v
		}
	}
	return values
}

func isEmpty(value reflect.Value) bool {
	if kind := value.Kind(); kind == reflect.Slice || kind == reflect.Map {
		return value.Len() == 0
	}
	return !value.IsValid() || value.IsZero()
}

func marshal(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("a field of the bastion's spec cannot be written as JSON: %v", err))
	}
	return string(text)
}
