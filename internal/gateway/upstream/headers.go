package upstream

import (
	"net/http"
	"net/url"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/portcullis-capi/portcullis/internal/access/grant"
	"github.com/portcullis-capi/portcullis/internal/gateway/route"
	"github.com/portcullis-capi/portcullis/internal/printable"
)

const (
	// AuditIDHeader makes an API server use our ID for the request in its own audit log.
	AuditIDHeader = "Audit-Id"

	protocolHeader = "Sec-Websocket-Protocol"
	bearerProtocol = "base64url.bearer.authorization.k8s.io."
)

var (
	callerHeader = extraHeader(route.CallerExtra)
	sourceHeader = extraHeader(route.SourceExtra)

	// A cluster belongs to a tenant, so it gets none of the caller's credentials, and only the gateway's
	// claims about the caller.
	withheld         = []string{"Authorization", "Cookie", "X-Auth-Token", "X-Subject-Token", "X-Real-Ip", protocolHeader}
	withheldPrefixes = []string{"Impersonate-", "X-Remote-", "X-Forwarded-"}
)

func extraHeader(key string) string {
	return http.CanonicalHeaderKey(authenticationv1.ImpersonateUserExtraHeaderPrefix + url.PathEscape(key))
}

// Subprotocols splits a WebSocket request's subprotocols into encoded bearer tokens, which is how a
// browser sends one, and the others.
func Subprotocols(header http.Header) (tokens, others []string) {
	for _, line := range header[protocolHeader] {
		for protocol := range strings.SplitSeq(line, ",") {
			protocol = strings.TrimSpace(protocol)
			if token, ok := strings.CutPrefix(protocol, bearerProtocol); ok {
				tokens = append(tokens, token)
			} else if protocol != "" {
				others = append(others, protocol)
			}
		}
	}
	return tokens, others
}

// setHeaders runs after the headers named in Connection are removed, so that a caller cannot have ours removed.
func (r *Request) setHeaders(header http.Header) {
	_, protocols := Subprotocols(header)
	for _, name := range withheld {
		delete(header, name)
	}
	for name := range header {
		for _, prefix := range withheldPrefixes {
			if strings.HasPrefix(name, prefix) {
				delete(header, name)
			}
		}
	}
	if len(protocols) > 0 {
		header.Set(protocolHeader, strings.Join(protocols, ", "))
	}

	header.Set("Authorization", "Bearer "+r.Route.Token)
	header.Set(authenticationv1.ImpersonateUserHeader, route.User)
	for _, name := range r.Grants {
		header.Add(authenticationv1.ImpersonateGroupHeader, grant.Group(name))
	}
	source := []string{r.Source.String()}
	header[callerHeader], header[sourceHeader], header["X-Forwarded-For"] = []string{printable.Line(r.Caller)}, source, source
	header.Set(AuditIDHeader, r.ID)
}
