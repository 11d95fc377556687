package clouds_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

const (
	secret = "hunter2"
	url    = "auth_url: 'https://k.example/v3'"
	user   = "user_id: u, password: " + secret
	login  = url + ", " + user
)

// file is a clouds.yaml with one cloud, "c", from the keys inside and beside auth.
func file(auth, beside string) string {
	return fmt.Sprintf("clouds:\n  c: {auth: {%s}, %s}\n", auth, beside)
}

type (
	cloud = clouds.Cloud
	ref   = clouds.Ref
)

func plain() cloud {
	return cloud{
		Auth:      clouds.Auth{URL: "https://k.example/v3/", Method: clouds.Password, Secret: secret, User: ref{ID: "u"}},
		Interface: "public",
	}
}

func same(*cloud) {}

func applicationCredential(c *cloud) {
	c.Auth.Method, c.Auth.ApplicationCredential, c.Auth.User = clouds.ApplicationCredential, ref{ID: "a"}, ref{}
}

func byName(userDomain, projectDomain ref) func(*cloud) {
	return func(c *cloud) {
		c.Auth.User, c.Auth.UserDomain = ref{Name: "u"}, userDomain
		c.Auth.Project, c.Auth.ProjectDomain = ref{Name: "p"}, projectDomain
	}
}

func TestAcceptedForms(t *testing.T) {
	const (
		names      = url + ", username: u, project_name: p, password: " + secret
		credential = url + ", application_credential_id: a, application_credential_secret: " + secret
		regions    = "regions: [a, {name: b, values: {interface: internal, auth: {project_id: p}}}]"
	)
	for name, tt := range map[string]struct {
		file, region string
		want         func(*cloud)
	}{
		"auth_type v3password":       {file: file(login, "auth_type: v3password, identity_api_version: 3"), want: same},
		"auth_url with a slash":      {file: file("auth_url: 'https://k.example/v3/', "+user, ""), want: same},
		"auth_url with no version":   {file: file("auth_url: 'https://k.example', "+user, ""), want: same},
		"auth keys one level up":     {file: file(url, user), want: same},
		"dashes in keys":             {file: file(url+", user-id: u, password: "+secret, ""), want: same},
		"paths, which are not read":  {file: file(login, "cacert: /no/such/ca.pem, verify: /no/such/ca.pem"), want: same},
		"a profile with an auth_url": {file: file(login, "profile: vendor"), want: same},
		"empty values":               {file: file(login+", project_id: ''", "region_name: , regions: , verify: ~, cert: ''"), want: same},
		"a broken cloud beside it":   {file: file(login, "") + "  other: {auth: [1], auth: 2}\n", want: same},
		"auth_url with a path": {
			file: file("auth_url: 'https://k.example/identity', "+user, ""),
			want: func(c *cloud) { c.Auth.URL = "https://k.example/identity/v3/" },
		},
		"auth_url whose host looks like a path": {
			file: file("auth_url: 'http://auth/tokens', "+user, ""),
			want: func(c *cloud) { c.Auth.URL = "http://auth/tokens/v3/" },
		},
		"auth_url by region": {
			file: file("auth_url: 'https://{region_name}.example', "+user, "region_name: k"),
			want: func(c *cloud) { c.Region = "k" },
		},
		"digits": {
			file: file(url+", user_id: 1e5, password: 007, project_id: 00123456789012345678901234567890", ""),
			want: func(c *cloud) {
				c.Auth.User.ID, c.Auth.Secret, c.Auth.Project.ID = "1e5", "007", "00123456789012345678901234567890"
			},
		},
		"an application credential":    {file: file(credential, "auth_type: v3applicationcredential"), want: applicationCredential},
		"one with a project left in":   {file: file(credential+", project_id: p, username: u, password: old", ""), want: applicationCredential},
		"auth_type picks the password": {file: file(credential+", "+user, "auth_type: password"), want: same},
		"an application credential by name": {
			file: file(url+", user_id: u, application_credential_name: a, application_credential_secret: "+secret, ""),
			want: func(c *cloud) {
				c.Auth.Method, c.Auth.ApplicationCredential = clouds.ApplicationCredential, ref{Name: "a"}
			},
		},
		"a token": {
			file: file(url+", username: u, token: "+secret, ""),
			want: func(c *cloud) { c.Auth.Method, c.Auth.User = clouds.Token, ref{} },
		},
		"a trust": {file: file(login+", trust_id: t, project_id: p", ""), want: func(c *cloud) { c.Auth.TrustID = "t" }},
		"IDs and names together": {
			file: file(names+", user_id: u, tenant_id: i, domain_name: D", ""),
			want: func(c *cloud) { c.Auth.Project.ID = "i" },
		},
		"two kinds of domain":   {file: file(names+", user_domain_name: U, project_domain_id: i", ""), want: byName(ref{Name: "U"}, ref{ID: "i"})},
		"domain_name alone":     {file: file(names+", domain_name: D", ""), want: byName(ref{Name: "D"}, ref{Name: "D"})},
		"the user's domain":     {file: file(names+", user_domain_name: U", ""), want: byName(ref{Name: "U"}, ref{Name: "U"})},
		"no domain":             {file: file(names, ""), want: byName(ref{ID: "default"}, ref{ID: "default"})},
		"one of regions":        {file: file(login, "regions: [a]"), want: func(c *cloud) { c.Region = "a" }},
		"region_name chooses":   {file: file(login, "region_name: a, "+regions), want: func(c *cloud) { c.Region = "a" }},
		"endpoint_type":         {file: file(login, "endpoint_type: internalURL"), want: func(c *cloud) { c.Interface = "internal" }},
		"verify: false":         {file: file(login, "verify: false"), want: func(c *cloud) { c.Insecure = true }},
		"verify: No, in quotes": {file: file(login, "verify: 'No'"), want: func(c *cloud) { c.Insecure = true }},
		"insecure: true":        {file: file(login, "insecure: true"), want: func(c *cloud) { c.Insecure = true }},
		"identityRef.region wins, with its values": {
			file: file(login, "region_name: a, interface: admin, "+regions), region: "b",
			want: func(c *cloud) { c.Region, c.Interface, c.Auth.Project.ID = "b", "internal", "p" },
		},
		"settings of one service": {
			file: file(login, "load_balancer_interface: admin, compute_endpoint_override: 'https://n.example/v2.1/%(tenant_id)s/'"),
			want: func(c *cloud) {
				c.LoadBalancer.Interface, c.Compute.Endpoint = "admin", "https://n.example/v2.1/{project_id}"
			},
		},
		"aliases of a value, a region and a cloud": {
			file: "p: &p 007\nr: &r {name: a}\nx: &x {auth: {" + url + ", user_id: u, password: *p}, regions: [*r]}\nclouds: {c: *x}\n",
			want: func(c *cloud) { c.Region, c.Auth.Secret = "a", "007" },
		},
		"an empty value over a merged one": {file: file(login, "<<: {region_name: a}, region_name: ~"), want: same},
		"merge keys": {
			file: "a: &a {" + login + ", project_id: old}\nb: &b {region_name: b}\nc: &c {region_name: c, interface: admin}\n" +
				"clouds:\n  c:\n    <<: [*b, *c]\n    auth: {project_id: new, <<: *a}\n",
			want: func(c *cloud) { c.Region, c.Interface, c.Auth.Project.ID = "b", "admin", "new" },
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := plain()
			tt.want(&want)
			NewWithT(t).Expect(clouds.Parse([]byte(tt.file), "c", tt.region)).To(Equal(want))
		})
	}
}

