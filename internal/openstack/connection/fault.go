package connection

import (
	"encoding/json"
	"net/http"
	"strings"
)

// fault is the error in a service's reply.
type fault struct {
	Type    string `json:"type"`
	Title   string `json:"title"`
	Message string `json:"message"`
}

// namedFaults are the keys under which Neutron, Nova and Cinder put a fault.
var namedFaults = []string{
	"NeutronError", "badRequest", "unauthorized", "forbidden", "itemNotFound", "badMethod", "conflictingRequest",
	"overLimit", "badMediaType", "notImplemented", "serviceUnavailable", "computeFault",
}

// readFault finds a fault only in the forms that OpenStack's services use. A tenant can name any server as
// an endpoint, and must not be able to read its replies in a condition.
func readFault(status int, body []byte) fault {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return fault{}
	}
	for _, key := range namedFaults {
		var found fault
		// Neutron's is sometimes a bare string.
		if json.Unmarshal(fields[key], &found) == nil || key == "NeutronError" && json.Unmarshal(fields[key], &found.Message) == nil {
			return found
		}
	}
	// Keystone and its middleware put a fault under "error", and Glance at the top. Both give the status as its title.
	for _, candidate := range []json.RawMessage{fields["error"], body} {
		var found fault
		if json.Unmarshal(candidate, &found) == nil && found.Title != "" && found.Title == http.StatusText(status) {
			return found
		}
	}
	var octavia struct{ FaultCode, FaultString string }
	if json.Unmarshal(body, &octavia) == nil && (octavia.FaultCode == "Client" || octavia.FaultCode == "Server") {
		return fault{Message: octavia.FaultString}
	}
	return fault{}
}

// loginFaults are how Keystone begins the refusals that say more than their status does.
var loginFaults = []string{
	"The password is expired and needs to be changed", "The account is locked", "The account is disabled",
	"Could not find Application Credential", "Could not find trust", "Could not find Identity Provider", "Could not find federated protocol",
	"Could not find token", "Failed to validate token", "Attempted to authenticate with an unsupported method", "Invalid input for field",
}

// knownLoginFault returns one of our own constants, or nothing. Until a login succeeds, the server is not known to be a Keystone.
func knownLoginFault(message string) string {
	for _, known := range loginFaults {
		if strings.HasPrefix(message, known) {
			return known
		}
	}
	return ""
}
