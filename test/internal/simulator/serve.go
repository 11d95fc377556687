package simulator

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"
)

// call is a request as a handler sees it.
type call struct {
	*http.Request
	at    *endpoint
	token *token
	body  doc
	// status and replyHeader are the handler's to change.
	status      int
	replyHeader http.Header
}

// handler answers a call under the cloud's lock.
type handler func(*call) (any, *refusal)

// refusal is an API's error reply.
type refusal struct {
	status int
	// class is Neutron's name for the error.
	class   string
	message string
	// page is the HTML of a refusal by the web server in front of the API.
	page string
}

func refuse(status int, class, format string, args ...any) *refusal {
	return &refusal{status: status, class: class, message: fmt.Sprintf(format, args...)}
}

func unauthorized() *refusal {
	return refuse(http.StatusUnauthorized, "", "The request you have made requires authentication.")
}

// authenticated admits only calls with a good token.
func authenticated(next handler) handler {
	return func(r *call) (any, *refusal) {
		if r.token == nil || r.token.expired() {
			return nil, unauthorized()
		}
		if r.token.project == nil {
			return nil, refuse(http.StatusForbidden, "PolicyNotAuthorized", "The token has no project.")
		}
		return next(r)
	}
}

// serve logs each request, and lets faults come between it and its handler.
func (c *Cloud) serve(at *endpoint) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", c.adapt(at, func(*call) (any, *refusal) {
		return nil, refuse(http.StatusNotFound, "HTTPNotFound", "The resource could not be found.")
	}))
	for pattern, handle := range at.routes {
		mux.Handle(pattern, c.adapt(at, handle))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		// A write lands whether or not the client is still there.
		detached := request.Clone(context.WithoutCancel(request.Context()))
		detached.Body = io.NopCloser(bytes.NewReader(body))
		land := func() *httptest.ResponseRecorder {
			reply := httptest.NewRecorder()
			mux.ServeHTTP(reply, detached)
			return reply
		}

		entry, injection := c.observe(at, request, body)
		if entry != nil {
			if c.options.OnRequest != nil {
				defer c.options.OnRequest(*entry)()
			}
			time.Sleep(c.latency())
		}
		var reply *httptest.ResponseRecorder
		if injection == nil {
			reply = land()
		} else if reply = injection.strike(request.Context(), at, land); reply == nil {
			panic(http.ErrAbortHandler)
		}
		if entry != nil {
			c.mu.Lock()
			entry.Status = reply.Code
			c.mu.Unlock()
		}
		maps.Copy(w.Header(), reply.Header())
		w.Header().Set("X-Openstack-Request-Id", "req-"+newID())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
}

func (c *Cloud) adapt(at *endpoint, handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r := &call{Request: request, at: at, status: http.StatusOK, replyHeader: w.Header()}
		switch request.Method {
		case http.MethodPost:
			r.status = http.StatusCreated
		case http.MethodDelete:
			r.status = http.StatusNoContent
		}
		if raw, _ := io.ReadAll(request.Body); len(raw) > 0 && json.Unmarshal(raw, &r.body) != nil {
			writeRefusal(w, at, refuse(http.StatusBadRequest, "MalformedRequestBody", "Malformed JSON in request body."))
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		r.token = c.tokens[request.Header.Get("X-Auth-Token")]
		if reply, refused := handle(r); refused != nil {
			writeRefusal(w, at, refused)
		} else {
			writeJSON(w, r.status, reply)
		}
	})
}

func writeRefusal(w http.ResponseWriter, at *endpoint, refused *refusal) {
	if refused.page != "" {
		w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
		w.WriteHeader(refused.status)
		_, _ = io.WriteString(w, refused.page)
		return
	}
	// Keystone's middleware answers 401 for every service.
	if refused.status == http.StatusUnauthorized {
		writeJSON(w, refused.status, keystoneError(refused))
		return
	}
	writeJSON(w, refused.status, at.errorBody(refused))
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	if body == nil {
		w.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body)
}

func (r *call) id() string { return r.PathValue("id") }

func (r *call) queryFlag(key string) bool { return strings.EqualFold(r.URL.Query().Get(key), "true") }
