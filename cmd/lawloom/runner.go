package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/measure/child"
	"github.com/lawloom/lawloom/internal/measure/queue"
)

// runnerFlags are those of the commands that measure many plans.
type runnerFlags struct {
	Timeout time.Duration `default:"1m" placeholder:"DURATION" group:"Measuring" help:"When to give up on a plan, for each round of timing (default: ${default})."`

	NATS *string       `name:"nats" placeholder:"URL" group:"Workers" help:"Measure on the workers of this NATS server (default: on this machine, with no network)."`
	CPU  string        `name:"cpu" placeholder:"MODEL" group:"Workers" help:"Use only the workers with this CPU, such as AMD-25-17."`
	Wait time.Duration `default:"1m" placeholder:"DURATION" group:"Workers" help:"How long to do without a worker or the server before giving up (default: ${default})."`
	accessFlags
}

// accessFlags say how to get into a NATS server.
type accessFlags struct {
	NATSCreds string `name:"nats-creds" placeholder:"FILE" group:"Workers" help:"A NATS credentials file."`
	NATSCA    string `name:"nats-ca" placeholder:"FILE" group:"Workers" help:"Require TLS, and trust these authorities in place of the system's."`
	NATSCert  string `name:"nats-cert" placeholder:"FILE" group:"Workers" help:"A TLS client certificate."`
	NATSKey   string `name:"nats-key" placeholder:"FILE" group:"Workers" help:"The key of that certificate."`
}

func (f *accessFlags) connect(ctx context.Context, c *console, url string) (*queue.Queue, error) {
	return queue.Connect(ctx, queue.Server{URL: url, Credentials: f.NATSCreds, CA: f.NATSCA, Cert: f.NATSCert, Key: f.NATSKey}, c.err)
}

// runners returns a runner for each kind of machine that measures, this machine's first, and what ends them.
func (f *runnerFlags) runners(ctx context.Context, c *console) ([]measure.Runner, func(), error) {
	switch {
	case f.Timeout <= 0:
		return nil, nil, errors.New("--timeout must be positive")
	case f.NATS != nil:
		return f.workers(ctx, c)
	case f.CPU != "" || f.accessFlags != accessFlags{}:
		return nil, nil, errors.New("--cpu, --nats-creds, --nats-ca, --nats-cert and --nats-key need --nats")
	}
	process, err := newProcess(f.Timeout)
	if err != nil {
		return nil, nil, err
	}
	return []measure.Runner{process}, process.Close, nil
}

func (f *runnerFlags) workers(ctx context.Context, c *console) ([]measure.Runner, func(), error) {
	if f.Wait < 0 {
		return nil, nil, errors.New("--wait cannot be negative")
	}
	q, err := f.connect(ctx, c, *f.NATS)
	if err != nil {
		return nil, nil, err
	}
	runners, err := q.Runners(ctx, queue.Demand{Model: f.CPU, Wait: f.Wait, Timeout: f.Timeout})
	if err != nil {
		q.Close()
		return nil, nil, err
	}
	return runners, q.Close, nil
}

// childCommand is what a [child.Process] starts.
type childCommand struct{}

func (*childCommand) Run(ctx context.Context, c *console) error { return child.Serve(ctx, c.in, c.out) }

func childArgs() ([]string, error) {
	self, err := os.Executable()
	return []string{self, "child"}, err
}

// newProcess returns a runner on this machine.
func newProcess(timeout time.Duration) (*child.Process, error) {
	command, err := childArgs()
	return child.NewProcess(command, timeout), err
}
