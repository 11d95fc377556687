package connection

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("A password that Keystone echoes is hidden",
	func(echo string) {
		Expect(withoutSecret("Invalid input "+echo+" in the request", `a"b'c\d&é1`)).To(Equal("Invalid input [redacted] in the request"))
	},
	Entry("as it is", `a"b'c\d&é1`),
	Entry("as JSON", `a\"b'c\\d\u0026\u00e91`),
	Entry("as Python prints it", `a"b\'c\\d&\xe91`),
	Entry("as JSON that Python prints", `a\\"b\'c\\\\d\\u0026é1`),
	Entry("as HTML", `a&quot;b&#x27;c\d&amp;é1`),
	Entry("as in a URL", `a%22b%27c%5Cd%26%C3%A91`),
)
