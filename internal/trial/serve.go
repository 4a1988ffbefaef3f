package trial

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/pipeline"
	"github.com/lawloom/lawloom/internal/work"
	"github.com/lawloom/lawloom/realize"
)

// Serve answers the jobs of a [Process]. It ends the process when the input
// closes, even in the middle of a job, as nobody then waits for the answer.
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
	jobs := make(chan Job)
	go func() {
		for decoder := gob.NewDecoder(in); ; {
			var job Job
			if decoder.Decode(&job) != nil {
				os.Exit(1)
			}
			jobs <- job
		}
	}()
	for replies := gob.NewEncoder(out); ; {
		var r reply
		job := <-jobs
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
	program, err := pipeline.Prepare(loaded.Graph, options)
	if err == nil {
		s.rig = measure.NewRig(program, loaded.Inputs)
	}
	return err
}
