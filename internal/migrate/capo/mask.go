package capo

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// mask hides placeholders, such as ${NAME} or {{ .name }}, behind plain words, so
// that YAML is read and written around them and they come back letter for letter.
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

// unusedWord is safe because no text holds its own hash.
func unusedWord(text string) string {
	return fmt.Sprintf("masked%.6x_", sha256.Sum256([]byte(text)))
}

// lift puts the placeholders back.
func (m *mask) lift(text string) string {
	if m == nil {
		return text
	}
	return m.Replace(text)
}

// unmasking runs a conversion of masked text, and has its findings quote what was written.
func (c *converter) unmasking(m *mask, convert func()) {
	first := len(c.findings)
	convert()
	for i := range c.findings[first:] {
		finding := &c.findings[first+i]
		finding.Object, finding.Path, finding.Message = m.lift(finding.Object), m.lift(finding.Path), m.lift(finding.Message)
	}
}
