package owner

import "strings"

// Metadata returns the mark as an item of Nova's or Cinder's metadata.
func (m Mark) Metadata() map[string]string {
	key, value, _ := strings.Cut(string(m), "=")
	return map[string]string{key: value}
}

// MetadataSummary summarizes a resource of Nova or Cinder.
func MetadataSummary(id, name string, metadata map[string]string) Summary {
	summary := Summary{ID: id, Name: name}
	if value, ok := metadata[strings.TrimSuffix(markPrefix, "=")]; ok {
		summary.Texts = []string{markPrefix + value}
	}
	return summary
}
