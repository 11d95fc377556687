package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/yaml"

	"github.com/portcullis-capi/portcullis/internal/printable"
)

// format is the value of --output. Empty means text for people.
type format string

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "string" }

func (f *format) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("use json or yaml")
	}
	*f = format(value)
	return nil
}

// report is a command's answer. Its exported fields are the JSON and the YAML.
type report interface{ describe(io.Writer) }

// answer prints a report, and returns the exit code as an error unless it is 0.
func (p *plugin) answer(r report, code exitCode) error {
	var err error
	if p.format == "" {
		r.describe(p.Out)
	} else {
		err = p.encode(r)
	}
	if err != nil || code == 0 {
		return err
	}
	return code
}

// encode prints a report as JSON or YAML. What others wrote is escaped first, since YAML cannot hold all of it.
func (p *plugin) encode(r report) error {
	text, err := json.MarshalIndent(r, "", "    ")
	text = append(printable.JSON(text), '\n')
	if err == nil && p.format == "yaml" {
		text, err = yaml.JSONToYAML(text)
	}
	if err == nil {
		_, err = p.Out.Write(text)
	}
	return err
}

// note prints progress and warnings on standard error.
func (p *plugin) note(format string, args ...any) { say(p.ErrOut, format, args...) }

// say prints one line, in which what others wrote can neither forge another nor steer the terminal.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, printable.Line(fmt.Sprintf(format, args...)))
}

func table(w io.Writer, rows [][]string) {
	aligned := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(printable.Line(cell), "-")
		}
		fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	aligned.Flush()
}

// namespacedTable leaves out the first column, the namespace, unless several were asked for.
func namespacedTable(w io.Writer, several bool, rows [][]string) {
	if !several {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	table(w, rows)
}

// when formats a time with its distance from now. It is empty for nil.
func when(t *metav1.Time) string {
	if t == nil {
		return ""
	}
	stamp, left := t.UTC().Format(time.RFC3339), time.Until(t.Time).Round(time.Second)
	if left < 0 {
		return fmt.Sprintf("%s (%s ago)", stamp, duration.HumanDuration(-left))
	}
	return fmt.Sprintf("%s (in %s)", stamp, duration.HumanDuration(left))
}

func until(t *metav1.Time) string {
	if t == nil {
		return "with no expiry"
	}
	return "until " + when(t)
}

func joinPorts(ports []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ports), "[]"), " ", ",")
}
