package capo

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// mask replaces placeholders, such as ${NAME} or {{ .name }}, with plain words. The text can then
// be read and written as YAML, and the placeholders restored exactly.
type mask struct{ *strings.Replacer }

func newMask(text string, placeholder *regexp.Regexp) (masked string, m *mask) {
	word := unusedWord(text)
	var back []string
	masked = placeholder.ReplaceAllStringFunc(text, func(hidden string) string {
		stand := word + strconv.Itoa(len(back)) + "_"
		back = append(back, stand, hidden)
		return stand
	})
	return masked, &mask{strings.NewReplacer(back...)}
}

// unusedWord returns a word that is not in text. It is made from the text's hash.
func unusedWord(text string) string {
	return fmt.Sprintf("masked%.6x_", sha256.Sum256([]byte(text)))
}

// unmask puts the placeholders back.
func (m *mask) unmask(text string) string {
	if m == nil {
		return text
	}
	return m.Replace(text)
}

// unmasking runs a conversion of masked text, and restores the placeholders in its findings.
func (c *converter) unmasking(m *mask, convert func()) {
	first := len(c.findings)
	convert()
	for i := range c.findings[first:] {
		finding := &c.findings[first+i]
		finding.Object, finding.Path, finding.Message = m.unmask(finding.Object), m.unmask(finding.Path), m.unmask(finding.Message)
	}
}
