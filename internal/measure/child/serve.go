package child

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/realize"
)

// A Session is what a child keeps for as long as its tasks have the same program.
type Session struct {
	Program driver.Request

	comparer *measure.Comparer // or nil
	baseline realize.Plan
}

// Serve runs the tasks of a [Process]. It ends this process if the parent
// dies, even in the middle of a task, as nobody then waits for the answer.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	signal.Ignore(os.Interrupt, syscall.SIGTERM) // a terminal or a service manager sends them to the parent too, which decides
	var s Session
	var watching sync.Once
	for messages, replies := gob.NewDecoder(in), gob.NewEncoder(out); ; {
		var m message
		if err := messages.Decode(&m); err != nil {
			return fmt.Errorf("this command is for lawloom's own use: %w", err)
		}
		watching.Do(func() { go dieWith(m.Parent) })
		if m.Program != nil {
			if s.comparer != nil {
				s.comparer.Close()
			}
			s = Session{Program: *m.Program}
		}
		result, err := m.Task.Run(ctx, &s)
		reply := []any{"", result}
		if err != nil {
			reply = []any{diag.Render(err)}
		}
		for _, part := range reply {
			if err := replies.Encode(part); err != nil {
				return err
			}
		}
	}
}

// dieWith polls. A goroutine that waited for the input to close would hold a thread's place while plans are timed.
func dieWith(parent int) {
	for os.Getppid() == parent {
		time.Sleep(time.Second)
	}
	os.Exit(1)
}
