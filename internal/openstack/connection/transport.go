package connection

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

const (
	maxReplyBytes = 64 << 20
	maxRedirects  = 5
)

var errTooLarge = errors.New("the reply is larger than 64 MiB")

// transport carries the requests of one service. It adds the token itself, so
// that gophercloud never holds one, and refuses to go anywhere but home.
type transport struct {
	connection *Connection
	service    service
	home       *url.URL

	// These are for the words of an error: the roles of the client's token or, in a
	// login, the secret that it sends and what a refusal of that means.
	roles   []string
	secret  clouds.Secret
	refusal refusal
}

func (t *transport) endpointMend() string { return t.connection.places.endpointMend(t.service) }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if origin(request.URL) != origin(t.home) {
		closeBody(request)
		return nil, newError(outcome.Blocked, infrav1.InvalidEndpointReason, nil,
			"%s at %s sent a link or redirect to %s, where the token is not taken; %s",
			t.service.name, origin(t.home), clip(origin(request.URL)), t.endpointMend())
	}
	if t.service.kind == keystone.kind {
		return t.send(request, "")
	}
	response, err := t.sendWithToken(request)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	// A 401 comes before the service has acted, so even a POST can be sent again.
	again := request.Clone(request.Context())
	if request.Body != nil && request.Body != http.NoBody {
		if request.GetBody == nil {
			return response, nil
		}
		if again.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.sendWithToken(again)
}

func (t *transport) sendWithToken(request *http.Request) (*http.Response, error) {
	session, err := t.connection.currentSession(request.Context())
	if err != nil {
		closeBody(request)
		return nil, err
	}
	response, err := t.send(request, session.token)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		t.connection.discard(session)
	}
	return response, err
}

// reply is a response that has been read to its end, or the lack of one.
type reply struct {
	*http.Response
	body []byte
	err  error
}

// send makes one request and reads the whole reply. gophercloud reads some
// bodies where RetryFunc cannot see a failure, so none is left to happen there.
func (t *transport) send(request *http.Request, token string) (*http.Response, error) {
	if err := request.Context().Err(); err != nil {
		closeBody(request)
		return nil, interrupted(t.service, err)
	}
	outgoing := request.Clone(request.Context())
	if token != "" {
		outgoing.Header.Set("X-Auth-Token", token)
	}
	carry := t.write
	if isRead(request) || t.service == keystone { // A login leaves nothing behind.
		carry = t.read
	}
	r := carry(outgoing)
	switch {
	case r.err != nil:
		return nil, r.err
	case r.StatusCode == http.StatusTooManyRequests:
		return nil, cmp.Or(t.connection.checkQuiet(t.service), rateLimited(t.service, 0))
	}
	r.Request, r.Body = request, io.NopCloser(bytes.NewReader(withoutToken(r.body, token)))
	return r.Response, nil
}

func (t *transport) read(request *http.Request) reply {
	ctx := request.Context()
	release, err := t.takeSlot(ctx)
	if err != nil {
		closeBody(request)
		return reply{err: err}
	}
	defer release()
	r := t.exchange(request)
	if r.err != nil && ctx.Err() != nil {
		r.err = interrupted(t.service, ctx.Err())
	}
	return r
}

func (t *transport) exchange(request *http.Request) (r reply) {
	ctx, cancel := context.WithTimeout(request.Context(), t.connection.timeout)
	defer cancel()
	if r.Response, r.err = t.connection.base.RoundTrip(request.WithContext(ctx)); r.err == nil { //nolint:bodyclose // It is, below.
		r.body, r.err = io.ReadAll(io.LimitReader(r.Body, maxReplyBytes+1))
		_ = r.Body.Close()
	}
	switch {
	case len(r.body) > maxReplyBytes:
		r.err = errTooLarge
	case r.err != nil:
		r.err = cmp.Or(ctx.Err(), r.err)
	case r.StatusCode == http.StatusTooManyRequests:
		t.connection.keepQuiet(t.service, r.Header)
	}
	t.service.count(ctx, r.Response, r.err)
	return r
}

// followReadsOnly keeps net/http from repeating a redirected write, or from
// turning it into a GET whose success would pass for the write's.
func followReadsOnly(_ *http.Request, via []*http.Request) error {
	if !isRead(via[0]) || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

func isRead(request *http.Request) bool {
	return request.Method == http.MethodGet || request.Method == http.MethodHead
}

func origin(u *url.URL) string {
	host := strings.ToLower(u.Host)
	switch u.Scheme {
	case "http":
		host = strings.TrimSuffix(host, ":80")
	case "https":
		host = strings.TrimSuffix(host, ":443")
	}
	return u.Scheme + "://" + host
}

// closeBody keeps a RoundTripper's promise for a request that is not sent.
func closeBody(request *http.Request) {
	if request.Body != nil {
		_ = request.Body.Close()
	}
}
