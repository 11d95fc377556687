package management

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"syscall"

	"k8s.io/client-go/rest"
)

// APIServerPKI is what a further API server needs, in PEM.
type APIServerPKI struct {
	// CA has signed Cert, and signs the clients' certificates.
	CA []byte
	// Cert must be good for 127.0.0.1.
	Cert, Key []byte
}

// auditPolicy logs each request as it ends, and a stream as it opens too, but not the server's own.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: [system:apiserver]}
- {level: Metadata}
`

// APIServer is a further kube-apiserver with no nodes, and with only the
// controllers of namespaces, service accounts and aggregated roles.
type APIServer struct {
	Address netip.AddrPort
	// AuditLog is the path of a file of audit events, one to a line.
	AuditLog string

	server, controllers *process
}

// Stop ends it before the management cluster does.
func (s APIServer) Stop() {
	s.controllers.kill()
	s.server.kill()
}

// Freeze has the server take connections and answer nothing, until thaw.
func (s APIServer) Freeze() (thaw func()) {
	// A signal fails only if the process has ended.
	_ = s.server.cmd.Process.Signal(syscall.SIGSTOP)
	return func() { _ = s.server.cmd.Process.Signal(syscall.SIGCONT) }
}

// StartAPIServer starts an API server to stand for a workload cluster. Its name,
// which must be new, keeps its files, its logs and its part of etcd apart.
func (c *Cluster) StartAPIServer(ctx context.Context, name string, pki APIServerPKI) (APIServer, error) {
	var address netip.AddrPort
	if err := c.reserve(&address); err != nil {
		return APIServer{}, err
	}
	ca, cert, key := c.path("pki", name, "ca.crt"), c.path("pki", name, "tls.crt"), c.path("pki", name, "tls.key")
	policy, tokens, token := c.path("pki", name, "audit-policy.yaml"), c.path("pki", name, "tokens.csv"), rand.Text()
	if err := writeFiles(map[string][]byte{
		ca: pki.CA, cert: pki.Cert, key: pki.Key,
		policy: []byte(auditPolicy), tokens: []byte(token + ",controllers,controllers,system:masters\n"),
	}); err != nil {
		return APIServer{}, err
	}
	config := &rest.Config{Host: "https://" + address.String(), BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: pki.CA}}
	kubeconfig := c.path("pki", name, "controllers.kubeconfig")
	if err := writeKubeconfig(kubeconfig, config, token, "default"); err != nil {
		return APIServer{}, err
	}

	s := APIServer{Address: address, AuditLog: c.logPath(name + "-audit")}
	var err error
	if s.server, err = c.startAPIServer(ctx, name, address, config, nil,
		"--client-ca-file="+ca, "--tls-cert-file="+cert, "--tls-private-key-file="+key, "--token-auth-file="+tokens,
		"--audit-policy-file="+policy, "--audit-log-path="+s.AuditLog,
	); err != nil {
		return APIServer{}, err
	}
	s.controllers, err = c.startControllers(name+"-controllers", kubeconfig, "namespace,serviceaccount,clusterrole-aggregation")
	return s, err
}

// startAPIServer returns once the server tells the client that it is ready.
func (c *Cluster) startAPIServer(ctx context.Context, name string, address netip.AddrPort, client *rest.Config, env []string, args ...string) (*process, error) {
	server, err := c.startServer("kube-apiserver", name, env, append(args,
		"--etcd-servers=http://"+c.etcd.String(),
		"--etcd-prefix=/"+name,
		"--bind-address="+loopback.String(),
		"--advertise-address="+loopback.String(),
		fmt.Sprint("--secure-port=", address.Port()),
		// The reconciler refuses to advertise a loopback address.
		"--endpoint-reconciler-type=none",
		// A webhook that still names its Service is then dialled on loopback too.
		"--service-cluster-ip-range=127.96.0.0/24",
		"--authorization-mode=RBAC",
		"--service-account-issuer="+client.Host,
		"--service-account-key-file="+c.path("pki", "service-account.key"),
		"--service-account-signing-key-file="+c.path("pki", "service-account.key"),
	)...)
	if err != nil {
		return nil, err
	}
	httpClient, err := rest.HTTPClientFor(client)
	if err != nil {
		return nil, err
	}
	return server, server.waitReady(ctx, httpClient, client.Host+"/readyz")
}
