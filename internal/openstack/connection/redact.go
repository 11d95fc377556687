package connection

import (
	"bytes"
	"regexp"

	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

const (
	redacted = "[redacted]"
	// maxSecretBytes bounds the pattern that a secret is turned into.
	maxSecretBytes = 4096
	// escapedPunctuation matches punctuation, either literal or escaped as in JSON, Python, HTML or a URL.
	escapedPunctuation = `(?:\\[uUx][[:xdigit:]]+|\\[bfnrt]|&#?\w+;|%[[:xdigit:]]{2}|[[:^alnum:]])+`
)

var punctuation = regexp.MustCompile(`[[:^alnum:]]+`)

// withoutSecret redacts a secret from Keystone's message. Keystone's schema errors quote the request,
// so the secret may come back escaped.
func withoutSecret(text string, secret clouds.Secret) string {
	if secret == "" {
		return text
	}
	if len(secret) > maxSecretBytes {
		return ""
	}
	echo := regexp.MustCompile(punctuation.ReplaceAllLiteralString(string(secret), escapedPunctuation))
	return echo.ReplaceAllLiteralString(text, redacted)
}

// withoutToken redacts a token from any reply, even a 200: a server's fault or a volume's message can
// quote one. A token has no character that would be escaped.
func withoutToken(body []byte, token string) []byte {
	if token == "" || !bytes.Contains(body, []byte(token)) {
		return body
	}
	return bytes.ReplaceAll(body, []byte(token), []byte(redacted))
}
