package clouds_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

const expanded = "once its aliases are expanded; keep only the cloud that is used"

// numbered repeats a format, whose arguments are a count from 1 and the one before.
func numbered(format string, times int) string {
	var text strings.Builder
	for i := range times {
		fmt.Fprintf(&text, format, i+1, i)
	}
	return text.String()
}

// costly are files that would take much time or memory to read naively, with their refusals.
var costly = map[string]struct{ file, want string }{
	"too much":           {file(login, "") + strings.Repeat("#\n", 1<<19), "larger than 256 KiB; keep only the cloud that is used"},
	"an alias bomb":      {"a0: &a0 [x]\n" + numbered("a%d: &a%[1]d [*a%d, *a%[2]d]\n", 40) + file(login, ""), expanded},
	"a merge bomb":       {"a0: &a0 {}\n" + numbered("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", 20) + file(login, "<<: *a20"), expanded},
	"a merge of itself":  {"clouds: &a {<<: *a}", expanded},
	"a long aliased key": {"a: &a k" + strings.Repeat("-", 10_000) + "\n" + file(login, strings.Repeat("*a : 1, ", 5000)), expanded},
	"deep lists":         {"a: " + strings.Repeat("[", 9000) + strings.Repeat("]", 9000), expanded},
	"endless lists":      {"a: " + strings.Repeat("[", 200_000), "invalid YAML"},
	"many regions":       {file(login, "regions: ["+numbered("%[1]x,", 50_000)+"]"), `"a" and 49990 more`},
	"many clouds":        {"clouds:\n" + numbered(" r%[1]x: {}\n", 5000), "and 4990 more"},
	"too many clouds":    {"clouds:\n" + numbered(" r%[1]x: {}\n", 20_000), expanded},
	"one key many times": {"clouds: {" + strings.Repeat("a,", 100_000) + "}", expanded},
	"such keys, merged":  {"a: &a {" + strings.Repeat("a,", 200) + "}\nclouds: {<<: [" + strings.Repeat("*a,", 50_000) + "]}", expanded},
	"as many as fit":     {"clouds: {" + strings.Repeat("a,", 250) + "}", "given twice"},
	"deep merges of many": {
		file(login, "image_interface: x, "+strings.Repeat("<<: {", 50)+"<<: ["+strings.Repeat("{},", 80_000)+"]"+strings.Repeat("}", 50)),
		`image_interface "x" is unknown`,
	},
}

func TestACostlyFileGetsAShortRefusal(t *testing.T) {
	for name, tt := range costly {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			_, err := clouds.Parse([]byte(tt.file), "c", "")
			g.Expect(err).To(MatchError(ContainSubstring(tt.want)))
			g.Expect(len(err.Error())).To(BeNumerically("<", 300))
		})
	}
}

func BenchmarkCostlyFile(b *testing.B) {
	for name, tt := range costly {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for data := []byte(tt.file); b.Loop(); {
				_, _ = clouds.Parse(data, "c", "")
			}
		})
	}
}
