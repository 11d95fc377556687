package integration

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

// keystoneProxy stands before Keystone, to learn the tokens that it issues.
type keystoneProxy struct {
	url string
	// echo has it refuse each login, and quote the request as a schema error does.
	echo atomic.Bool

	mu     sync.Mutex
	tokens []string
}

func startKeystoneProxy() *keystoneProxy {
	GinkgoHelper()
	keystone, err := url.Parse(strings.TrimSuffix(cloud.AuthURL(), "/v3"))
	Expect(err).NotTo(HaveOccurred())
	p, forward := &keystoneProxy{}, httputil.NewSingleHostReverseProxy(keystone)
	forward.ModifyResponse = func(response *http.Response) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.tokens = append(p.tokens, response.Header.Values("X-Subject-Token")...)
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !p.echo.Load() {
			forward.ServeHTTP(w, r)
			return
		}
		login, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(attrs{"error": attrs{"title": "Bad Request", "message": "Invalid input for field auth: " + string(login)}})
	}))
	DeferCleanup(server.Close)
	p.url = server.URL + "/v3"
	return p
}

func (p *keystoneProxy) issued() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tokens
}

var (
	hexDumpLine = regexp.MustCompile(`\b[0-9a-f]{8}  ((?:[0-9a-f]{2} +){1,16})\|`)
	base64Run   = regexp.MustCompile(`[A-Za-z0-9+/]{24,}`)
)

// withEncodingsUndone is a text, followed by what its hex dumps and its base64 hold.
func withEncodingsUndone(text string) string {
	all := bytes.NewBufferString(text)
	for _, line := range hexDumpLine.FindAllStringSubmatch(text, -1) {
		decoded, _ := hex.DecodeString(strings.ReplaceAll(line[1], " ", ""))
		all.Write(decoded)
	}
	for _, run := range base64Run.FindAllString(all.String(), -1) {
		decoded, _ := base64.RawStdEncoding.DecodeString(run)
		all.Write(decoded)
	}
	return all.String()
}

var _ = Describe("A password or token", Serial, func() {
	It("reaches no log, event or condition at -v=10, though the cloud echoes it or its file is broken", func() {
		f, keystone := newFixture().withoutLoadBalancer(), startKeystoneProxy()
		f.Spec.ManagedSecurityGroups = nil
		password, bootstrap, credential := rand.Text(), rand.Text(), f.NewApplicationCredential()
		f.SetPassword(`"` + password + `&\`) // An echo escapes these.
		store := func(file []byte) {
			GinkgoHelper()
			f.setCloudsYAML(bytes.ReplaceAll(file, []byte(cloud.AuthURL()), []byte(keystone.url)))
		}
		var conditions []string
		awaitMessage := func(get func() metav1.Condition, words string) {
			GinkgoHelper()
			Eventually(get).Should(HaveField("Message", ContainSubstring(words)))
			conditions = append(conditions, get().Message)
		}
		login := func() metav1.Condition { return f.condition(loggedIn) }

		By("applying a Secret as kubectl does, which repeats its data in an annotation")
		store(f.CloudsYAML())
		secret := f.credentialsSecret()
		patch := client.MergeFrom(secret.DeepCopy())
		applied, err := json.Marshal(secret)
		Expect(err).NotTo(HaveOccurred())
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, corev1.LastAppliedConfigAnnotation, string(applied))
		Expect(k8s.Patch(ctx, secret, patch)).To(Succeed())

		earlier, err := os.Stat(mgmt.Manager.LogPath)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { Expect(mgmt.Manager.Restart(ctx)).To(Succeed()) })
		Expect(mgmt.Manager.Restart(ctx, "-v=10", "--namespace="+f.Namespace)).To(Succeed())

		By("echoing each kind of login")
		keystone.echo.Store(true)
		f.create()
		awaitMessage(login, "Invalid input for field; check the credentials")
		store(credential.CloudsYAML())
		awaitMessage(login, "Invalid input for field; check the application credential")
		keystone.echo.Store(false)

		By("breaking the file around the password")
		good := string(f.CloudsYAML())
		store([]byte(strings.Replace(good, strconv.Quote(f.User().Password), "*"+password, 1)))
		awaitMessage(login, "invalid YAML")
		store([]byte(strings.Replace(good, "auth_type: password\n", "auth_type: password\n      password:"+password+"\n", 1)))
		awaitMessage(login, "auth_type")

		By("echoing the token in a refusal, and in a server's fault")
		store(f.CloudsYAML())
		f.await(ready, metav1.ConditionTrue, "")
		token := keystone.issued()[len(keystone.issued())-1]
		n := f.worker("w")
		n.UserData = "#cloud-config\ntoken: " + bootstrap
		machine := func() metav1.Condition { return currentCondition(n.get(), instanceReady) }
		f.FailServers("Glance refused " + token)
		f.Inject(simulator.Fault{
			Method: http.MethodPost, Path: "/servers$", Times: 1, Status: http.StatusInternalServerError,
			Body: `{"computeFault": {"message": "Neutron refused ` + token + `"}}`,
		})
		n.create()
		awaitMessage(machine, "Glance refused")
		Eventually(f.events).Should(ContainElement(ContainSubstring("Glance refused")))
		scrapeManager() // Its token goes to Kubernetes for review.

		whole, err := os.ReadFile(mgmt.Manager.LogPath)
		Expect(err).NotTo(HaveOccurred())
		log := string(whole[earlier.Size():])
		for _, words := range []string{"Response Body", "/secrets/" + secretName, "/secrets/" + n.Name, "/tokenreviews", "Neutron refused"} {
			Expect(strings.Contains(log, words)).To(BeTrueBecause("the log should speak of %s", words))
		}
		secrets := map[string]string{
			"the password": password, "the application credential's secret": credential.Secret,
			"the bootstrap data": bootstrap, "the scraper's token": mgmt.Config.BearerToken,
		}
		for i, token := range keystone.issued() {
			secrets["token "+strconv.Itoa(i)] = token
		}
		var leaks []string
		for place, text := range map[string]string{"the log": log, "an event": strings.Join(f.events(), "\n"), "a condition": strings.Join(conditions, "\n")} {
			text = withEncodingsUndone(text)
			for name, secret := range secrets {
				if strings.Contains(text, secret) {
					leaks = append(leaks, name+" is in "+place)
				}
			}
		}
		Expect(leaks).To(BeEmpty())
	})
})
