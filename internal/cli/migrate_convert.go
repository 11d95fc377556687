package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/portcullis-capi/portcullis/internal/migrate/capo"
)

const maxManifestSize = 64 << 20

func (p *plugin) migrateConvertCommand() *cobra.Command {
	var files []string
	command := &cobra.Command{
		Use:   "convert -f FILE",
		Short: "Print CAPO's v1beta2 manifests as v1beta1",
		Long: `Print CAPO's v1beta2 manifests as v1beta1, with their comments, order and ${VARIABLES}. It mends
references, a ClusterClass's patches and the old spelling allowedCidrs, and needs no cluster.

A document that needs no change is printed as it is. So is one that cannot be converted
exactly: the cause is on standard error, and the exit code is 3.`,
		Example: "  kubectl portcullis migrate convert -f cluster.yaml > converted.yaml\n  kustomize build . | kubectl portcullis migrate convert -f -",
		Args:    takes(0, 0),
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

func (p *plugin) convertManifests(name string) error {
	in := p.In
	if name == "-" {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return inputError{err}
		}
		defer file.Close()
		in = file
	}
	text, err := readManifests(in)
	if err != nil {
		return badInput("%s: %w", name, err)
	}
	result, err := capo.ConvertManifests(text)
	if err != nil {
		return badInput("%s: %s", name, printable(err.Error()))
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
		p.note("Those documents are printed as they were. Mend them, and convert again.")
		return exitContrary
	}
	if result.Changed == 0 {
		p.note("Nothing in %s was changed.", name)
	}
	return nil
}

func readManifests(in io.Reader) (string, error) {
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(in, encodings.BOMOverride(transform.Nop)), maxManifestSize+1))
	text := string(content)
	switch {
	case err != nil:
		return "", err
	case len(text) > maxManifestSize:
		return "", fmt.Errorf("it is over %d MiB; convert it in parts", maxManifestSize>>20)
	case strings.ContainsRune(text, 0):
		return "", errors.New("it is not plain text; save it as UTF-8")
	case strings.Contains(text, "\r") && !strings.Contains(text, "\n"):
		return "", errors.New("its lines end in CR alone; save it with LF or CRLF")
	case strings.TrimSpace(text) == "":
		return "", errors.New("it is empty; if the output goes to the same file, the shell has emptied it first")
	}
	return text, nil
}
