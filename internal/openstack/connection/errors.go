package connection

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"syscall"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/access/egress"
	"github.com/portcullis-capi/portcullis/internal/openstack/budget"
	"github.com/portcullis-capi/portcullis/internal/outcome"
)

// cloudError has a message fit for a condition, and keeps its cause for
// errors.Is and errors.As without printing it.
type cloudError struct {
	message string
	cause   error
}

func (e *cloudError) Error() string { return e.message }
func (e *cloudError) Unwrap() error { return e.cause }

func newError(class outcome.Class, reason string, cause error, format string, args ...any) error {
	return outcome.Mark(class, reason, &cloudError{message: fmt.Sprintf(format, args...), cause: cause})
}

// translate is the one place where a failed request gets its message, class and reason.
func (t *transport) translate(err error) error {
	svc, host := t.service, t.endpoint.Host
	wrapper, fromTransport := errors.AsType[*url.Error](err)
	if fromTransport {
		err = wrapper.Err
	}
	if _, done := errors.AsType[*cloudError](err); done {
		return err
	}
	if reply, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err); ok {
		return t.translateReply(reply)
	}
	if fromTransport && strings.Contains(err.Error(), "server response headers exceeded") { // net/http has no type for it.
		err = budget.Exceeded("headers of more than %d KiB", budget.HeaderBytes>>10)
	}
	if exceeded, ok := errors.AsType[*budget.ExceededError](err); ok {
		blamed := exceeded.Blame(svc.name + " at " + host)
		return &cloudError{message: blamed.Error(), cause: blamed}
	}
	if refused, ok := errors.AsType[*egress.RefusedError](err); ok {
		return newError(outcome.Blocked, infrav1.AddressNotAllowedReason, err, "the address of %s at %s is refused: %v", svc.name, host, refused)
	}
	if invalid, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return newError(outcome.Blocked, infrav1.UntrustedCertificateReason, err,
			"the certificate of %s at %s %s", svc.name, host, certificateFault(invalid, t.connection.settingNames.roots))
	}
	// An error that is not the transport's comes from decoding the reply.
	if !fromTransport {
		return newError(outcome.Failed, infrav1.CloudUnavailableReason, err,
			"%s at %s did not answer with the JSON of its API; if this lasts, %s", svc.name, host, t.endpointFix())
	}
	return newError(outcome.Failed, infrav1.CloudUnavailableReason, err,
		"%s at %s is unavailable: %s; if this lasts, check the network path from the management cluster", svc.name, host, networkFault(err))
}

// interrupted returns the error for a caller whose own context ended.
func interrupted(svc service, cause error) error {
	return newError(outcome.Failed, infrav1.CloudUnavailableReason, cause, "stopped waiting for %s: %v", svc.name, cause)
}

// certificateFault does not quote crypto/x509, whose messages hold the current time.
func certificateFault(err error, roots string) string {
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "is for another host; use the host name that it was issued for; adding a CA to " + roots + " will not help"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "or its CA has expired or is not yet valid; ask the cloud's operator, and check " + roots
	}
	return "is not trusted; put its CA's certificate in " + roots
}

// networkFault does not quote package net, whose messages hold the local port, nor net/http, whose messages hold what the server sent.
func networkFault(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its name, or the proxy's, does not resolve"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "it does not speak TLS, though its URL says https"
	}
	if netErr, ok := errors.AsType[net.Error](err); errors.Is(err, context.DeadlineExceeded) || ok && netErr.Timeout() {
		return "the request timed out"
	}
	for _, lost := range []error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, lost) {
			return "the connection was lost"
		}
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if refused, ok := errors.AsType[proxyError](err); ok {
		return refused.Error()
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return alert.Err.Error() // One of crypto/tls's fixed texts.
	}
	return "it does not answer in valid HTTP"
}
