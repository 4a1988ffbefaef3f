package main

import (
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"

	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/measure/queue"
	"github.com/lawloom/lawloom/ir"
)

type workerCommand struct {
	NATS string `name:"nats" required:"" placeholder:"URL" group:"Workers" help:"The NATS server, which must have JetStream."`
	accessFlags
}

func (*workerCommand) Help() string {
	return "It measures one job at a time on all the machine's threads, so run one on each machine. " +
		"SIGINT or SIGTERM stops it after the job in hand, and a second one at once.\n\n" +
		"Example:\n\n\tlawloom worker --nats tls://queue.example:4222 --nats-creds worker.creds"
}

func (w *workerCommand) Run(ctx context.Context, c *console) error {
	if !ir.Host().Runs() {
		return measure.ErrNotNative
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	process, err := newProcess(0) // each job has its own limit
	if err != nil {
		return err
	}
	defer process.Close()
	q, err := w.connect(ctx, c, w.NATS)
	if err != nil {
		return err
	}
	defer q.Close()
	ctx, stop := interruptible(ctx)
	defer stop()
	count, err := q.Work(ctx, queue.Worker{Name: fmt.Sprintf("%s/%d", host, os.Getpid()), Machine: ir.Host(), Measure: process.Measure})
	if err == nil {
		_, err = fmt.Fprintln(c.out, "measured", english.Plural(count, "job", ""))
	}
	return err
}