func TestRefusedForms(t *testing.T) {
	block := func(password string) string {
		return "clouds:\n  c:\n    auth:\n      " + url + "\n      user_id: u\n      password: " + password + "\n"
	}
	for name, tt := range map[string]struct{ file, want string }{
		"nothing":               {"# empty\n", "the file is empty"},
		"no clouds":             {"c: {auth: {" + login + "}}", `top-level "clouds:"`},
		"another name":          {"clouds: {b: {}, a: {}}", `no cloud "c"; set identityRef.cloudName to one of "a", "b"`},
		"no password":           {file(url+", username: u", ""), "auth.password is missing"},
		"no user":               {file(url+", password: "+secret, ""), "auth.username is missing"},
		"half a credential":     {file(url+", application_credential_id: a", ""), "application_credential_secret is missing"},
		"a name with no user":   {file(url+", application_credential_name: a, application_credential_secret: "+secret, ""), "add username or user_id"},
		"a credential in trust": {file(url+", trust_id: t, application_credential_id: a, application_credential_secret: "+secret, ""), "cannot act under auth.trust_id"},
		"a profile":             {file(user, "profile: vendor"), `profile "vendor" cannot supply it`},
		"OIDC":                  {file(login, "auth_type: v3oidcpassword"), `auth_type "v3oidcpassword" is not supported`},
		"Keystone v2":           {file("auth_url: 'https://k.example/v2.0/', "+user, ""), "version 2"},
		"no scheme":             {file("auth_url: k.example, "+user, ""), "auth_url is not a plain http or https URL"},
		"a password in the URL": {file("auth_url: 'https://u:"+secret+"@k.example', "+user, ""), "before the @"},
		"several regions":       {file(login, "regions: [a, b]"), `set identityRef.region to one of "a", "b"`},
		"an unknown interface":  {file(login, "interface: private"), `interface "private" is unknown`},
		"a mistyped verify":     {file(login, "verify: nope"), "verify must be true or false"},
		"verify and insecure":   {file(login, "verify: true, insecure: true"), "contradict"},
		"a client certificate":  {file(login, "cert: /c.pem"), "client certificates are not supported"},
		"two passwords":         {file(login+", password: other", ""), "line 2: auth has a key that is given twice"},
		"two spellings":         {file(login+", user-id: other", ""), "line 2: user_id is given twice"},
		"a secret as two keys":  {file(secret+", "+secret, ""), "line 2: auth has a key that is given twice"},
		"a merge of text":       {file(login+", <<: "+secret, ""), "a << that names no mapping"},
		"two files joined":      {file(login, "") + file(login, ""), "line 3: the file has a key that is given twice"},
		"two documents":         {file(login, "") + "---\n" + file(login, ""), "several YAML documents"},
		"auth as text":          {"clouds: {c: {auth: " + secret + "}}", "line 1: auth must hold"},
		"a password with *":     {block("*" + secret), "quote values that hold punctuation such as *"},
		"a password with !":     {block("!" + secret + " x"), "line 6: password is not plain text"},
		"a password in braces":  {block("{" + secret + "}"), "line 6: password is not plain text"},
		"a password with @":     {block("@" + secret), "invalid YAML at or just after line 6"},
		"a password run on":     {"clouds:\n c:\n  " + url + "\n  auth_type: password\n   password:" + secret, `auth_type "password …" is not`},
		"a Markdown fence":      {"```yaml\n" + block(secret) + "```\n", "any text that is not YAML"},
		"a tab as indent":       {block(secret) + "\tverify: false\n", "line 6; remove tabs"},
		"a no-break indent":     {block(secret) + "\u00a0\u00a0\u00a0\u00a0region_name: a\n", "line 7 is indented with no-break spaces"},
		"a no-break space":      {block(secret) + "    verify:\u00a0false\n", "line 7; remove tabs, no-break spaces"},
		"an openrc file":        {"export OS_PASSWORD=" + secret + "\n", "openrc"},
		"base64":                {"Y2xvdWRzOgo=", "base64-encoded twice"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := clouds.Parse([]byte(tt.file), "c", "")
			NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(tt.want), Not(ContainSubstring(secret)))))
		})
	}
}

