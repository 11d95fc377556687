// Package docs_test checks the manual against itself and against the code.
package docs_test

import (
	"os"
	"regexp"
	"testing"
)

const checkout = "../.."

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	codeSpan  = regexp.MustCompile("`([^`\n]+)`")
)

// readProse returns a Markdown file without its code blocks.
func readProse(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(string(text), "")
}
