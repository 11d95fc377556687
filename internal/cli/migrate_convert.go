package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/portcullis-capi/portcullis/internal/migrate/capo"
	"github.com/portcullis-capi/portcullis/internal/printable"
)

const maxManifestsMiB = 64

func (p *plugin) migrateConvertCommand() *cobra.Command {
	var files []string
	command := &cobra.Command{
		Use:   "convert -f FILE",
		Short: "Print CAPO's v1beta2 manifests as v1beta1",
		Long: `Print CAPO's v1beta2 manifests as v1beta1, with their comments, order and ${VARIABLES}. It fixes
references, a ClusterClass's patches and the old spelling allowedCidrs, and needs no cluster.

A document that needs no change is printed as it is. So is one that cannot be converted
exactly: the cause is on standard error, and the exit code is 3.`,
		Example: "  kubectl portcullis migrate convert -f cluster.yaml > converted.yaml\n  kustomize build . | kubectl portcullis migrate convert -f -",
		Args:    argCount(0, 0),
		RunE: run(func(context.Context, []string) error {
			switch {
			case len(files) != 1:
				return badInput("name one file with -f, or standard input with -f -")
			case p.format == "json":
				return badInput("convert keeps the format of its input; leave out -o")
			}
			return p.convertManifests(files[0])
		}),
	}
	command.Flags().StringArrayVarP(&files, "filename", "f", nil, "The file of manifests, or - for standard input")
	return command
}

func (p *plugin) convertManifests(path string) error {
	name, text, err := p.readInput(path, maxManifestsMiB)
	switch {
	case err != nil:
		return inputError{err}
	case strings.Contains(text, "\r") && !strings.Contains(text, "\n"):
		return badInput("%s: its lines end in CR alone; save it with LF or CRLF", name)
	case strings.TrimSpace(text) == "":
		return badInput("%s: it is empty; if the output goes to the same file, the shell has emptied it first", name)
	}
	result, err := capo.ConvertManifests(text)
	if err != nil {
		return badInput("%s: %s", name, printable.Line(err.Error()))
	}
	if _, err := io.WriteString(p.Out, result.Text); err != nil {
		return err
	}
	for _, finding := range result.Findings {
		label := "Warning"
		if finding.Severity == capo.Blocks {
			label = "Not converted"
		}
		p.note("%s: %s:%d: %s", label, name, finding.Line, finding)
	}
	if result.Findings.Has(capo.Blocks) {
		p.note("Those documents are printed as they were. Fix them, and convert again.")
		return exitNo
	}
	if result.Changed == 0 {
		p.note("Nothing in %s was changed.", name)
	}
	return nil
}
