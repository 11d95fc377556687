package connection

import "bytes"

const redacted = "[redacted]"

// withoutToken redacts a token from any reply, even a 200: a server's fault or a volume's message can
// quote one. A token has no character that would be escaped.
func withoutToken(body []byte, token string) []byte {
	if token == "" || !bytes.Contains(body, []byte(token)) {
		return body
	}
	return bytes.ReplaceAll(body, []byte(token), []byte(redacted))
}
