package connection

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing/iotest"

	"github.com/gophercloud/gophercloud/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/internal/openstack/budget"
	"github.com/portcullis-capi/portcullis/internal/openstack/lookup"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

var _ = Describe("A reply", func() {
	var (
		cloud  *stubCloud
		client *gophercloud.ServiceClient
	)
	BeforeEach(func(ctx context.Context) {
		cloud = newStubCloud((*httptest.Server).Start)
		client = must(cloud.connect("").Network(ctx))
	})
	tooLarge := func(words string) OmegaMatcher { return beMarked(outcome.Blocked, "ReplyTooLarge", words) }
	pagesOf := func(items int, item string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprintf(w, `{"networks": [%s], "networks_links": [{"rel": "next", "href": "%s"}]}`, strings.Repeat(item+",", items-1)+item, cloud.URL+r.URL.Path)
		}
	}

	DescribeTable("past a limit of listings gives no items", func(ctx context.Context, items int, item, words string) {
		cloud.onRequest(pagesOf(items, item))
		found, err := lookup.List[struct{}](ctx, client, "networks", "networks", nil)
		Expect(err).To(tooLarge(words))
		Expect(found).To(BeNil())
	},
		Entry("pages", 1, `{}`, "more than 1000 pages"),
		Entry("items", 20_000, `{}`, "more than 50000 items"),
		Entry("bytes", 100, `{"a": "`+strings.Repeat("a", 100<<10)+`"}`, "more than 64 MiB"),
	)

	DescribeTable("past a limit fails a listing, a write and a login", func(ctx context.Context, handler http.HandlerFunc, words string) {
		cloud.onRequest(handler)
		cloud.onLogin(handler)
		Expect(errorOf(listNetworks(ctx, client))).To(tooLarge(words))
		Expect(call(ctx, client, http.MethodPost)).To(tooLarge(words))
		Expect(errorOf(cloud.connect("project_id: other").Identity(ctx))).To(tooLarge(words))
	},
		Entry("bytes", answer(http.StatusOK, `{"networks": [`+strings.Repeat("1", 5<<20)), "more than 4 MiB"),
		Entry("an error's bytes", answer(http.StatusNotFound, strings.Repeat("1", 5<<20)+"{}"), "more than 4 MiB"),
		Entry("white space", answer(http.StatusOK, strings.Repeat(" ", 1<<20)), "white space"),
		Entry("nested lists", answer(http.StatusOK, `{"networks": [{"a": [`+strings.Repeat("{},", 20_000)+`{}]}]}`), "10000 entries"),
		Entry("headers", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("A", strings.Repeat("a", 20<<10)) }), "headers of more than 16 KiB"),
	)

	DescribeTable("to a login is refused if too much of it would be kept", func(ctx context.Context, fields, words string) {
		cloud.token = ", " + fields
		Expect(errorOf(cloud.connect("project_id: other").Identity(ctx))).To(tooLarge(words))
	},
		Entry("a name", `"user": {"name": "`+strings.Repeat("a", 2000)+`"}`, "a name, ID or URL"),
		Entry("a URL", `"catalog": [{"type": "image", "endpoints": [{"interface": "public", "url": "`+strings.Repeat("a", 2000)+`"}]}]`, "a name, ID or URL"),
		Entry("roles", `"roles": [{"name": "`+strings.Repeat("a", 20_000)+`"}]`, "role names"),
	)

	It("counts against its namespace until the work ends", func(ctx context.Context) {
		replies := budget.New(16 << 20)
		cloud.onRequest(answer(http.StatusOK, `{"networks": [`+strings.Repeat(`{},`, 20_000)+`{}]}`))
		list := func(namespace string) (*budget.Account, error) {
			ctx, account := replies.ForReconcile(ctx, namespace)
			return account, errorOf(listNetworks(ctx, client))
		}
		first := must(list("a"))
		second, err := list("a")
		Expect(err).To(beMarked(outcome.Failed, "ReplyTooLarge", "--namespace-reply-mib"))
		must(list("b"))
		first.Close()
		second.Close()
		must(list("a"))
	})

	It("that breaks off is no shorter listing", func(ctx context.Context) {
		cloud.onRequest(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000")
			_, _ = io.WriteString(w, `{"networks": [{"id": "a"}]`)
		})
		Expect(errorOf(listNetworks(ctx, client))).To(beMarked(outcome.Failed, "CloudUnavailable", "the connection was lost"))
	})

	It("loses the token, however it is split", func() {
		for _, split := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			b := &body{source: io.NopCloser(split(strings.NewReader("token-1 a totoken-1token-1 token-"))), token: []byte("token-1")}
			Expect(io.ReadAll(b)).To(BeEquivalentTo("[redacted] a to[redacted][redacted] token-"))
		}
	})
})
