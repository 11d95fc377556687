package cli

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"
	"unicode"

	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/portcullis-capi/portcullis/pkg/allowlist"
)

const (
	maxFileSize = 1 << 20
	maxBadLines = 10
)

// rangeSet collects distinct ranges in the order given.
type rangeSet struct {
	prefixes []netip.Prefix
	seen     map[netip.Prefix]bool
	warnings []string
}

// gatherRanges reads the arguments and the files, and refuses all if one range is bad.
func (p *plugin) gatherRanges(args, files []string) ([]netip.Prefix, error) {
	var set rangeSet
	for _, arg := range args {
		if err := set.addAll(arg); err != nil {
			return nil, err
		}
	}
	for _, name := range files {
		if err := set.addFile(name, p.In); err != nil {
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

func (s *rangeSet) addFile(name string, stdin io.Reader) error {
	if name == "-" {
		return s.read("standard input", stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.read(name, file)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (s *rangeSet) read(name string, r io.Reader) error {
	// PowerShell's redirection writes UTF-16, with a byte-order mark.
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(r, encodings.BOMOverride(transform.Nop)), maxFileSize+1))
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case len(content) > maxFileSize:
		return fmt.Errorf("%s is over 1 MiB, too much for a list of %d ranges; check that it is the right file", name, allowlist.Limit)
	case strings.ContainsRune(string(content), 0):
		return fmt.Errorf("%s is not plain text; save it as UTF-8", name)
	}
	var bad []error
	for i, line := range strings.Split(lineEnds.Replace(string(content)), "\n") {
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
	// Files that were joined have a byte-order mark in the middle.
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;\"\ufeff", r) }
	fields := strings.FieldsFunc(line, separates)
	for _, field := range fields {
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
		s.add(prefix)
	}
	return nil
}

// isMask keeps "192.0.2.0 255.255.255.0", or a router's "192.0.2.0 0.0.0.255", from passing as two addresses.
func isMask(prefix netip.Prefix) bool {
	if !prefix.IsSingleIP() || !prefix.Addr().Is4() {
		return false
	}
	first := prefix.Addr().As4()[0]
	return first == 0 || first >= 240
}

func (s *rangeSet) add(prefix netip.Prefix) {
	if s.seen == nil {
		s.seen = map[netip.Prefix]bool{}
	}
	if !s.seen[prefix] {
		s.seen[prefix] = true
		s.prefixes = append(s.prefixes, prefix)
	}
}
