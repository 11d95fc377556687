package logging_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	logsv1 "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register"
	"k8s.io/klog/v2"

	"github.com/portcullis-capi/portcullis/internal/logging"
)

const secret = "hunter2"

// capture sets klog up as the manager's flags do.
func capture(t *testing.T, configure func(*logsv1.LoggingConfiguration)) *bytes.Buffer {
	g, log, config := NewWithT(t), &bytes.Buffer{}, logsv1.NewLoggingConfiguration()
	configure(config)
	g.Expect(logsv1.ValidateAndApplyWithOptions(config, &logsv1.LoggingOptions{ErrorStream: log, InfoStream: log}, nil)).To(Succeed())
	t.Cleanup(func() { g.Expect(logsv1.ResetForTest(nil)).To(Succeed()) })
	return log
}

func TestClientGoLogsNoBody(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer echo.Close()

	for name, configure := range map[string]func(*logsv1.LoggingConfiguration){
		"as text": func(c *logsv1.LoggingConfiguration) { c.Verbosity = 10 },
		"as JSON": func(c *logsv1.LoggingConfiguration) { c.Verbosity, c.Format = 10, "json" },
		"by file": func(c *logsv1.LoggingConfiguration) {
			c.VModule = logsv1.VModuleConfiguration{{FilePattern: "*", Verbosity: 8}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, log := NewWithT(t), capture(t, configure)
			client, err := rest.UnversionedRESTClientFor(&rest.Config{
				Host: echo.URL, ContentConfig: rest.ContentConfig{NegotiatedSerializer: scheme.Codecs},
			})
			g.Expect(err).NotTo(HaveOccurred())
			exchange := func() string {
				log.Reset()
				for _, body := range []string{`{"token":"` + secret + `"}`, "k8s\x00" + secret} {
					g.Expect(client.Post().Body([]byte(body)).DoRaw(t.Context())).To(BeEquivalentTo(body))
				}
				return log.String()
			}

			g.Expect(exchange()).To(And(ContainSubstring(secret), ContainSubstring("6b 38 73 00")), "client-go no longer logs bodies")
			logging.HideBodies()
			g.Expect(exchange()).To(And(
				ContainSubstring("Request Body"), ContainSubstring("Response Body"),
				Not(ContainSubstring(secret)), Not(ContainSubstring("6b 38 73 00")),
			))
		})
	}
}

func TestALineHasNoUnprintableCharacter(t *testing.T) {
	const foreign = "two\nlines \x1b[2J\x7f\u202e"
	for _, format := range []string{"text", "json"} {
		t.Run(format, func(t *testing.T) {
			g, log := NewWithT(t), capture(t, func(c *logsv1.LoggingConfiguration) { c.Format = format })
			logging.HideBodies().WithValues("name", foreign).Error(errors.New(foreign), foreign, "cause", errors.New(foreign), "tags", []string{foreign})
			g.Expect(log.String()).To(ContainSubstring(`\x1b[2J`))
			g.Expect(log.String()).NotTo(MatchRegexp("[\x1b\x7f\u202e]"))
		})
	}
}

func TestALineKeepsAllButItsBody(t *testing.T) {
	g, log := NewWithT(t), capture(t, func(c *logsv1.LoggingConfiguration) { c.Verbosity = 2 })
	logger := logging.HideBodies().WithName("steps").WithValues("cluster", "demo")
	logger.V(3).Info("Too detailed")
	logger.V(2).Info("Waiting", "part", "body", "body", secret)
	logger.WithValues("body", secret).Error(errors.New("refused"), "Failed")
	klog.Warning("Deprecated")

	g.Expect(log.String()).To(MatchRegexp(`^` +
		`I.* logging_test.go:\d+\] "Waiting" logger="steps" cluster="demo" part="body" body="\[redacted\]"\n` +
		`E.* logging_test.go:\d+\] "Failed" err="refused" logger="steps" cluster="demo" body="\[redacted\]"\n` +
		`W.* logging_test.go:\d+\] Deprecated\n$`))
}
