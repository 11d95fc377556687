package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/yaml"
)

// kind is one version of a CRD.
type kind struct {
	name, apiVersion, scope string
	shortNames              []string
	schema                  *schema
}

// schema is the part of OpenAPI that the reference shows.
type schema struct {
	Type, Format, Description, Pattern string

	Properties                  map[string]*schema
	Required                    []string
	Items, AdditionalProperties *schema

	Default json.RawMessage
	Enum    []json.RawMessage

	Minimum, Maximum, MinLength, MaxLength, MinItems, MaxItems json.Number

	ListType    string   `json:"x-kubernetes-list-type"`
	ListKeys    []string `json:"x-kubernetes-list-map-keys"`
	IntOrString bool     `json:"x-kubernetes-int-or-string"`
}

func parseCRD(text []byte) ([]kind, error) {
	var crd struct {
		Spec struct {
			Group, Scope string
			Names        struct {
				Kind       string
				ShortNames []string
			}
			Versions []struct {
				Name   string
				Schema struct{ OpenAPIV3Schema schema }
			}
		}
	}
	text, err := yaml.ToJSON(text)
	if err == nil {
		err = json.Unmarshal(text, &crd)
	}
	if err != nil {
		return nil, err
	}
	spec := crd.Spec
	if len(spec.Versions) == 0 {
		return nil, errors.New("it is not a CRD: it has no spec.versions")
	}
	var kinds []kind
	for _, version := range spec.Versions {
		kinds = append(kinds, kind{
			name: spec.Names.Kind, apiVersion: spec.Group + "/" + version.Name, scope: spec.Scope,
			shortNames: spec.Names.ShortNames, schema: &version.Schema.OpenAPIV3Schema,
		})
	}
	return kinds, nil
}

// element returns what a list or a map holds, or else s itself, and how a path shows that.
func (s *schema) element() (_ *schema, suffix string) {
	switch {
	case s.Items != nil:
		return s.Items, "[]"
	case s.AdditionalProperties != nil:
		return s.AdditionalProperties, ".*"
	}
	return s, ""
}

// shape is equal for two objects whose tables would be the same.
func (s *schema) shape() string {
	text, _ := json.Marshal([]any{s.Properties, s.Required}) // It was read from JSON.
	return string(text)
}

// allowed lists the limits on a value.
func (s *schema) allowed() []string {
	var limits []string
	if len(s.Enum) > 0 {
		values := make([]string, len(s.Enum))
		for i, value := range s.Enum {
			values[i] = literal(value)
		}
		limits = append(limits, strings.Join(values, ", "))
	}
	limits = appendRange(limits, s.Minimum, s.Maximum, "")
	limits = appendRange(limits, s.MinLength, s.MaxLength, "length ")
	limits = appendRange(limits, s.MinItems, s.MaxItems, "count ")
	if s.Pattern != "" {
		limits = append(limits, "`"+s.Pattern+"`")
	}
	switch s.ListType {
	case "set":
		limits = append(limits, "unique")
	case "map":
		limits = append(limits, "unique by `"+strings.Join(s.ListKeys, "`, `")+"`")
	}
	if element, _ := s.element(); element != s && len(element.allowed()) > 0 && !element.IntOrString {
		limits = append(limits, "each "+strings.Join(element.allowed(), ", "))
	}
	return limits
}

func appendRange(limits []string, least, most json.Number, what string) []string {
	switch {
	case least != "" && most != "":
		return append(limits, fmt.Sprintf("%s%s to %s", what, least, most))
	case least != "":
		return append(limits, fmt.Sprintf("%s≥ %s", what, least))
	case most != "":
		return append(limits, fmt.Sprintf("%s≤ %s", what, most))
	}
	return limits
}

func literal(value json.RawMessage) string {
	if len(value) == 0 {
		return ""
	}
	return "`" + strings.Trim(string(value), `"`) + "`"
}
