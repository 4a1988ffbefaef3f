package measure

import (
	"context"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// A Job asks for one plan to be checked and timed beside a baseline.
type Job struct {
	// Program does not change once it is in a job. It is loaded again only when the pointer differs.
	Program        *driver.Request
	Baseline, Plan string
	Rounds         int
}

// A Runner measures jobs on machines that are all alike.
type Runner interface {
	// Machine describes them, with their widest instruction set and all their threads.
	Machine() ir.Target
	// Width returns how many jobs they can measure at once.
	Width() int
	// Run returns a measurement for each job. An error is about the runner, a
	// program or its baseline, and never about a plan. Those about a program
	// or its baseline are of type diag.Rendered. Only one call runs at a time.
	Run(ctx context.Context, jobs []Job) ([]costpolicy.Measurement, error)
}

// Measurer returns what measures one program's plans on a runner.
func Measurer(runner Runner, program driver.Request) costpolicy.Measurer {
	return measurer{runner, &program}
}

type measurer struct {
	runner  Runner
	program *driver.Request
}

func (m measurer) Measure(ctx context.Context, baseline realize.Plan, plans []realize.Plan, rounds int) ([]costpolicy.Measurement, error) {
	jobs, text := make([]Job, len(plans)), baseline.String()
	for i, plan := range plans {
		jobs[i] = Job{m.program, text, plan.String(), rounds}
	}
	return m.runner.Run(ctx, jobs)
}
