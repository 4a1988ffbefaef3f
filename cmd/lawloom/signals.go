package main

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/lawloom/lawloom/internal/atomicfile"
)

// interruptible returns a context that ends at the first interrupt. A second one ends the process.
// Until the function is called, [atomicfile.Write] is safe from both.
func interruptible(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	release := catchSignals(cancel)
	return ctx, func() { cancel(); release() }
}

// catchSignals has a signal end the process only when no temporary file exists, until
// it is released. If there is a function for the first interrupt, that only calls it.
func catchSignals(first func()) (release func()) {
	signals := make(chan os.Signal, 2)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) || first != nil && s != syscall.SIGHUP { // nohup ignores a hangup, and that stays so
			signal.Notify(signals, s)
		}
	}
	var catching sync.WaitGroup
	catching.Go(func() {
		for s := range signals {
			if first == nil || s == syscall.SIGHUP {
				atomicfile.Finish()
				dieOf(s)
			}
			first()
			first = nil
		}
	})
	return sync.OnceFunc(func() {
		signal.Stop(signals)
		close(signals)
		catching.Wait()
	})
}

// dieOf ends the process by a signal where it can, so that a shell stops its script too.
func dieOf(s os.Signal) {
	signal.Reset(s)
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(s) == nil {
		time.Sleep(time.Second) // another thread may be the one that takes it
	}
	os.Exit(1)
}
