package connection

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/url"
	"sync"
)

const redacted = "[redacted]"

// body is a reply on its way from the network. It holds its request's slot until it is closed.
//
// It redacts the token from any reply, even a 200: a server's fault or a volume's message can
// quote one. A token has no character that would be escaped.
type body struct {
	source io.ReadCloser
	token  []byte
	// failure words an error of the source, and finish is told of it at Close.
	failure func(error) error
	finish  func(error)

	// pending has been redacted. Until the source ends, its last bytes may begin a token, and are held back.
	pending []byte
	err     error
	closing sync.Once
}

func (b *body) Read(p []byte) (int, error) {
	for b.err == nil && len(p) > 0 && len(b.pending) < max(len(b.token), 1) {
		var n int
		n, b.err = b.source.Read(p)
		if b.pending = append(b.pending, p[:n]...); len(b.token) > 0 && bytes.Contains(b.pending, b.token) {
			b.pending = bytes.ReplaceAll(b.pending, b.token, []byte(redacted))
		}
	}
	ready := len(b.pending)
	switch {
	case b.err == nil:
		ready = max(0, ready-max(len(b.token)-1, 0))
	case b.err != io.EOF: //nolint:errorlint // A reader returns it bare.
		return 0, &url.Error{Op: "read", Err: b.failure(b.err)}
	case ready == 0:
		return 0, io.EOF
	}
	n := copy(p, b.pending[:ready])
	b.pending = b.pending[:copy(b.pending, b.pending[n:])]
	return n, nil
}

func (b *body) Close() error {
	b.closing.Do(func() {
		_ = b.source.Close()
		if b.err == io.EOF { //nolint:errorlint // A reader returns it bare.
			b.finish(nil)
			return
		}
		b.finish(b.err)
	})
	return nil
}

// failureOf returns why an exchange has failed. Its context is the caller's with a timeout.
func (t *transport) failureOf(caller, exchange context.Context, err error) error {
	if caller.Err() != nil {
		return interrupted(t.service, caller.Err())
	}
	return cmp.Or(exchange.Err(), err)
}
