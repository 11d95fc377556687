package lookup

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	. "github.com/onsi/gomega"
)

// serve answers each request URI with its body, in which URL stands for the server's.
func serve(t *testing.T, bodies map[string]string) *gophercloud.ServiceClient {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, known := bodies[r.RequestURI]
		if !known {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, strings.ReplaceAll(body, "URL", "http://"+r.Host))
	}))
	t.Cleanup(server.Close)
	return &gophercloud.ServiceClient{ProviderClient: &gophercloud.ProviderClient{}, Endpoint: server.URL + "/prefix/v2/"}
}

func TestListFollowsEachKindOfLink(t *testing.T) {
	for name, link := range map[string]string{
		"Neutron, Octavia and Nova": `"things_links": [{"rel": "next", "href": "URL/prefix/v2/things?marker=a"}, {"rel": "previous", "href": "URL"}]`,
		"Cinder's volume types":     `"thing_links": [{"rel": "next", "href": "URL/prefix/v2/things?marker=a"}]`,
		"Glance":                    `"next": "/v2/things?marker=a"`,
	} {
		t.Run(name, func(t *testing.T) {
			client := serve(t, map[string]string{
				"/prefix/v2/things?name=x":   `{"things": ["a"], ` + link + `}`,
				"/prefix/v2/things?marker=a": `{"things": ["b"]}`,
			})
			NewWithT(t).Expect(List[string](t.Context(), client, "things", "things", Where("name", "x"))).To(Equal([]string{"a", "b"}))
		})
	}
}

func TestListEndsAtAnEmptyPage(t *testing.T) {
	client := serve(t, map[string]string{"/prefix/v2/things": `{"things": [], "things_links": [{"rel": "next", "href": "URL/missing"}]}`})
	NewWithT(t).Expect(List[string](t.Context(), client, "things", "things", nil)).To(BeEmpty())
}

func TestListReturnsNoPartOfABrokenListing(t *testing.T) {
	for _, link := range []string{`"things_links": [{"rel": "next", "href": "URL/missing"}]`, `"things_links": "more"`, `"next": 2`} {
		client := serve(t, map[string]string{"/prefix/v2/things": `{"things": ["a"], ` + link + `}`})
		NewWithT(t).Expect(List[string](t.Context(), client, "things", "things", nil)).Error().To(HaveOccurred(), link)
	}
}

func TestAReplyWithoutItsKeyIsAnError(t *testing.T) {
	g := NewWithT(t)
	for _, body := range []string{``, `{}`, `null`, `[]`, `{"things": null}`, `{"things": 1}`, `{"others": []}`, `<html>`} {
		client := serve(t, map[string]string{"/prefix/v2/things": body})
		g.Expect(List[string](t.Context(), client, "things", "things", nil)).Error().To(HaveOccurred(), body)
		g.Expect(Get[struct{}](t.Context(), client, "things", "things")).Error().To(HaveOccurred(), body)
	}
}
