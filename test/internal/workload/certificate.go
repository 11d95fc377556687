package workload

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/netip"

	"k8s.io/client-go/util/keyutil"

	"github.com/portcullis-capi/portcullis/test/internal/management"
)

// issue signs the API server's certificate, as kubeadm would.
func issue(caCert, caKey []byte, endpoint netip.Addr) (management.APIServerPKI, error) {
	pki := management.APIServerPKI{CA: caCert}
	ca, err := tls.X509KeyPair(caCert, caKey)
	if err != nil {
		return pki, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return pki, err
	}
	signed, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "kube-apiserver"},
		IPAddresses: []net.IP{endpoint.AsSlice(), net.IPv4(127, 0, 0, 1)},
		NotBefore:   ca.Leaf.NotBefore,
		NotAfter:    ca.Leaf.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return pki, err
	}
	pki.Cert = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	pki.Key, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pki, err
}
