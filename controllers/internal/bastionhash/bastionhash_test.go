package bastionhash

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

func TestReleasedHashesStayValid(t *testing.T) {
	g := NewWithT(t)
	text, err := os.ReadFile("testdata/golden.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var golden []struct {
		Name, Hash, Zone string
		Spec             infrav1.OpenStackMachineSpec
	}
	g.Expect(yaml.UnmarshalStrict(text, &golden)).To(Succeed())
	g.Expect(golden).NotTo(BeEmpty())
	for _, c := range golden {
		if got := Of(c.Spec, c.Zone); got != c.Hash {
			t.Errorf("%s: the hash is %s, and released bastions have %s", c.Name, got, c.Hash)
		}
	}
}

// laterSpec is the spec after a refactoring: other order, tags and pointers, and new fields.
type laterSpec struct {
	Locked         *bool             `json:"locked"`
	Hostname       string            `json:"hostname"`
	Labels         map[string]string `json:"labels"`
	Since          metav1.Time       `json:"since"`
	ServerMetadata []laterMetadata   `json:"serverMetadata"`
	Trunk          *bool             `json:"trunk"`
	Tags           []string          `json:"tags"`
	SSHKeyName     string            `json:"sshKeyName"`
	Flavor         *string           `json:"flavor,omitempty"`
}

type laterMetadata struct {
	Hidden bool   `json:"hidden"`
	Value  string `json:"value,omitempty"`
	Key    string `json:"key,omitempty"`
}

func refactored() laterSpec {
	return laterSpec{Flavor: new("small"), Trunk: new(false), Tags: []string{}, Labels: map[string]string{}, ServerMetadata: []laterMetadata{{Key: "team"}}}
}

func TestRefactoringKeepsTheHash(t *testing.T) {
	today := infrav1.OpenStackMachineSpec{Flavor: "small", ServerMetadata: []infrav1.ServerMetadata{{Key: "team"}}}
	NewWithT(t).Expect(hash(refactored(), "az1")).To(Equal(Of(today, "az1")))
}

func TestSettingANewFieldChangesTheHash(t *testing.T) {
	seen := map[string]string{hash(refactored(), ""): "nothing"}
	for name, set := range map[string]func(*laterSpec){
		"a pointer to false": func(s *laterSpec) { s.Locked = new(false) },
		"a pointer to true":  func(s *laterSpec) { s.Locked = new(true) },
		"a string":           func(s *laterSpec) { s.Hostname = "jump" },
		"a map":              func(s *laterSpec) { s.Labels["a"] = "b" },
		"a time":             func(s *laterSpec) { s.Since = metav1.Unix(1, 0) },
		"another time":       func(s *laterSpec) { s.Since = metav1.Unix(2, 0) },
		"a nested field":     func(s *laterSpec) { s.ServerMetadata[0].Hidden = true },
	} {
		spec := refactored()
		set(&spec)
		got := hash(spec, "")
		if other, taken := seen[got]; taken {
			t.Errorf("setting %s gives the same hash as setting %s", name, other)
		}
		seen[got] = name
	}
}
