package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// KeyPair is a certificate and its key, as PEM.
type KeyPair struct{ Certificate, Key []byte }

// Authority is the cluster's certificate authority, for servers and clients alike.
type Authority struct {
	PEM         []byte
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func newAuthority(t T) *Authority {
	key := newKey(t)
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "node-herald-test", NotBefore: time.Now().Add(-time.Hour)}, key)
	Must(t, err)
	return &Authority{PEM: encodeCertificate(certificate.Raw), certificate: certificate, key: key}
}

// Issue returns a certificate for a user, which also serves loopback and the kubernetes Service.
func (a *Authority) Issue(t T, lifetime time.Duration, user string, groups ...string) KeyPair {
	t.Helper()
	key := newKey(t)
	raw, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		NotBefore:   time.Now().Add(-time.Minute),
		NotAfter:    time.Now().Add(lifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv4(198, 51, 100, 1)},
		DNSNames:    []string{"localhost"},
	}, a.certificate, key.Public(), a.key)
	Must(t, err)
	encodedKey, err := keyutil.MarshalPrivateKeyToPEM(key)
	Must(t, err)
	return KeyPair{Certificate: encodeCertificate(raw), Key: encodedKey}
}

// IssueNode returns the certificate that a node's kubelet would hold.
func (a *Authority) IssueNode(t T, lifetime time.Duration, nodeName string) KeyPair {
	t.Helper()
	return a.Issue(t, lifetime, "system:node:"+nodeName, "system:nodes")
}

func newKey(t T) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	return key
}

func encodeCertificate(raw []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: raw})
}
