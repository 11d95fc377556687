package simulator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"time"
)

// Request is an entry in the request log.
type Request struct {
	Time      time.Time
	Service   Service
	Region    string
	Interface string // "public" or "internal"
	Method    string
	Path      string // as on a real cloud, such as /v2.0/lbaas/listeners/<id>
	Query     string
	Body      string
	// Status is 0 while there has been no reply.
	Status int
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s %s?%s %s -> %d", r.Service, r.Method, r.Path, r.Query, r.Body, r.Status)
}

// Requests is a log, oldest first. Its methods narrow it, and len counts it.
type Requests []Request

// Reads keeps the GET and HEAD requests.
func (all Requests) Reads() Requests { return where(all, Request.reads) }

// Writes keeps the requests that try to change something. A login is not one.
func (all Requests) Writes() Requests { return where(all, Request.Writes) }

// Logins keeps the requests for a token.
func (all Requests) Logins() Requests { return all.Matching(http.MethodPost, "/auth/tokens$") }

// Exchanges keeps the requests that offer a JWT. Each that succeeds is followed by one of Logins.
func (all Requests) Exchanges() Requests {
	return all.Matching(http.MethodPost, "/OS-FEDERATION/.*/auth$")
}

// To keeps the requests to one service.
func (all Requests) To(service Service) Requests {
	return where(all, func(r Request) bool { return r.Service == service })
}

// Matching keeps the requests with a method ("" for any) whose path has a match
// of a regular expression.
func (all Requests) Matching(method, path string) Requests {
	pattern := regexp.MustCompile(path)
	return where(all, func(r Request) bool { return (method == "" || r.Method == method) && pattern.MatchString(r.Path) })
}

// Writes says whether the request tries to change something.
func (r Request) Writes() bool { return !r.reads() && r.Service != Keystone }

func (r Request) reads() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// Requests lists what the project's users have asked since ResetRequests,
// logins included. It leaves out the requests of Clients.
func (p *Project) Requests() Requests {
	defer p.lock()()
	return each(p.log, func(r *Request) Request { return *r })
}

// ResetRequests empties the project's log.
func (p *Project) ResetRequests() {
	defer p.lock()()
	p.log = nil
}

// Requests lists the requests of every project and of none, but for those of Clients.
func (c *Cloud) Requests() Requests {
	c.mu.Lock()
	defer c.mu.Unlock()
	return each(c.log, func(r *Request) Request { return *r })
}

// observe logs a request and finds the fault that it meets, if any.
func (c *Cloud) observe(at *endpoint, request *http.Request, body []byte) (*Request, *Injection) {
	entry, injection := c.record(at, request, body)
	if injection == nil {
		return entry, nil
	}
	return entry, injection.resolve(*entry)
}

func (c *Cloud) record(at *endpoint, request *http.Request, body []byte) (*Request, *Injection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var project *Project
	var login doc
	if t := c.tokens[request.Header.Get("X-Auth-Token")]; t != nil {
		if t.backstage {
			return nil, nil
		}
		project = cmp.Or(t.project, t.user.project)
	} else if u := c.claimedUser(request); u != nil {
		project = u.project
	} else if at.service == Keystone && json.Unmarshal(body, &login) == nil {
		if u := c.identify(login.sub("auth").sub("identity")); u != nil {
			project = u.project
		}
	}
	entry := &Request{
		Time: time.Now(), Service: at.service, Region: at.region, Interface: at.visibility,
		Method: request.Method, Path: request.URL.Path, Query: request.URL.RawQuery, Body: string(body),
	}
	c.log = append(c.log, entry)
	if project == nil {
		return entry, nil
	}
	project.log = append(project.log, entry)
	for _, injection := range project.injections {
		if injection.matches(entry) {
			injection.hits++
			return entry, injection
		}
	}
	return entry, nil
}
