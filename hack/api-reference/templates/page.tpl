{{- define "gvList" -}}
# API reference

<!-- Generated from the types in api/ by "make generate". Do not edit. -->

The tables show each schema. Admission also checks addresses, references and how fields combine, and gives the fix when it refuses.

| Kind | API version | Scope | Short name |
|---|---|---|---|
{{- range $version := . }}{{ range .SortedKinds }}{{ $kind := $version.TypeForKind . }}{{ with $kind.Markers.Get "kubebuilder:resource" }}
| {{ markdownRenderTypeLink $kind }} | `{{ $version.GroupVersionString }}` | {{ default "Namespaced" .Scope }} | {{ join ", " .ShortName }} |
{{- end }}{{ end }}{{ end }}

{{- /* A type gets a table if it is a kind or the type of a field. Those that are only embedded get none. */}}
{{- $used := dict }}
{{- range . }}{{ range .Types }}{{ if not (and .GVK (not (.Markers.Get "kubebuilder:resource"))) }}
{{- if .GVK }}{{ $_ := set $used .Name true }}{{ end }}{{ range .Members }}{{ $_ := set $used .Type.Name true }}{{ end }}
{{- end }}{{ end }}{{ end }}
{{- range . }}

## {{ .GroupVersionString }}
{{- range .SortedTypes }}{{ if and .Members (hasKey $used .Name) }}{{ template "type" . }}{{ end }}{{ end }}
{{- end }}
{{ end -}}

{{- define "type" }}

### {{ .Name }}

{{ template "prose" .Doc }}

| Field | Type | Required | Default | Allowed | Description |
|---|---|---|---|---|---|
{{- range .Members }}
| `{{ .Name }}` | {{ template "fieldType" .Type }} | {{ if has "Required: {}" .Validation }}yes{{ end }} | {{ with .Default }}`{{ . }}`{{ end }} | {{ template "allowed" . }} | {{ template "prose" .Doc }} |
{{- end }}
{{- end }}

{{- /* A named string has no table to link to. */ -}}
{{- define "fieldType" }}{{ $text := markdownRenderType . }}
{{- if and (hasPrefix (printf "[%s](#" .Name) $text) (not .Members) }}{{ $text = regexReplaceAll `^\[.*\)` $text "string" }}{{ end }}
{{- $text }}
{{- end }}

{{- define "allowed" }}
{{- $limits := without .Validation "Required: {}" "Optional: {}" }}
{{- if eq (.Markers.Get "listType" | toString) "set" }}{{ $limits = append $limits "unique" }}{{ end }}
{{- with index .Markers "listMapKey" }}{{ $limits = append $limits (printf "unique by `%s`" (join "`, `" .)) }}{{ end }}
{{- join "; " $limits | replace "|" "\\|" }}
{{- end }}

{{- define "prose" }}{{ regexReplaceAll "\\s+" (trim .) " " | replace "|" "\\|" | replace "<" "&lt;" }}{{ end }}
