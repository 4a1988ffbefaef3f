package trial

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/measure/work"
	"github.com/lawloom/lawloom/realize"
)

// Serve answers the jobs of a [Process]. It ends the process if the parent
// dies, even in the middle of a job, as nobody then waits for the answer.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	return serve(ctx, in, out, new(server))
}

// A measuring is what a child does with a job.
type measuring interface {
	prepare(ctx context.Context, job Job) error
	measure(ctx context.Context, job Job) (costpolicy.Measurement, error)
}

func serve(ctx context.Context, in io.Reader, out io.Writer, s measuring) error {
	signal.Ignore(os.Interrupt, syscall.SIGTERM) // a terminal or a service manager sends them to the parent too, which decides
	// A goroutine that waited for the input to close would hold a thread's place while plans are timed.
	go func(parent int) {
		for range time.Tick(time.Second) {
			if os.Getppid() != parent {
				os.Exit(1)
			}
		}
	}(os.Getppid())
	for jobs, replies := gob.NewDecoder(in), gob.NewEncoder(out); ; {
		var job Job
		var r reply
		if err := jobs.Decode(&job); err != nil {
			return err
		}
		err := s.prepare(ctx, job)
		if err == nil {
			if err := replies.Encode(r); err != nil {
				return err
			}
			r.Measurement, err = s.measure(ctx, job)
		}
		if err != nil {
			r.Error = diag.Rendered(diag.Render(err))
		}
		if err := replies.Encode(r); err != nil {
			return err
		}
	}
}

// A server holds the latest program and baseline.
type server struct {
	rig      *measure.Rig
	baseline realize.Plan
}

func (s *server) prepare(ctx context.Context, job Job) (err error) {
	if job.Program != nil {
		if err := s.load(ctx, job.Program); err != nil {
			return err
		}
	} else if s.rig == nil {
		return errors.New("the job has no program")
	}
	if s.baseline, err = realize.ParsePlan("<baseline>", []byte(job.Baseline)); err != nil {
		return err
	}
	_, err = s.rig.Measure(ctx, s.baseline, nil, 0) // which compiles and runs it, if it is new
	return err
}

func (s *server) measure(ctx context.Context, job Job) (none costpolicy.Measurement, err error) {
	plan, err := realize.ParsePlan("<plan>", []byte(job.Plan))
	if err != nil {
		return costpolicy.Measurement{Failure: err.Error()}, nil
	}
	measurements, err := s.rig.Measure(ctx, s.baseline, []realize.Plan{plan}, job.Rounds)
	if err != nil {
		return none, err
	}
	return measurements[0], nil
}

func (s *server) load(ctx context.Context, spec *work.Spec) error {
	if s.rig != nil {
		s.rig.Close()
		s.rig = nil
	}
	options, err := spec.Options()
	if err != nil {
		return err
	}
	loaded, err := spec.Load(ctx, false)
	if err != nil {
		return err
	}
	program, err := driver.Prepare(loaded.Graph, options)
	if err == nil {
		s.rig = measure.NewRig(program, loaded.Inputs)
	}
	return err
}
