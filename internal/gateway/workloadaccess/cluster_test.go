package workloadaccess

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/egress"
	"github.com/portcullis-capi/portcullis/internal/access/grant"
	"github.com/portcullis-capi/portcullis/internal/gateway/route"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// These tests are of what no real API server would answer. test/integration has the rest.

func clusterOf(t *testing.T, serverName string, handler http.HandlerFunc) *Cluster {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	loopback := egress.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}
	c, err := Connect(route.Direct{Guard: loopback}, route.Route{Target: netip.MustParseAddrPort(server.Listener.Addr().String())}, Admin{ServerName: serverName, CA: ca, token: hush})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(c.Close)
	return c
}

func answering(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

func TestABadListIsNeitherBelievedNorQuoted(t *testing.T) {
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		reason  string
	}{
		"refused":   {answering(403, `{"kind": "Status", "message": "hush-hush"}`), infrav1.RefusedReason},
		"broken":    {answering(500, hush), "TransientError"},
		"not JSON":  {answering(200, hush), "TransientError"},
		"no items":  {answering(200, `{"hush-hush": []}`), "TransientError"},
		"cut short": {answering(200, `{"items": [{}`), "TransientError"},
		"too large": {answering(200, `{"items": [{"kind": "`+strings.Repeat(hush, largestObject/4)+`"}]}`), "TransientError"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			_, err := clusterOf(t, "example.com", c.handler).Prune(t.Context(), nil, nil)
			g.Expect(err).To(MatchError(And(ContainSubstring("list ClusterRoleBindings"), Not(ContainSubstring(hush)))))
			_, reason := outcome.Of(err)
			g.Expect(reason).To(Equal(c.reason))
		})
	}
}

func TestNoRedirectIsFollowed(t *testing.T) {
	var requests atomic.Int32
	_, _, err := clusterOf(t, "example.com", func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/"+hush, http.StatusTemporaryRedirect)
	}).Token(t.Context())
	g := NewWithT(t)
	g.Expect(err).To(MatchError(HaveSuffix("answered 307 Temporary Redirect")))
	g.Expect(requests.Load()).To(BeEquivalentTo(1))
}

func TestTheServerMustHaveTheKubeconfigsName(t *testing.T) {
	_, _, err := clusterOf(t, "api.example.org", func(http.ResponseWriter, *http.Request) { t.Error("the credentials were sent") }).Token(t.Context())
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("its certificate"), Not(ContainSubstring("example.com")))))
}

func TestATokenIsUsedForAnHourAtMost(t *testing.T) {
	for seconds, want := range map[int]time.Duration{0: 0, 1: 0, 900: 15 * time.Minute, 1 << 40: time.Hour} {
		issuing := answering(201, fmt.Sprintf(`{"spec": {"expirationSeconds": %d}, "status": {"token": "t"}}`, seconds))
		_, lifetime, err := clusterOf(t, "example.com", issuing).Token(t.Context())
		g := NewWithT(t)
		g.Expect(lifetime).To(Equal(want))
		g.Expect(err != nil).To(Equal(want == 0))
	}
}

func TestABindingThatCannotBeDeletedIsReported(t *testing.T) {
	pruned, err := clusterOf(t, "example.com", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodDelete:
			w.WriteHeader(http.StatusForbidden)
		case strings.HasSuffix(r.URL.Path, "/rolebindings"):
			fmt.Fprint(w, `{"items": [{"metadata": {"namespace": "hush-hush", "name": "portcullis:grant:ci:edit"}, "roleRef": {"kind": "ClusterRole", "name": "edit"}}]}`)
		default:
			fmt.Fprint(w, `{"items": []}`)
		}
	}).Prune(t.Context(), nil, nil)
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(pruned.Stuck).To(Equal(Grants{"ci": []grant.Binding{{ClusterRole: "edit", Namespace: hush}}}))
	g.Expect(pruned.Faults["ci"]).To(MatchError(And(ContainSubstring("403"), Not(ContainSubstring(hush)))))
}

func TestARefusedTokenStaysRefusedThoughTheClusterIsAskedOnce(t *testing.T) {
	g := NewWithT(t)
	var requests atomic.Int32
	c := clusterOf(t, "example.com", func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		answering(http.StatusCreated, `{"status": {}}`)(w, r)
	})
	c.mayHaveRestarted = true
	g.Expect(c.Accepts(t.Context(), "void")).To(BeFalse())
	g.Expect(c.Accepts(t.Context(), "void")).To(BeFalse())
	g.Expect(c.Accepts(t.Context(), "its successor")).To(BeTrue())
	g.Expect(requests.Load()).To(BeEquivalentTo(1))
}
