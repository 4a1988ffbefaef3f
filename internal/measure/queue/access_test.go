package queue

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// wantIn measures a large program with some access.
func (s *site) wantIn(access Server) {
	s.Helper()
	access.beat = beat
	s.access = access
	s.work(zen, s.echo)
	s.expect(s.runner(), numbered(large(), 1, 3))()
}

func (s *site) wantOut(access Server, want string) {
	s.Helper()
	q, err := Connect(s.Context(), access, s)
	if wantError(s, err, want); err == nil {
		q.Close()
	} else if strings.Contains(err.Error(), "sesame") {
		s.Errorf("the error tells the secret: %v", err)
	}
}

func saved(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	check(write(path, data))
	return path
}

// certify returns a certificate for loopback and its files. With no issuer, it is an authority's.
func certify(t *testing.T, issuer *tls.Certificate) (pair tls.Certificate, certPath, keyPath string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey))
	certPath = saved(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	keyPath = saved(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}))
	return must(tls.LoadX509KeyPair(certPath, keyPath)), certPath, keyPath
}

func TestTLS(t *testing.T) {
	authority, ca, _ := certify(t, nil)
	stranger, strangeCA, _ := certify(t, nil)
	_, serverCert, serverKey := certify(t, &authority)
	_, cert, key := certify(t, &authority)
	_, strangeCert, strangeKey := certify(t, &stranger)
	s := newSite(t, beat, fmt.Sprintf("tls {cert_file: %q, key_file: %q, ca_file: %q, verify: true, timeout: %v}", serverCert, serverKey, ca, forever.Seconds()))
	url := strings.Replace(s.access.URL, "nats:", "tls:", 1)
	s.wantOut(Server{URL: url, Cert: cert, Key: key}, "failed to verify certificate")
	s.wantOut(Server{URL: url, CA: strangeCA, Cert: cert, Key: key}, "unknown authority")
	s.wantOut(Server{URL: url, CA: ca}, "cannot connect")
	s.wantOut(Server{URL: url, CA: ca, Cert: strangeCert, Key: strangeKey}, "cannot connect")
	s.wantOut(Server{URL: url, CA: ca, Cert: cert}, "must be given together")
	s.wantIn(Server{URL: url, CA: ca, Cert: cert, Key: key})
}

func TestTLSIsNotGivenUp(t *testing.T) {
	s := newSite(t, beat)
	_, ca, _ := certify(t, nil)
	s.wantOut(Server{URL: s.access.URL, CA: ca}, "secure connection not available")
	s.wantOut(Server{URL: strings.Replace(s.access.URL, "nats:", "tls:", 1)}, "secure connection not available")
}

func TestPasswordsAreNotShown(t *testing.T) {
	s := newSite(t, beat, `authorization {user: ali, password: "open/sesame"}`)
	host := s.server.Address()
	s.wantOut(Server{URL: "nats://ali:sesame@" + host}, "cannot connect to nats://"+host+": ")
	s.wantOut(Server{URL: "nats://sesame@" + host}, "Authorization Violation")
	s.wantIn(Server{URL: "nats://ali:open%2Fsesame@" + host})

	// A worker that is no longer let in ends, and says why.
	q, ended := s.connect(), make(chan error)
	go func() {
		_, err := q.Work(t.Context(), Worker{"last", zen, s.echo})
		ended <- err
	}()
	s.until("a worker's start", func() bool { return s.noted("last measures") })
	s.server.Stop()
	s.server.Config = `authorization {user: ali, password: changed}`
	s.server.Start()
	wantError(t, <-ended, "the connection to nats://"+host+" has ended")
	if !s.noted("lost the connection to nats://"+host) || s.noted("sesame") {
		t.Error("the notes lack the host, or have the password")
	}
}

func TestURLs(t *testing.T) {
	if hosts := must(hostsOf("nats://u:sesame@a:1, tls://sesame@b,wss://[::1]/path?sesame")); hosts != "nats://a:1,tls://b,wss://[::1]" {
		t.Errorf("got %s", hosts)
	}
	for _, url := range []string{
		"", " ", ",", "nats://", "nats://:4222", "a:4222", "http://a", "u:sesame@a",
		"nats://u:sesame%@a", "nats://u:sesame/x@a", "nats://u:1/sesame@a", "nats://sesame#x@a", "nats://sesame,x@a", "nats://u:sesame@a:port",
	} {
		if hosts, err := hostsOf(url); err == nil || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%q gives %q, %v", url, hosts, err)
		}
	}
}

func TestAServerWithoutJetStream(t *testing.T) {
	s := newSite(t, beat)
	s.server.Stop()
	s.server.Store = ""
	s.server.Start()
	_, err := Connect(t.Context(), s.access, io.Discard)
	wantError(t, err, "cannot use JetStream at "+s.access.URL)
}
