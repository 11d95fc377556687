package connection

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode"

	"github.com/gophercloud/gophercloud/v2"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
	"github.com/portcullis-capi/portcullis/internal/outcome"
	"github.com/portcullis-capi/portcullis/pkg/clouds"
)

const (
	maxQuotedRunes = 300
	// maxFaultBytes is how much of a message is searched for its cause.
	maxFaultBytes = 16 << 10
)

// Octavia and Nova relay Neutron's errors with their own status and without the error's type, so these
// patterns also match the message.
var (
	overQuota = regexp.MustCompile(`(?i)OverQuota|quota (exceeded|has been met)|exceeds.* quota\b|LimitExceeded|maximum number of .*exceeded`)
	exhausted = regexp.MustCompile(`(?i)IpAddressGenerationFailure|IpAddressExhausted|no more (IP addresses|fixed IPs)|unable to find any IP address|enough available IPs|no fixed IP addresses available`)
	busy      = regexp.MustCompile(`(?i)immutable|PENDING_`)

	markup     = regexp.MustCompile(`(?is)<(!doctype|html)\b.*|</?(br|p|h\d|b|pre|div|body|head|title)\b[^>]*>`)
	requestIDs = regexp.MustCompile(`(?i)(Neutron server returns request_ids: *\[[^\]]*\]|\(?(Request-ID: *)?\breq-[0-9a-f]{8}[0-9a-f-]*\)?)`)
	// Python prints objects with their address in memory.
	addresses = regexp.MustCompile(` at 0x[0-9a-f]+`)
)

type diagnosis struct {
	class  outcome.Class
	reason string
	fix    string
}

// refusal diagnoses a refused login.
type refusal func(status int, isJSON bool) diagnosis

func (t *transport) translateReply(reply gophercloud.ErrUnexpectedResponseCode) error {
	isJSON := json.Valid(reply.Body) || reply.Method == http.MethodHead
	fault := readFault(reply.Actual, reply.Body)
	fault.Type, fault.Message = outcome.Shorten(fault.Type, maxQuotedRunes), outcome.Shorten(fault.Message, maxFaultBytes)
	if t.service == keystone {
		fault.Message = knownLoginFault(fault.Message)
	}
	found := t.diagnose(reply.Actual, isJSON, fault.Type+" "+fault.Message)

	message := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", t.service.name, reply.Actual, http.StatusText(reply.Actual)))
	if said := sanitize(fault.Message); said != "" {
		message += ": " + said
	}
	if found.fix != "" {
		message += "; " + found.fix
	}

	// Callers read a 404 as "the resource is gone", so the status code is hidden where that would be
	// wrong: in a proxy's 404, and in any reply to a login that their request triggered.
	reply.Body, reply.ResponseHeader = nil, nil // An error can be kept for long.
	var cause error = reply
	if t.service == keystone || reply.Actual == http.StatusNotFound && !isJSON {
		cause = nil
	}
	return newError(found.class, found.reason, cause, "%s", message)
}

func (t *transport) diagnose(status int, isJSON bool, words string) diagnosis {
	unavailable := diagnosis{outcome.Failed, infrav1.CloudUnavailableReason, "if this lasts, ask the cloud's operator"}
	switch {
	case t.refusal != nil && (status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound && isJSON):
		return t.refusal(status, isJSON)
	case status == http.StatusUnauthorized && t.connection.cloud.Auth.Method != clouds.ApplicationCredential:
		return diagnosis{outcome.Blocked, infrav1.AuthenticationFailedReason, "it refuses a new token, so ask the cloud's operator"}
	case status == http.StatusUnauthorized:
		return diagnosis{outcome.Blocked, infrav1.AuthenticationFailedReason, "it refuses a new token, so check the application credential's access rules, or ask the cloud's operator"}
	case status >= 300 && status < 400:
		return diagnosis{outcome.Blocked, infrav1.InvalidEndpointReason, "this redirect is not followed, so " + t.endpointFix()}
	case exhausted.MatchString(words):
		return diagnosis{outcome.Blocked, infrav1.AddressesExhaustedReason, "free some addresses, or use another network"}
	case overQuota.MatchString(words):
		return diagnosis{outcome.Blocked, infrav1.QuotaExceededReason, "free some of the project's resources, or have its quota raised"}
	case status == http.StatusForbidden:
		return diagnoseForbidden(t.service, t.roles)
	case status == http.StatusNotImplemented:
		return diagnosis{outcome.Blocked, infrav1.UnsupportedReason, "remove the setting, or use a provider that supports it"}
	case status >= 500:
		return unavailable
	case !isJSON:
		return diagnosis{outcome.Failed, infrav1.CloudUnavailableReason, "the reply is not from its API, so if this lasts, " + t.endpointFix()}
	case status == http.StatusBadRequest && t.service == keystone:
		return diagnosis{outcome.Blocked, infrav1.InvalidRequestReason, t.connection.loginFix()}
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		return diagnosis{outcome.Blocked, infrav1.InvalidRequestReason, "correct the setting that it names"}
	case status == http.StatusNotFound:
		return diagnosis{class: outcome.Failed, reason: infrav1.NotFoundReason}
	case status == http.StatusConflict && t.service == octavia && busy.MatchString(words):
		return diagnosis{class: outcome.Waiting, reason: infrav1.LoadBalancerBusyReason}
	case status == http.StatusConflict:
		return diagnosis{class: outcome.Failed, reason: infrav1.ConflictReason}
	}
	return unavailable
}

// sanitize turns the cloud's message into one short line that is the same on every retry.
func sanitize(text string) string {
	text = markup.ReplaceAllString(text, " ")
	text = requestIDs.ReplaceAllString(text, "")
	text = addresses.ReplaceAllString(text, "")
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return truncate(strings.TrimRight(strings.Join(words, " "), ". "))
}

func truncate(text string) string {
	if runes := []rune(text); len(runes) > maxQuotedRunes {
		return string(runes[:maxQuotedRunes]) + "…"
	}
	return text
}
