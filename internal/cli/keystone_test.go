package cli

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1alpha1 "github.com/portcullis-capi/portcullis/api/v1alpha1"
)

// keystoneWith serves a cloud "team" with these keys under auth, and returns the logins that reach it.
func keystoneWith(t *testing.T, auth string, answer http.HandlerFunc) (logins chan string) {
	logins = make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		logins <- string(body)
		if r.URL.Path != "/identity/v3/auth/tokens" {
			http.NotFound(w, r)
			return
		}
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	file := fileWith(t, `clouds: {team: {auth: {auth_url: "`+server.URL+`/identity", `+auth+`}}}`)
	for _, name := range []string{"OS_TOKEN", "OS_CLOUD", "OS_PASSWORD", "OS_CACERT", "OS_REGION_NAME", "OS_CLIENT_SECURE_FILE"} {
		t.Setenv(name, "")
	}
	t.Setenv("OS_CLIENT_CONFIG_FILE", file)
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Chdir(filepath.Dir(file))
	return logins
}

func issue(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("X-Subject-Token", "issued")
	w.WriteHeader(http.StatusCreated)
	_, _ = io.WriteString(w, `{"token": {"expires_at": "2030-01-01T12:00:00.000000", "project": {"id": "p"}, "roles": [{"id": "r", "name": "member"}]}}`)
}

func TestLoginsSendWhatKeystoneTakes(t *testing.T) {
	password := func(user, scope string) string {
		return `{"auth": {"identity": {"methods": ["password"], "password": {"user": {"password": "007", ` + user + `}}}, "scope": {"project": {` + scope + `}}}}`
	}
	for auth, want := range map[string]string{
		`username: u, password: 007, project_name: n`:                                                 password(`"name": "u", "domain": {"id": "default"}`, `"name": "n", "domain": {"id": "default"}`),
		`username: u, password: 007, user_domain_name: D, project_name: n`:                            password(`"name": "u", "domain": {"name": "D"}`, `"name": "n", "domain": {"name": "D"}`),
		`username: u, user_id: i, password: 007, user_domain_name: D, project_id: p, project_name: n`: password(`"id": "i"`, `"id": "p"`),
		`token: t, username: u, project_id: p`:                                                        `{"auth": {"identity": {"methods": ["token"], "token": {"id": "t"}}, "scope": {"project": {"id": "p"}}}}`,
		`application_credential_id: a, application_credential_secret: s, project_id: p`: `{"auth": {"identity": {
			"methods": ["application_credential"], "application_credential": {"id": "a", "secret": "s"}}}}`,
	} {
		g, logins := NewWithT(t), keystoneWith(t, auth, issue)
		b, err := keystoneBearer(t.Context(), "team")
		g.Expect(b.token, err).To(Equal("keystone:issued"), auth)
		g.Expect(logins).To(Receive(MatchJSON(want)), auth)
		g.Expect(b.expiresAt.Time).To(BeTemporally("~", noon, time.Millisecond))
		for subject, holds := range map[infrav1alpha1.KeystoneRoleSubject]bool{
			{ProjectID: "p", RoleID: "r"}: true, {ProjectID: "p", RoleID: "member"}: false, {ProjectID: "q", RoleID: "r"}: false,
		} {
			g.Expect(b.matches(infrav1alpha1.GrantSubject{KeystoneRole: &subject})).To(Equal(holds), "%v", subject)
		}
	}
}

func TestAPasswordMayBeKeptElsewhere(t *testing.T) {
	g, logins := NewWithT(t), keystoneWith(t, `username: u, project_id: p`, issue)
	g.Expect(keystoneBearer(t.Context(), "team")).Error().To(MatchError(ContainSubstring("auth.password is missing")))
	t.Setenv("OS_PASSWORD", "from-the-environment")
	g.Expect(keystoneBearer(t.Context(), "team")).Error().NotTo(HaveOccurred())
	g.Expect(logins).To(Receive(ContainSubstring("from-the-environment")))
	g.Expect(os.WriteFile("secure.yaml", []byte(`clouds: {team: {auth: {password: from-the-file}}}`), 0o600)).To(Succeed())
	g.Expect(keystoneBearer(t.Context(), "team")).Error().NotTo(HaveOccurred())
	g.Expect(logins).To(Receive(ContainSubstring("from-the-file")))
}

