package connection

import (
	"bytes"
	"regexp"

	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

const (
	redacted = "[redacted]"
	// maxSoughtBytes bounds the pattern that a secret is turned into.
	maxSoughtBytes = 4096
	// escapedPunctuation is punctuation as it is, or as JSON, Python, HTML or a URL writes it.
	escapedPunctuation = `(?:\\[uUx][[:xdigit:]]+|\\[bfnrt]|&#?\w+;|%[[:xdigit:]]{2}|[[:^alnum:]])+`
)

var punctuation = regexp.MustCompile(`[[:^alnum:]]+`)

// withoutSecret hides a secret in Keystone's words. Its schema errors quote the
// request, so the secret may come back escaped.
func withoutSecret(text string, secret clouds.Secret) string {
	if secret == "" {
		return text
	}
	if len(secret) > maxSoughtBytes {
		return ""
	}
	echo := regexp.MustCompile(punctuation.ReplaceAllLiteralString(string(secret), escapedPunctuation))
	return echo.ReplaceAllLiteralString(text, redacted)
}

// withoutToken hides a token in any reply, since a server's fault and a volume's
// messages come with 200. A token has no character that would be escaped.
func withoutToken(body []byte, token string) []byte {
	if token == "" || !bytes.Contains(body, []byte(token)) {
		return body
	}
	return bytes.ReplaceAll(body, []byte(token), []byte(redacted))
}