func samples(t testing.TB) [][]byte {
	g := NewWithT(t)
	paths, _ := filepath.Glob("testdata/*.yaml")
	g.Expect(paths).NotTo(BeEmpty())
	var all [][]byte
	for _, path := range paths {
		data, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		all = append(all, data)
	}
	return all
}

func TestHowAFileWasSavedDoesNotMatter(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"CRLF":              func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"a byte-order mark": func(s string) string { return "\ufeff" + s },
		"tabs in comments":  func(s string) string { return strings.ReplaceAll(s, "\n", "\t#\ta\n") },
		"document markers":  func(s string) string { return "---\n" + s + "---\n" },
		"UTF-16": func(s string) string {
			var encoded []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
				encoded = append(encoded, byte(unit), byte(unit>>8))
			}
			return string(encoded)
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			for _, sample := range samples(t) {
				want, err := clouds.Parse(sample, "openstack", "")
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(clouds.Parse([]byte(save(string(sample))), "openstack", "")).To(Equal(want))
			}
		})
	}
}

func TestTheEnvironmentIsNotRead(t *testing.T) {
	for _, name := range []string{"OS_CLOUD", "OS_REGION_NAME", "OS_PASSWORD", "OS_PROJECT_ID", "OS_INTERFACE"} {
		t.Setenv(name, "admin")
	}
	NewWithT(t).Expect(clouds.Parse([]byte(file(login, "")), "c", "")).To(Equal(plain()))
}

func TestACloudPrintsWithoutItsSecret(t *testing.T) {
	g := NewWithT(t)
	marshalled, err := json.Marshal(plain())
	g.Expect(err).NotTo(HaveOccurred())
	for _, printed := range []string{string(marshalled), fmt.Sprintf("%v %+[1]v %#[1]v", plain()), fmt.Sprintf("%s", plain().Auth)} {
		g.Expect(printed).To(And(ContainSubstring("k.example"), Not(ContainSubstring(secret))))
	}
}

func TestAQuotedPasswordArrivesUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := NewWithT(t)
		password := rapid.StringN(1, -1, -1).Draw(t, "password")
		quoted, err := yaml.Marshal(&yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: password})
		g.Expect(err).NotTo(HaveOccurred())
		got, err := clouds.Parse([]byte("clouds:\n c:\n  "+url+"\n  user_id: u\n  password: "+string(quoted)), "c", "")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(string(got.Auth.Secret)).To(Equal(password))
	})
}

func TestAnUnquotedPasswordIsNeverInAnError(t *testing.T) {
	punctuation := rapid.StringOfN(rapid.RuneFrom([]rune("*&!{}[]:,#'\"|>%@`?- \t\\")), 0, 3, -1)
	rapid.Check(t, func(t *rapid.T) {
		password := punctuation.Draw(t, "before") + secret + punctuation.Draw(t, "after")
		_, err := clouds.Parse([]byte("clouds:\n c:\n  "+url+"\n  password: "+password+"\n  user_id: u\n"), "c", "")
		NewWithT(t).Expect(fmt.Sprint(err)).NotTo(ContainSubstring(secret))
	})
}
