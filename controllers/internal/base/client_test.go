package base

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestGetFreshNeverMissesOurOwnWrite(t *testing.T) {
	at := func(version, from string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: version}, Type: corev1.SecretType(from)}
	}
	for name, test := range map[string]struct {
		write func(*Client)
		want  string
	}{
		"no write":                     {func(*Client) {}, "cache"},
		"a write that the cache has":   {func(c *Client) { c.NoteWrite(at("9", ""), nil) }, "cache"},
		"a write that the cache lacks": {func(c *Client) { c.NoteWrite(at("10", ""), nil) }, "live"},
		"a write that may have landed": {func(c *Client) { c.NoteWrite(at("9", ""), errors.New("timeout")) }, "live"},
		"a deletion":                   {func(c *Client) { c.NoteDeletion(at("9", "")) }, "live"},
	} {
		g, c := NewWithT(t), &Client{Client: fake.NewFakeClient(at("9", "cache")), Live: fake.NewFakeClient(at("10", "live"))}
		test.write(c)
		for range 2 {
			got := &corev1.Secret{}
			g.Expect(c.GetFresh(t.Context(), client.ObjectKey{Name: "a"}, got)).To(Succeed(), name)
			g.Expect(got.Type).To(BeEquivalentTo(test.want), name)
		}
	}
}
