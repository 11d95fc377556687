// Command apidoc writes the API reference from the generated CRDs, so that it
// says what the API server enforces.
//
// Usage: apidoc OUTPUT CRD...
package main

import (
	"errors"
	"fmt"
	"os"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "apidoc:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 2 {
		return errors.New("usage: apidoc OUTPUT CRD... (one or more files)")
	}
	var kinds []kind
	for _, file := range args[1:] {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		versions, err := parseCRD(text)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		kinds = append(kinds, versions...)
	}
	return os.WriteFile(args[0], []byte(render(kinds)), 0o644)
}
