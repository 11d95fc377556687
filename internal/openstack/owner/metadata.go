package owner

import "strings"

// Metadata is the mark as Nova and Cinder keep it.
func (m Mark) Metadata() map[string]string {
	key, value, _ := strings.Cut(string(m), "=")
	return map[string]string{key: value}
}

// MetadataLabel is the label of a resource of Nova or Cinder.
func MetadataLabel(id, name string, metadata map[string]string) Label {
	label := Label{ID: id, Name: name}
	if value, ok := metadata[strings.TrimSuffix(markPrefix, "=")]; ok {
		label.Texts = []string{markPrefix + value}
	}
	return label
}
