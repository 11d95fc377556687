package main

import (
	"encoding/xml"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAMissedTargetFailsTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		figure figure
		missed bool
	}{
		"at an inclusive limit": {figure{value: 60, target: atMost(60)}, false},
		"over it":               {figure{value: 60.1, target: atMost(60)}, true},
		"below a strict limit":  {figure{value: 0.99, target: under(1)}, false},
		"at it":                 {figure{value: 1, target: under(1)}, true},
		"at a least":            {figure{value: 60, target: atLeast(60)}, false},
		"short of it":           {figure{value: 59.9, target: atLeast(60)}, true},
		"with no target":        {figure{value: 1000}, false},
		"good, but flawed":      {figure{value: 0.1, target: under(1), flaw: "too few samples"}, true},
	} {
		NewWithT(t).Expect(figures{c.figure}.check() != nil).To(Equal(c.missed), name)
	}
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	g := NewWithT(t)
	var hundred samples
	for i := range 100 {
		hundred = append(hundred, float64(i+1))
	}
	g.Expect(hundred.percentile(50)).To(Equal(50.0))
	g.Expect(hundred.percentile(99)).To(Equal(99.0))
	g.Expect(hundred[:10].percentile(99)).To(Equal(10.0))
}

func TestTheChartsBarsAreToScale(t *testing.T) {
	type bar struct {
		Class string  `xml:"class,attr"`
		Width float64 `xml:"width,attr"`
	}
	var svg struct {
		Bars []bar `xml:"rect"`
	}
	g := NewWithT(t)
	g.Expect(xml.Unmarshal(figures{
		{group: revocations, name: "a < b", value: 0.5, unit: seconds, target: under(1), floor: 0.1},
		{group: revocations, name: "slow", value: 2, unit: seconds, target: under(1)},
	}.chart(), &svg)).To(Succeed())
	g.Expect(svg.Bars).To(ContainElements(bar{"met", barsSpan / 4}, bar{"floor", barsSpan / 20}, bar{"missed", barsSpan}))
}
