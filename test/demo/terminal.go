package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/portcullis-capi/portcullis/test/internal/management"
)

// A style is the parameter of an ANSI escape sequence.
type style string

const (
	bold  style = "1"
	red   style = "31"
	green style = "32"
	cyan  style = "36"
)

// paint colours text for a terminal, and leaves it plain for a pipe or under NO_COLOR.
func (s style) paint(text string) string {
	info, err := os.Stdout.Stat()
	if err != nil || info.Mode()&os.ModeCharDevice == 0 || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func show(text string) {
	for line := range strings.Lines(text) {
		fmt.Println(strings.TrimRight("   "+line, " \n"))
	}
}

// terminal runs commands in plain sight, from the directory with the demo's files.
type terminal struct {
	cluster *management.Cluster
	dir     string
}

// kubectl shows each command as one would type it, and what came back. It stops at the first that fails.
func (t terminal) kubectl(ctx context.Context, commands ...[]string) error {
	for _, args := range commands {
		showCommand("kubectl", args...)
		cmd := t.cluster.Command(ctx, "kubectl", args...)
		cmd.Dir = t.dir
		out, err := cmd.CombinedOutput()
		show(string(out))
		if err != nil {
			return fmt.Errorf("kubectl %s: %w", args[0], err)
		}
	}
	return nil
}

// plugin runs kubectl portcullis, which answers with its exit code.
func (t terminal) plugin(ctx context.Context, wantCode int, args ...string) error {
	showCommand("kubectl portcullis", args...)
	cmd := t.cluster.Command(ctx, "kubectl-portcullis", args...)
	out, err := cmd.CombinedOutput()
	show(string(out))
	if code := cmd.ProcessState.ExitCode(); code != wantCode {
		return errors.Join(fmt.Errorf("kubectl portcullis %s: exit code %d, not %d", args[0], code, wantCode), err)
	}
	return nil
}

var plainWord = regexp.MustCompile(`^[\w./:=,-]+$`)

func showCommand(name string, args ...string) {
	line := "$ " + name
	for _, arg := range args {
		if !plainWord.MatchString(arg) {
			arg = "'" + arg + "'"
		}
		line += " " + arg
	}
	show(cyan.paint(line))
}
