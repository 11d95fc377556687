package printable_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/portcullis-capi/portcullis/internal/printable"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"a\x7fb":                   `a\x7fb`,
		"\x1b[2J\r\x00":            `\x1b[2J\r\x00`,
		"\u009b\u0085":             `\u009b\u0085`,
		"\u202egpj\u2066\u2028":    `\u202egpj\u2066\u2028`,
		"\xff\xc3":                 `\xff\xc3`,
		"two\n\tlines":             "two\n\tlines",
		`Zürich "東京" C:\x`:         `Zürich "東京" C:\x`,
		"\u0645\u200c\u062e\ufffd": "\u0645\u200c\u062e\ufffd",
	} {
		g := NewWithT(t)
		g.Expect(printable.Text(text)).To(Equal(want))
		g.Expect(printable.Text(want)).To(Equal(want))
	}
	NewWithT(t).Expect(printable.Line("one\ntwo\tthree\r")).To(Equal(`one two three\r`))
}

func TestEveryCharacterCanBeWrittenAsYAML(t *testing.T) {
	var all strings.Builder
	for r := range rune(0x10100) {
		if utf8.ValidRune(r) {
			all.WriteString(string(r) + `\`)
		}
	}
	g, raw := NewWithT(t), &[]string{all.String(), `\u001b \b`}
	g.Expect(yaml.Marshal(raw)).Error().To(HaveOccurred())

	escaped := printable.Object(raw)
	g.Expect(*escaped).To(Equal([]string{printable.Text(all.String()), `\u001b \b`}))
	g.Expect((*raw)[0]).To(Equal(all.String()), "the original may be shared")
	g.Expect(yaml.Marshal(escaped)).Error().NotTo(HaveOccurred())
	g.Expect(printable.Object(escaped)).To(BeIdenticalTo(escaped))
	g.Expect(strings.IndexFunc(printable.Line(all.String()), func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) })).To(Equal(-1))
}

func TestJSONKeepsItsLayout(t *testing.T) {
	g := NewWithT(t)
	document, err := json.MarshalIndent(map[string]string{"k\x7f": "\x1b\n"}, "", "\t")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(string(printable.JSON(document))).To(Equal("{\n\t" + `"k\\x7f": "\\x1b\n"` + "\n}"))
}
