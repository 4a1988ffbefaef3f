package child

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// Machine implements [measure.Runner].
func (*Process) Machine() ir.Target { return ir.Host() }

// Width implements [measure.Runner].
func (*Process) Width() int { return 1 }

// Run implements [measure.Runner].
func (p *Process) Run(ctx context.Context, jobs []measure.Job) ([]costpolicy.Measurement, error) {
	measurements := make([]costpolicy.Measurement, len(jobs))
	for i, job := range jobs {
		var err error
		if measurements[i], err = p.Measure(ctx, job, p.timeout); err != nil {
			return nil, err
		}
	}
	return measurements, nil
}

// Measure runs one job, with so long for each of its rounds. That takes two tasks,
// so that a plan is not blamed for what its program or baseline did.
func (p *Process) Measure(ctx context.Context, job measure.Job, timeout time.Duration) (none costpolicy.Measurement, err error) {
	limited, cancel := Limit(ctx, time.Duration(min(float64(timeout)*float64(max(job.Rounds, 1)), math.MaxInt64/2)))
	defer cancel()
	isOld := p.child != nil
	_, err = Call[bool](limited, p, job.Program, setBaseline{job.Baseline})
	switch failure, failed := errors.AsType[Failure](err); {
	case failed && isOld && limited.Err() == nil: // it may have died while idle, or of what an earlier plan did
		return p.Measure(ctx, job, timeout)
	case failed:
		return none, diag.Rendered(diag.Render(fmt.Errorf("cannot run the baseline of %s: %w", job.Program.Name, failure)))
	case err != nil:
		return none, err
	}
	m, err := Call[costpolicy.Measurement](limited, p, job.Program, comparePlan{job.Plan, job.Rounds})
	if failure, failed := errors.AsType[Failure](err); failed {
		return costpolicy.Measurement{Failure: string(failure)}, nil
	}
	return m, err
}

func init() {
	gob.Register(setBaseline{})
	gob.Register(comparePlan{})
}

// setBaseline loads the program, and compiles and runs a plan, unless those have been done.
type setBaseline struct{ Plan string }

// Run implements [Task].
func (t setBaseline) Run(ctx context.Context, s *Session) (_ any, err error) {
	if s.comparer == nil {
		if s.comparer, err = newComparer(ctx, s.Program); err != nil {
			return nil, err
		}
	}
	if s.baseline, err = realize.ParsePlan("<baseline>", []byte(t.Plan)); err != nil {
		return nil, err
	}
	_, err = s.comparer.Measure(ctx, s.baseline, nil, 0)
	return true, err
}

func newComparer(ctx context.Context, r driver.Request) (*measure.Comparer, error) {
	options, err := r.Options()
	if err != nil {
		return nil, err
	}
	program, err := measure.Load(ctx, r, false)
	if err != nil {
		return nil, err
	}
	prepared, err := program.Prepare(r, options)
	if err != nil {
		return nil, err
	}
	return measure.NewComparer(prepared, program.Inputs), nil
}

// comparePlan measures a plan beside the baseline that was set.
type comparePlan struct {
	Plan   string
	Rounds int
}

// Run implements [Task].
func (t comparePlan) Run(ctx context.Context, s *Session) (any, error) {
	plan, err := realize.ParsePlan("<plan>", []byte(t.Plan))
	if err != nil {
		return costpolicy.Measurement{Failure: err.Error()}, nil
	}
	measurements, err := s.comparer.Measure(ctx, s.baseline, []realize.Plan{plan}, t.Rounds)
	if err != nil {
		return nil, err
	}
	return measurements[0], nil
}