func TestTheFlagComesBeforeOSTokenAndThatBeforeOSCloud(t *testing.T) {
	g := NewWithT(t)
	keystoneWith(t, `user_id: u, password: s, project_id: p`, issue)
	token := func(cloud string) (string, error) {
		b, err := keystoneBearer(t.Context(), cloud)
		return b.token, err
	}
	g.Expect(token("")).Error().To(MatchError(ContainSubstring("neither OS_TOKEN nor OS_CLOUD")))
	t.Setenv("OS_CLOUD", "team")
	g.Expect(token("")).To(Equal("keystone:issued"))
	for _, given := range []string{"gAAAA-b_c=", "keystone:gAAAA-b_c=\r\n"} {
		t.Setenv("OS_TOKEN", given)
		g.Expect(token("")).To(Equal("keystone:gAAAA-b_c="))
	}
	t.Setenv("OS_TOKEN", "| id | gAAAA |")
	g.Expect(token("")).Error().To(MatchError(And(ContainSubstring("more than a token"), Not(ContainSubstring("gAAAA")))))
	g.Expect(token("team")).To(Equal("keystone:issued"))
}

func TestAPasswordGoesNowhereElse(t *testing.T) {
	g := NewWithT(t)
	logins := keystoneWith(t, `user_id: u, password: s3cret, project_id: p`, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, "s3cret", http.StatusTemporaryRedirect)
	})
	g.Expect(keystoneBearer(t.Context(), "team")).Error().To(MatchError(And(ContainSubstring("307"), Not(ContainSubstring("s3cret")))))
	g.Expect(logins).To(HaveLen(1))

	logins = keystoneWith(t, `auth_type: v3oidcpassword, user_id: u, password: s3cret`, issue)
	g.Expect(keystoneBearer(t.Context(), "team")).Error().To(MatchError(And(ContainSubstring("v3oidcpassword"), ContainSubstring("set OS_TOKEN"))))
	g.Expect(logins).To(BeEmpty())

	for _, text := range []string{`{auth: {password: *s3cret}}`, `{auth: s3cret}`, `{auth: {password: {{s3cret}}}}`, `{password: s3cret}`} {
		t.Setenv("OS_CLIENT_CONFIG_FILE", fileWith(t, "clouds:\n  team: "+text))
		g.Expect(keystoneBearer(t.Context(), "team")).Error().To(MatchError(And(ContainSubstring("clouds.yaml"), Not(ContainSubstring("s3cret")))), text)
	}
}

func TestKeystoneIsTrustedByTheCloudsOwnRoots(t *testing.T) {
	g, server := NewWithT(t), httptest.NewUnstartedServer(http.HandlerFunc(issue))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	keystoneWith(t, "", nil)
	roots := fileWith(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	t.Setenv("HOME", filepath.Dir(roots))
	for setting, want := range map[string]OmegaMatcher{
		"regions: [east, west]": MatchError(ContainSubstring("unknown authority")), "cacert: absent.pem": MatchError(ContainSubstring("absent.pem")),
		"cacert: ~/config, regions: [east, west]": Succeed(), "verify: " + roots: Succeed(), "verify: false": Succeed(),
	} {
		t.Setenv("OS_CLIENT_CONFIG_FILE", fileWith(t, `clouds: {team: {`+setting+`, auth: {auth_url: "`+server.URL+`", user_id: u, password: s}}}`))
		_, err := keystoneBearer(t.Context(), "team")
		g.Expect(err).To(want, setting)
	}
}
