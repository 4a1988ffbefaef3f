package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/lawloom/lawloom/internal/progress"
)

// patience is how long work may take before a meter shows.
var patience = 700 * time.Millisecond

// A meter shows on a terminal what is taking a while. It must be stopped before anything is printed.
type meter struct {
	doing atomic.Pointer[string]
	stop  func() // erases it, and may be called again
}

func (c *console) meter(doing string) *meter {
	m := &meter{stop: func() {}}
	m.now(doing)
	if !isTerminal(c.err) {
		return m
	}
	ctx, cancel := context.WithCancel(context.Background())
	var drawing sync.WaitGroup
	drawing.Go(func() { m.draw(ctx, c.err) })
	m.stop = func() { cancel(); drawing.Wait() }
	return m
}

// reading returns a meter for work that starts with a file. It never shows while that may be being typed.
func (c *console) reading(path string) *meter {
	if path == "-" && isTerminal(c.in) {
		return &meter{stop: func() {}}
	}
	return c.meter("reading")
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// draw ignores errors, since the work goes on whether or not it can be shown.
func (m *meter) draw(ctx context.Context, terminal io.Writer) {
	select {
	case <-ctx.Done():
		return
	case <-time.After(patience):
	}
	bar := progressbar.NewOptions(-1, progressbar.OptionSetWriter(terminal), progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
	for {
		bar.Describe(*m.doing.Load())
		select {
		case <-ctx.Done():
			_ = bar.Finish()
			return
		case <-time.After(time.Second / 8):
		}
	}
}

func (m *meter) now(doing string) { m.doing.Store(&doing) }

// counter returns a function that shows how many parts are done.
func (m *meter) counter(doing, parts string) func(done, total int) {
	return func(done, total int) { m.now(fmt.Sprintf("%s: %d of %d %s", doing, done, total, parts)) }
}

// stages returns a context under which the interpreter's stages are counted.
func (m *meter) stages(ctx context.Context, doing string) context.Context {
	return progress.With(ctx, m.counter(doing, "stages"))
}
