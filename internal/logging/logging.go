// Package logging keeps credentials out of the manager's log, at any verbosity.
//
// From -v=8, client-go logs the body of each request to Kubernetes and of each
// reply. That shows the data of Secrets, its copy in kubectl's annotation, and
// the token of whoever scrapes the metrics. Since a body may be JSON or a hex
// dump of protobuf, and cut short, all bodies are hidden and none is searched.
//
// It also escapes unprintable characters, which klog leaves raw in a value of several lines, and JSON in part.
package logging

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/portcullis-capi/portcullis/internal/printable"
)

const (
	// bodyKey is the key under which client-go logs a body.
	bodyKey  = "body"
	redacted = "[redacted]"
)

// HideBodies wraps klog's global logger, which must be set up by now, and returns
// the new one. A limit on -v would not do: --vmodule and the diagnostics server
// raise the verbosity too.
func HideBodies() klog.Logger {
	plain := klog.Background()
	options := []klog.LoggerOption{klog.ContextualLogger(true)}
	if writer, ok := plain.GetSink().(textlogger.KlogBufferWriter); ok {
		options = append(options, klog.WriteKlogBuffer(writer.WriteKlogBuffer))
	}
	// The added frame is the sink's own, so that a line still names its caller.
	logger := plain.WithSink(sink{plain.WithCallDepth(1).GetSink()})
	klog.SetLoggerWithOptions(logger, options...)
	return logger
}

type sink struct{ next klog.LogSink }

// Init has nothing to do, since the next sink is already in use.
func (sink) Init(klog.RuntimeInfo) {}

func (s sink) Enabled(level int) bool { return s.next.Enabled(level) }

func (s sink) Info(level int, message string, pairs ...any) {
	s.next.Info(level, printable.Text(message), cleaned(pairs)...)
}

func (s sink) Error(err error, message string, pairs ...any) {
	if text, changed := escaped(err); changed {
		err = errors.New(text)
	}
	s.next.Error(err, printable.Text(message), cleaned(pairs)...)
}

func (s sink) WithValues(pairs ...any) klog.LogSink {
	return sink{s.next.WithValues(cleaned(pairs)...)}
}

func (s sink) WithName(name string) klog.LogSink { return sink{s.next.WithName(name)} }

func (s sink) WithCallDepth(depth int) klog.LogSink {
	return sink{klog.Logger{}.WithSink(s.next).WithCallDepth(depth).GetSink()}
}

func cleaned(pairs []any) []any {
	pairs = slices.Clone(pairs)
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i] == bodyKey {
			pairs[i+1] = redacted
		} else if text, changed := escaped(pairs[i+1]); changed {
			pairs[i+1] = text
		}
	}
	return pairs
}

// escaped returns a textual value's printable form, and whether that differs from it.
func escaped(value any) (string, bool) {
	switch value.(type) {
	case string, []string, error, fmt.Stringer:
		raw := fmt.Sprint(value)
		text := printable.Text(raw)
		return text, text != raw
	}
	return "", false
}
