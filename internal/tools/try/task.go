package try

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/measure/child"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
)

// A task is the [child.Task] of an evaluator.
type task struct {
	Goal      goal
	Steps     string
	Default   bool // whether the default plan takes their place
	Stage     string
	Anonymous bool
	Timing    time.Duration
}

func init() { gob.Register(task{}) }

type goal int

const (
	show      goal = iota // print a stage
	run                   // time a plan
	verify                // compare a plan with the interpreter
	asWritten             // time the empty plan, keeping every bit
	nudged                // the same, on inputs that differ in their last bits
)

type reply struct {
	Refusal *Answer

	Text, Plan string
	Notes      []string
	Seconds    float64
	Results    []*ir.Array
	Tolerance  float64
	Passed     []bool
}

// Run implements [child.Task]. Its result is a *reply.
func (q task) Run(ctx context.Context, s *child.Session) (any, error) {
	request := s.Program
	if q.Goal == asWritten || q.Goal == nudged {
		request.Drift, request.Memory = "exact", fmt.Sprint(math.MaxInt/2) // whatever the policies say
	}
	options, err := request.Options()
	if err != nil {
		return nil, err
	}
	program, err := measure.Load(ctx, request, false)
	if err != nil {
		return nil, err
	}
	var names aliases
	if q.Anonymous {
		if names = anonymize(program.Graph); options.Plan != nil {
			names.hide(*options.Plan)
		}
	}
	if !q.Default {
		plan, err := realize.ParseSteps(stepsName, q.Steps)
		if err != nil {
			return refusalOf(Invalid, err), nil
		}
		options.Plan = &plan
	}

	// What stops the empty plan is a fault of the program, and no verdict on the steps.
	refuse := func(refusal error) (any, error) {
		options.Plan, options.Memory = &realize.Plan{}, math.MaxInt
		if _, err := driver.Print(program.Graph, options, "schedule"); err != nil {
			return nil, err
		}
		return refusalOf(verdictOf(refusal), refusal), nil
	}
	if q.Goal == show {
		text, err := driver.Print(program.Graph, options, q.Stage)
		if err != nil {
			return refuse(err)
		}
		return &reply{Text: text}, nil
	}
	code, err := driver.Compile(program.Graph, options)
	if err != nil {
		// A plan that has a schedule was legal, and it is the back end that gave up.
		if _, refusal := driver.Print(program.Graph, options, "schedule"); refusal == nil {
			return refusalOf(Failed, err), nil
		}
		return refuse(err)
	}
	defer code.Close()
	if !code.IsNative() {
		return nil, measure.ErrNotNative
	}
	r := &reply{Text: code.Schedule.String(), Plan: names.restore(code.Schedule.Plan().String()), Tolerance: measure.Tolerance(code), Notes: notes(code, program)}
	if err := q.execute(ctx, code, program, r); err != nil {
		return refusalOf(Failed, err), nil
	}
	return r, nil
}

func verdictOf(err error) Verdict {
	switch {
	case errors.Is(err, directive.ErrInvalid):
		return Invalid
	case errors.Is(err, directive.ErrNoSolution):
		return NoSolution
	case errors.Is(err, directive.ErrOverBudget):
		return OverBudget
	}
	return Illegal
}

func notes(code *driver.Executable, program *measure.Program) []string {
	target := code.Target
	list := []string{fmt.Sprintf("on %s, %s, %s", target.CPU, target.ISA, english.Plural(target.Threads, "thread", ""))}
	for _, note := range []string{program.Random, program.Note} {
		if note != "" {
			list = append(list, note)
		}
	}
	return list
}

// execute calls the code. A call that outlasts the timing is not repeated.
func (q task) execute(ctx context.Context, code *driver.Executable, program *measure.Program, r *reply) error {
	switch q.Goal {
	case verify:
		verdicts, err := measure.Verify(ctx, code, program.Inputs, r.Tolerance)
		for _, v := range verdicts {
			r.Passed = append(r.Passed, v.Passed)
		}
		return err
	case nudged:
		nudge(program.Inputs)
		q.Timing = 0
	default:
	}
	r.Results = code.NewResults()
	start := time.Now()
	if err := code.Call(ctx, program.Inputs, r.Results); err != nil {
		return err
	}
	took := time.Since(start)
	if took < q.Timing {
		timing, err := measure.Time(ctx, code, program.Inputs, q.Timing)
		if err != nil {
			return err
		}
		took = timing.Median
	}
	r.Seconds = max(took, time.Nanosecond).Seconds()
	return nil
}

// refusalOf words an error without any file's name or text, and places it if it is at a step.
func refusalOf(verdict Verdict, err error) *reply {
	a := &Answer{Verdict: verdict, Reason: err.Error()}
	if d, ok := errors.AsType[*diag.Diagnostic](err); ok {
		a.Reason = d.Message
		if d.Span.File != nil && d.Span.File.Name == stepsName {
			a.Line, a.Column = d.Span.Line(), d.Span.Column()
		}
	}
	a.Reason = Printable(a.Reason)
	return &reply{Refusal: a}
}
