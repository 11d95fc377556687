package latewrites

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
)

func TestLateWrites(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Late writes")
}

var _ = Describe("A write that got no answer", func() {
	create := Write{URL: "/networks", Digest: "net", Creates: true}
	interim, final := Write{Resource: "listeners", URL: "/l", Digest: "interim"}, Write{Resource: "listeners", URL: "/l", Digest: "final"}
	var book *Book
	pass := func(intent string) *Writer {
		return From(book.Open(types.NamespacedName{Name: "demo"}, func() string { return intent }).For(context.Background(), "step"))
	}
	BeforeEach(func() { book = NewBook(time.Hour) })

	It("is not sent again if it creates, until its step has found what it made", func() {
		pass("a").Unanswered(create, 0)
		Expect(pass("a").Send(create)).To(BeFalse())
		Expect(pass("a").Send(Write{URL: "/networks", Digest: "other", Creates: true})).To(BeTrue())
		pass("a").Done("another step")
		pass("b").Done("step") // What it would make is no longer wanted.
		Expect(pass("b").MayCreate()).To(BeTrue())
		pass("a").Done("step")
		Expect(pass("a").MayCreate()).To(BeFalse())
	})

	It("counts until the end of a pass in which its answer comes", func() {
		answered := pass("a").Unanswered(create, time.Minute)
		during := pass("a")
		answered()
		Expect(during.Send(create)).To(BeFalse())
		Eventually(func() bool { return pass("a").Send(create) }).Should(BeTrue())
	})

	It("is harmless while it is the last word, and not once the list changes", func() {
		pass("a").Unanswered(final, 0)
		Expect(pass("a").Send(final)).To(BeTrue())
		pass("a").Done("step")
		Expect(pass("a").MayUndo("listeners")).To(BeFalse())
		Expect(pass("b").MayUndo("listeners")).To(BeTrue())
		Expect(pass("b").MayUndo("rules")).To(BeFalse())
	})

	It("may undo the second half of a change, unless it was seen to land", func() {
		pass("a").Unanswered(interim, 0)
		pass("a").Send(final)
		Expect(pass("b").MayUndo("listeners")).To(BeFalse())

		pass("a").Unanswered(interim, 0)
		pass("a").Send(interim)
		pass("a").Send(final)
		Expect(pass("a").MayUndo("listeners")).To(BeTrue())
	})
})
