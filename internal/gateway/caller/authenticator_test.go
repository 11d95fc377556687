package caller

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/portcullis-capi/portcullis/internal/gateway/refusal"
)

// keystoneFunc answers with no socket, so that the tests can use a fake clock.
type keystoneFunc func(*http.Request) (*http.Response, error)

func (f keystoneFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

type fixture struct {
	*WithT
	*Authenticator
	t     *testing.T
	asked int
}

// inBubble gives each source a burst of 5, and all of them one of 15. Keystone knows the token "good", for a minute.
func inBubble(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f, expiry := &fixture{WithT: NewWithT(t), t: t}, time.Now().Add(time.Minute)
		f.Authenticator = NewAuthenticator(Options{CacheLifetime: 10 * time.Second, SourceRate: 1, OverallRate: 3, Keystone: &Keystone{
			url: "http://127.0.0.1", transport: keystoneFunc(func(r *http.Request) (*http.Response, error) {
				f.asked++
				w := httptest.NewRecorder()
				switch r.Header.Get("X-Auth-Token") {
				case "good":
					fmt.Fprintf(w, `{"token":{"user":{"id":"u1"},"expires_at":%q}}`, expiry.UTC().Format(time.RFC3339))
				case "slow":
					<-r.Context().Done()
					return nil, r.Context().Err()
				case "html":
					fmt.Fprint(w, "<html>")
				default:
					w.WriteHeader(http.StatusNotFound)
				}
				return w.Result(), nil
			}),
		}})
		test(f)
	})
}

func (f *fixture) ask(source, token string) refusal.Reason {
	_, refused := f.Authenticate(f.t.Context(), NewCredential("keystone:"+token, types.NamespacedName{}), netip.MustParseAddr(source))
	if refused == nil {
		return ""
	}
	return refused.Reason
}

func TestAVerificationLastsItsLifetimeAndNotPastTheToken(t *testing.T) {
	inBubble(t, func(f *fixture) {
		for _, step := range []struct{ seconds, asked int }{{0, 1}, {9, 1}, {1, 2}, {49, 3}} {
			time.Sleep(time.Duration(step.seconds) * time.Second)
			f.Expect(f.ask("192.0.2.1", "good")).To(BeEmpty())
			f.Expect(f.asked).To(Equal(step.asked))
		}
		time.Sleep(time.Second)
		f.Expect(f.ask("192.0.2.1", "good")).To(Equal(refusal.Unauthenticated))
	})
}

func TestAVerifierThatHangsOrBabblesAdmitsNobody(t *testing.T) {
	inBubble(t, func(f *fixture) {
		began := time.Now()
		f.Expect(f.ask("192.0.2.1", "slow")).To(Equal(refusal.VerifierUnavailable))
		f.Expect(time.Since(began)).To(Equal(5 * time.Second))
		f.Expect(f.ask("192.0.2.1", "html")).To(Equal(refusal.VerifierUnavailable))
	})
}

func TestStrangersAreLimitedBySourceAndOverall(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.Expect(f.ask("2001:db8::1", "good")).To(BeEmpty())
		time.Sleep(20 * time.Second)
		passed := func(sources string) int {
			before := f.asked
			for i := range 100 {
				source := fmt.Sprintf(sources, i)
				f.ask(source, source)
			}
			return f.asked - before
		}
		f.Expect(passed("2001:db8::%d")).To(Equal(5), "a /64 is one source")
		f.Expect(passed("192.0.2.%d")).To(Equal(10), "what a source was refused should cost the others nothing")
		f.Expect(f.ask("198.51.100.1", "new")).To(Equal(refusal.RateLimited))

		f.Expect(f.ask("2001:db8::1", "good")).To(BeEmpty(), "a known token should be verified again, whatever the limits")
		f.Expect(f.asked).To(Equal(17))
	})
}

func TestStrangersFillNoMemoryAndEvictNobody(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.Expect(f.ask("192.0.2.1", "good")).To(BeEmpty())
		f.limits = newLimits(1, 1e6)
		source := netip.MustParseAddr("10.0.0.0")
		for i := range maxSources + 1 {
			source = source.Next()
			f.ask(source.String(), " "+strconv.Itoa(i))
		}
		f.Expect([]int{f.limits.sources.Len(), f.rejected.Len(), f.accepted.Len()}).To(Equal([]int{maxSources, maxRejected, 1}))
	})
}

func TestKeystonesURL(t *testing.T) {
	g := NewWithT(t)
	for _, address := range []string{"https://cloud.test/identity", "https://cloud.test/identity/v3", "https://cloud.test/identity/v3/"} {
		keystone, err := NewKeystone(address, nil)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(keystone.url).To(Equal("https://cloud.test/identity/v3/auth/tokens?nocatalog"))
	}
	for _, address := range []string{"http://cloud.test", "http://192.0.2.1", "cloud.test", "https://me:secret@cloud.test", "https://cloud.test?a", "ftp://127.0.0.1"} {
		g.Expect(NewKeystone(address, nil)).Error().To(MatchError(Not(ContainSubstring("secret"))), address)
	}
}
