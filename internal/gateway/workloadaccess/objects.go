package workloadaccess

import (
	"encoding/json"
	"errors"
	"io"
	"net/url"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Label is on everything that the manager keeps in a workload cluster.
const Label = "portcullis.infrastructure.cluster.x-k8s.io/gateway"

func ourLabels() map[string]string { return map[string]string{Label: ""} }

type kind struct{ name, group, resource string }

const rbacGroup = "/apis/rbac.authorization.k8s.io/v1"

var (
	namespaces          = kind{"Namespace", "/api/v1", "namespaces"}
	serviceAccounts     = kind{"ServiceAccount", "/api/v1", "serviceaccounts"}
	clusterRoles        = kind{"ClusterRole", rbacGroup, "clusterroles"}
	clusterRoleBindings = kind{"ClusterRoleBinding", rbacGroup, "clusterrolebindings"}
	roleBindings        = kind{"RoleBinding", rbacGroup, "rolebindings"}
)

// objectRef names an object or, without a name, a collection.
type objectRef struct {
	kind            kind
	namespace, name string
	// untrusted is true if the name came from the workload cluster, and so must not appear in messages.
	untrusted bool
}

func (p objectRef) collection() string {
	if p.namespace == "" {
		return p.kind.group + "/" + p.kind.resource
	}
	return p.kind.group + "/namespaces/" + url.PathEscape(p.namespace) + "/" + p.kind.resource
}

func (p objectRef) path() string { return p.collection() + "/" + url.PathEscape(p.name) }

func (p objectRef) metadata() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: p.name, Labels: ourLabels()}
}

func (p objectRef) String() string {
	switch {
	case p.untrusted:
		return "a " + p.kind.name + " that is no longer wanted"
	case p.namespace == "":
		return p.kind.name + " " + p.name
	}
	return p.kind.name + " " + p.namespace + "/" + p.name
}

// object holds the fields that are read of any kind. Each array has one more element than our objects
// need, and the decoder drops the rest, so that a small reply cannot fill much memory.
type object struct {
	Metadata struct {
		Name, Namespace, ResourceVersion string
		UID                              types.UID
		DeletionTimestamp                string
		Labels                           map[string]string
		Finalizers                       [1]string
	}

	RoleRef  rbacv1.RoleRef
	Subjects [2]rbacv1.Subject

	Rules           [maxRules + 1]rbacv1.PolicyRule
	AggregationRule *struct{}
}

func (o *object) labelled() bool {
	_, ok := o.Metadata.Labels[Label]
	return ok
}

func (o *object) terminating() bool { return o.Metadata.DeletionTimestamp != "" }

// largestObject is well above what etcd stores.
const largestObject = 4 << 20

// reply reads a body one object at a time.
type reply struct {
	*json.Decoder
	body *io.LimitedReader
}

func newReply(body io.Reader) *reply {
	limited := &io.LimitedReader{R: body, N: largestObject}
	return &reply{Decoder: json.NewDecoder(limited), body: limited}
}

func (r *reply) next(into any) error {
	r.body.N = largestObject
	return r.Decode(into)
}

var errNoList = errors.New("not a list")

// items reads a list. A list that is truncated or has no items field is an error, and never an empty list.
func (r *reply) items(each func(*object) error) error {
	if err := r.expect('{'); err != nil {
		return err
	}
	for r.More() {
		key, err := r.Token()
		if err != nil {
			return err
		}
		if key == "items" {
			return r.elements(each)
		}
		if err := r.next(&json.RawMessage{}); err != nil {
			return err
		}
	}
	return errNoList
}

func (r *reply) elements(each func(*object) error) error {
	if err := r.expect('['); err != nil {
		return err
	}
	for r.More() {
		item := &object{}
		if err := r.next(item); err != nil {
			return err
		}
		if err := each(item); err != nil {
			return err
		}
	}
	return r.expect(']')
}

func (r *reply) expect(delimiter json.Delim) error {
	if token, err := r.Token(); err != nil || token != delimiter {
		return errNoList
	}
	return nil
}
