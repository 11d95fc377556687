package connection

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/openstack/budget"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

const maxRedirects = 5

// transport sends the requests of one service. It adds the token itself, so that gophercloud never
// holds one, and sends nothing outside the origin of its endpoint.
type transport struct {
	connection *Connection
	service    service
	endpoint   *url.URL

	// These fields are used only in error messages: the token's roles or, for a login, how to diagnose a refusal.
	roles   []string
	refusal refusal
}

func (t *transport) endpointFix() string { return t.connection.settingNames.endpointFix(t.service) }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if origin(request.URL) != origin(t.endpoint) {
		closeBody(request)
		sent := "a redirect to another origin" // Any server can send one, so it is not quoted.
		if request.Response == nil {
			sent = "a link to another origin, " + truncate(origin(request.URL))
		}
		return nil, newError(outcome.Blocked, infrav1.InvalidEndpointReason, nil,
			"%s at %s sent %s, which is not followed; %s", t.service.name, origin(t.endpoint), sent, t.endpointFix())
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

// reply is a response, or an error.
type reply struct {
	*http.Response
	err error
}

// send makes one request.
func (t *transport) send(request *http.Request, token string) (*http.Response, error) {
	if err := request.Context().Err(); err != nil {
		closeBody(request)
		return nil, interrupted(t.service, err)
	}
	outgoing := request.Clone(request.Context())
	if token != "" {
		outgoing.Header.Set("X-Auth-Token", token)
	}
	do := t.write
	if isRead(request) || t.service == keystone { // A login creates nothing, so it can be cancelled like a read.
		do = t.read
	}
	r := do(outgoing)
	switch {
	case r.err != nil:
		return nil, r.err
	case r.StatusCode == http.StatusTooManyRequests:
		return nil, cmp.Or(t.connection.checkBackOff(t.service), rateLimited(t.service, 0))
	}
	r.Request = request
	return r.Response, nil
}

func (t *transport) read(request *http.Request) reply {
	ctx := request.Context()
	release, err := t.takeSlot(ctx)
	if err != nil {
		closeBody(request)
		return reply{err: err}
	}
	r := t.exchange(request, release)
	if r.err != nil && ctx.Err() != nil {
		r.err = interrupted(t.service, ctx.Err())
	}
	return r
}

// exchange calls release when the reply has been read. It reads the reply itself, within the limits, unless
// the caller streams it: gophercloud would read any amount, and some read errors would bypass RetryFunc.
func (t *transport) exchange(request *http.Request, release func()) reply {
	ctx, cancel := context.WithTimeout(request.Context(), t.connection.timeout)
	response, err := t.connection.base.RoundTrip(request.WithContext(ctx))
	finish := func(err error) {
		t.service.count(ctx, response, err)
		cancel()
		release()
	}
	if err != nil {
		defer finish(err)
		return reply{err: cmp.Or(ctx.Err(), err)}
	}
	response.Body = &body{
		source: response.Body, token: []byte(request.Header.Get("X-Auth-Token")), finish: finish,
		failure: func(err error) error { return t.failureOf(request.Context(), ctx, err) },
	}
	switch response.StatusCode {
	case http.StatusOK, http.StatusNonAuthoritativeInfo:
		if isRead(request) && budget.IsStreaming(ctx) {
			return reply{Response: response}
		}
	case http.StatusTooManyRequests:
		t.connection.backOff(t.service, response.Header)
	}
	defer response.Body.Close()
	readAll := budget.ReadAll
	if response.StatusCode >= http.StatusBadRequest {
		readAll = budget.ReadRefusal
	}
	text, err := readAll(ctx, response.Body)
	response.Body = io.NopCloser(bytes.NewReader(text))
	return reply{Response: response, err: err}
}

// followReadsOnly keeps net/http from repeating a redirected write, or from
// turning it into a GET whose success would be mistaken for the write's.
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

// closeBody closes the body of a request that is not sent, as a RoundTripper must.
func closeBody(request *http.Request) {
	if request.Body != nil {
		_ = request.Body.Close()
	}
}
