package admission_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

var _ = DescribeTable("The annotation that asks for adoption is checked", func(newOne func(string) *object) {
	refused := beRefused("metadata.annotations["+infrav1.AdoptAnnotation+"]", `write "true"`)
	set := func(value string) string {
		return fmt.Sprintf(`metadata: {annotations: {%q: %q}}`, infrav1.AdoptAnnotation, value)
	}
	bad := newOne(``)
	bad.SetAnnotations(map[string]string{infrav1.AdoptAnnotation: "yes"})
	Expect(dryRun(bad)).To(refused)

	o := stored(newOne(``))
	for _, value := range []string{"", "false", `{"unknown":"a"}`} {
		Expect(patch(o, set(value))).To(refused, value)
	}
	for _, value := range []string{"true", `{"server":"a","ports":["b"]}`} {
		Expect(patch(o, set(value))).To(Succeed(), value)
	}
},
	Entry("on a cluster", cluster),
	Entry("on a machine", machine),
)
