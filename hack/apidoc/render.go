package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const preamble = `# API reference

<!-- Generated from the types in api/ by "make generate". Do not edit. -->

The tables show each schema. Admission also checks addresses, references and how fields combine, and names the mend when it refuses.
An object that several fields share has one table, which they all link to.

`

// table is an object at one path of a kind.
type table struct {
	kind, path string
	*schema
}

func (t table) title() string { return t.kind + " `" + t.path + "`" }

var notInAnchor = regexp.MustCompile(`[^a-z0-9 _-]`)

// anchor is the one that GitHub gives a heading.
func anchor(title string) string {
	return "#" + strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
}

func (t table) fields() []string { return slices.Sorted(maps.Keys(t.Properties)) }

// children are the objects in a table's fields.
func (t table) children() []table {
	var children []table
	for _, name := range t.fields() {
		if element, suffix := t.Properties[name].element(); len(element.Properties) > 0 {
			children = append(children, table{t.kind, strings.TrimPrefix(t.path+"."+name+suffix, "."), element})
		}
	}
	return children
}

// home is where a shape of object has its table, and the other paths that share it.
type home struct {
	table
	others []string
}

// homes gives each shape of object the shallowest of its paths. That is how a
// machine's spec comes to be under the machine, not the bastion or the template.
func homes(kinds []kind) map[string]*home {
	var queue []table
	for _, k := range kinds {
		queue = append(queue, table{kind: k.name, schema: k.schema}.children()...)
	}
	found := map[string]*home{}
	for ; len(queue) > 0; queue = queue[1:] {
		t := queue[0]
		if h := found[t.shape()]; h != nil {
			h.others = append(h.others, t.title())
			continue
		}
		found[t.shape()] = &home{table: t}
		queue = append(queue, t.children()...)
	}
	return found
}

type page struct {
	strings.Builder
	homes map[string]*home
}

func render(kinds []kind) string {
	p := &page{homes: homes(kinds)}
	p.WriteString(preamble + "| Kind | API version | Scope | Short name |\n|---|---|---|---|\n")
	for _, k := range kinds {
		p.row(fmt.Sprintf("[%s](%s)", k.name, anchor(k.name)), "`"+k.apiVersion+"`", k.scope, strings.Join(k.shortNames, ", "))
	}
	for _, k := range kinds {
		fmt.Fprintf(p, "\n## %s\n\n%s\n", k.name, prose(k.schema.Description))
		p.tablesUnder(table{kind: k.name, schema: k.schema})
	}
	return p.String()
}

func (p *page) tablesUnder(parent table) {
	for _, t := range parent.children() {
		home := p.homes[t.shape()]
		if home.table != t {
			if parent.path == "" { // No row links to it.
				fmt.Fprintf(p, "\n`%s` is the same as [%s](%s).\n", t.path, home.title(), anchor(home.title()))
			}
			continue
		}
		fmt.Fprintf(p, "\n### %s\n\n", t.title())
		if len(home.others) > 0 {
			fmt.Fprintf(p, "Also for %s.\n\n", strings.Join(home.others, ", "))
		}
		p.WriteString("| Field | Type | Required | Default | Allowed | Description |\n|---|---|---|---|---|---|\n")
		for _, name := range t.fields() {
			field, required := t.Properties[name], ""
			if slices.Contains(t.Required, name) {
				required = "yes"
			}
			p.row("`"+name+"`", p.typeOf(field), required, literal(field.Default), strings.Join(field.allowed(), "; "), prose(field.Description))
		}
		p.tablesUnder(t)
	}
}

func (p *page) typeOf(s *schema) string {
	switch {
	case s.Items != nil:
		return "list of " + p.typeOf(s.Items)
	case s.AdditionalProperties != nil:
		return "map of " + p.typeOf(s.AdditionalProperties)
	case len(s.Properties) > 0:
		return "[object](" + anchor(p.homes[s.shape()].title()) + ")"
	case s.IntOrString:
		return "integer or string"
	}
	return cmp.Or(s.Format, s.Type)
}

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		p.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	p.WriteString("|\n")
}

// prose puts a description on one line, and keeps <name> from being read as HTML.
func prose(text string) string {
	return strings.ReplaceAll(strings.Join(strings.Fields(text), " "), "<", "&lt;")
}
