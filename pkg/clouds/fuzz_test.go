package clouds_test

import (
	"fmt"
	neturl "net/url"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

// rewrite is the plainest clouds.yaml that means a cloud, under the name "c".
func rewrite(c cloud) []byte {
	a := c.Auth
	settings := map[string]string{
		"auth_url": a.URL, "auth_type": string(a.Method), "trust_id": a.TrustID,
		"password": string(a.Secret), "token": string(a.Secret), "application_credential_secret": string(a.Secret),
		"region_name": c.Region, "interface": c.Interface, "insecure": fmt.Sprint(c.Insecure),
	}
	for prefix, r := range refsOf(a) {
		settings[prefix+"_id"], settings[prefix+"_name"] = r.ID, r.Name
	}
	for prefix, s := range servicesOf(c) {
		settings[prefix+"_endpoint_override"], settings[prefix+"_interface"] = s.Endpoint, s.Interface
	}
	text := []byte("clouds:\n c:\n")
	for key, value := range settings {
		text = fmt.Appendf(text, "  %s: %+q\n", key, value)
	}
	return text
}

func refsOf(a clouds.Auth) map[string]ref {
	return map[string]ref{
		"application_credential": a.ApplicationCredential, "user": a.User, "user_domain": a.UserDomain,
		"project": a.Project, "project_domain": a.ProjectDomain,
	}
}

func servicesOf(c cloud) map[string]clouds.Service {
	return map[string]clouds.Service{
		"network": c.Network, "load_balancer": c.LoadBalancer, "compute": c.Compute, "image": c.Image, "block_storage": c.Volume,
	}
}

func expectFitForACondition(g Gomega, err error) {
	g.Expect(err.Error()).To(HavePrefix("clouds.yaml: "))
	g.Expect(strings.ContainsFunc(err.Error(), unicode.IsControl)).To(BeFalse(), err.Error())
	g.Expect(utf8.ValidString(err.Error())).To(BeTrue(), err.Error())
	g.Expect(len(err.Error())).To(BeNumerically("<", 8<<10))
}

// FuzzParse checks that any bytes give a short refusal, or a complete login that means the same when it is written out.
func FuzzParse(f *testing.F) {
	for _, sample := range samples(f) {
		f.Add(sample, "openstack", "")
	}
	f.Add([]byte("a: &a {"+login+"}\nclouds: {c: {<<: [*a], regions: [r, {name: s, values: *a}]}}"), "c", "s")
	f.Add([]byte(file(url+", token: t, trust_id: i", "insecure: on, image_endpoint: 'http://{region_name}/%(project_id)s/'")), "c", "r")
	f.Add([]byte("clouds: &a {<<: *a}"), "c", "")
	f.Fuzz(func(t *testing.T, data []byte, name, region string) {
		g := NewWithT(t)
		got, err := clouds.Parse(data, name, region)
		if err != nil {
			g.Expect(got).To(BeZero())
			expectFitForACondition(g, err)
			return
		}
		g.Expect(neturl.Parse(got.Auth.URL)).To(And(
			HaveField("Scheme", BeElementOf("http", "https")), HaveField("User", BeNil()), HaveField("Path", HaveSuffix("/v3/"))))
		g.Expect(got.Auth.Secret).NotTo(BeEmpty())
		g.Expect(got.Interface).To(BeElementOf("public", "internal", "admin"))
		g.Expect(refsOf(got.Auth)).To(HaveEach(Or(HaveField("ID", ""), HaveField("Name", ""))))
		if region = strings.TrimSpace(region); region != "" {
			g.Expect(got.Region).To(Equal(region))
		}
		// YAML holds only Unicode, and a placeholder within a region would be replaced twice.
		if utf8.ValidString(region) && !strings.ContainsAny(got.Region, "{}%()") {
			g.Expect(clouds.Parse(rewrite(got), "c", "")).To(Equal(got))
		}
	})
}

// FuzzAuthURL checks that the secret is sent to the host that was written, and to no other.
func FuzzAuthURL(f *testing.F) {
	for _, written := range []string{"https://k.example:5000/v3/auth/tokens/", "HTTP://[::1]/identity/v3.0", "https://u:p@k.example"} {
		f.Add(written)
	}
	f.Fuzz(func(t *testing.T, written string) {
		got, err := clouds.Parse([]byte(file(fmt.Sprintf("auth_url: %+q, %s", written, user), "")), "c", "")
		if err != nil {
			expectFitForACondition(NewWithT(t), err)
			return
		}
		if want, err := neturl.Parse(strings.TrimSpace(written)); err == nil && utf8.ValidString(written) {
			NewWithT(t).Expect(neturl.Parse(got.Auth.URL)).To(And(HaveField("Scheme", want.Scheme), HaveField("Host", want.Host)))
		}
	})
}

// FuzzTypos checks that no slip in spacing or punctuation brings the password into an error.
// Each pair of bytes is a place in the file, and what is typed there.
func FuzzTypos(f *testing.F) {
	const (
		keys             = "\x00 \n\t:-,'\"#&*!|>[]{}?%@\\"
		backspace, space = 0, 1
	)
	settings := []string{"auth_type: password", "interface: public", "profile: vendor", "regions: [a, b]", "verify: true", url}
	for i := range settings {
		f.Add(uint8(i), []byte{})
	}
	f.Add(uint8(0), []byte{44, backspace, 34, space}) // The password's line loses its colon, and is indented further.
	f.Fuzz(func(t *testing.T, neighbour uint8, typos []byte) {
		above := settings[int(neighbour)%len(settings)]
		text := []byte("clouds:\n c:\n  " + above + "\n  password: " + secret + "\n  user_id: u\n")
		if above != url && above != "profile: vendor" { // A profile is read only where there is no URL.
			text = append(text, "  "+url+"\n"...)
		}
		for typo := range slices.Chunk(typos[:min(len(typos), 8)&^1], 2) {
			at, key := int(typo[0])%len(text), keys[int(typo[1])%len(keys)]
			switch {
			case key != backspace:
				text = slices.Insert(text, at, key)
			case !unicode.IsLetter(rune(text[at])):
				text = slices.Delete(text, at, at+1)
			}
		}
		if _, err := clouds.Parse(text, "c", ""); err != nil {
			NewWithT(t).Expect(err.Error()).NotTo(ContainSubstring(secret), "the file is\n%s", text)
		}
	})
}
