// Package natsserver runs the program nats-server for a test, on loopback.
//
// The test is skipped if that is not on the PATH, but fails if the environment variable CI is set.
package natsserver

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lawloom/lawloom/internal/testkit/upstream"
)

var attributes *syscall.SysProcAttr

// A Server is stopped at the end of its test. Changes to its fields count from the next start.
type Server struct {
	Config string // in the server's own language
	Store  string // the folder for JetStream, or "" to have none

	t       testing.TB
	address string
	process *exec.Cmd
}

// New starts a server with JetStream, on a free port.
func New(t testing.TB, config string) *Server {
	t.Helper()
	s := &Server{Config: config, Store: t.TempDir(), t: t, address: "127.0.0.1:-1"}
	s.Start()
	return s
}

// Address returns the host and the port, which stay the same over restarts.
func (s *Server) Address() string { return s.address }

// Start returns when the server takes clients.
func (s *Server) Start() {
	s.t.Helper()
	host, port, _ := net.SplitHostPort(s.address)
	config := filepath.Join(s.t.TempDir(), "server.conf")
	s.process = exec.Command(upstream.Installed(s.t, "nats-server"), "--config", config, "--addr", host, "--port", port)
	if s.Store != "" {
		s.process.Args = append(s.process.Args, "--jetstream", "--store_dir", s.Store)
	}
	s.process.SysProcAttr = attributes
	log, err := s.process.StderrPipe()
	if err = cmp.Or(err, os.WriteFile(config, []byte(s.Config), 0o600), s.process.Start()); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(s.Stop)
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(log, &said)); lines.Scan(); {
		if _, address, found := strings.Cut(lines.Text(), "Listening for client connections on "); found {
			s.address = address
		} else if strings.Contains(lines.Text(), "Server is ready") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
	}
	s.t.Fatalf("nats-server did not start:\n%s", &said)
}

// Stop ends the server as a service manager would. Stopping again does nothing.
func (s *Server) Stop() {
	if s.process.Process.Signal(os.Interrupt) != nil {
		_ = s.process.Process.Kill() // it has ended already, or the system has no such signal
	}
	_ = s.process.Wait()
}
