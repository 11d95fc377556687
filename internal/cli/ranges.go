package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

const (
	maxRangesMiB = 1
	maxBadLines  = 10
)

// rangeSet collects distinct ranges in the order given.
type rangeSet struct {
	prefixes []netip.Prefix
	seen     sets.Set[netip.Prefix]
	warnings []string
}

func newRangeSet() *rangeSet { return &rangeSet{seen: sets.New[netip.Prefix]()} }

// gatherRanges reads the arguments and the files, and refuses all if one range is bad.
func (p *plugin) gatherRanges(args, files []string) ([]netip.Prefix, error) {
	set := newRangeSet()
	for _, arg := range args {
		if err := set.addAll(arg); err != nil {
			return nil, err
		}
	}
	for _, path := range files {
		name, text, err := p.readInput(path, maxRangesMiB)
		if err != nil {
			return nil, err
		}
		if err := set.addFile(name, text); err != nil {
			return nil, err
		}
	}
	if len(set.prefixes) == 0 {
		return nil, errors.New("no range was given; name one after the cluster, or a file that has some with -f")
	}
	for _, warning := range set.warnings {
		p.note("Warning: %s", warning)
	}
	return set.prefixes, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// addFile takes the ranges in a file's text. The error names each bad line.
func (s *rangeSet) addFile(name, text string) error {
	var bad []error
	for i, line := range strings.Split(lineEnds.Replace(text), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if err := s.addAll(line); err != nil {
			bad = append(bad, fmt.Errorf("%s:%d: %w", name, i+1, err))
		}
	}
	if len(bad) > maxBadLines {
		bad = append(bad[:maxBadLines], fmt.Errorf("and %d more bad lines", len(bad)-maxBadLines))
	}
	if len(bad) > 0 {
		bad = append(bad, errors.New("nothing was applied; put # before any text that is not a range"))
	}
	return errors.Join(bad...)
}

// addAll takes the ranges of one line or argument.
func (s *rangeSet) addAll(line string) error {
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;\"", r) }
	for field := range strings.FieldsFuncSeq(line, separates) {
		prefix, err := allowlist.Parse(field)
		if err != nil {
			return err
		}
		if isMask(prefix) {
			return fmt.Errorf("%q is a netmask, or no address that a client can have; write a range with its prefix length, as in 198.51.100.0/24", field)
		}
		if written, err := netip.ParsePrefix(field); err == nil && written != prefix {
			s.warnings = append(s.warnings, fmt.Sprintf("%s is wider than it looks: it means all of %s", field, prefix))
		}
		if prefix.Bits() == 0 {
			s.warnings = append(s.warnings, fmt.Sprintf("%s means everyone", prefix))
		}
		if !s.seen.Has(prefix) {
			s.seen.Insert(prefix)
			s.prefixes = append(s.prefixes, prefix)
		}
	}
	return nil
}

// isMask reports whether an address looks like a netmask. Otherwise "192.0.2.0 255.255.255.0",
// or a router's "192.0.2.0 0.0.0.255", would be read as two addresses.
func isMask(prefix netip.Prefix) bool {
	if !prefix.IsSingleIP() || !prefix.Addr().Is4() {
		return false
	}
	first := prefix.Addr().As4()[0]
	return first == 0 || first >= 240
}
