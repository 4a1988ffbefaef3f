// Package try answers whether some steps are a legal plan for a program, and how fast it is.
// It is behind `lawloom try`, the agent and the MCP server.
//
// An [Evaluator] holds one program. Each plan is checked, compiled and timed in a
// child process of its own, under a time limit. That sends back its results, and the
// evaluator compares them with those of the program as written.
package try

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure/child"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// A Verdict is the kind of an answer.
type Verdict string

// The verdicts.
const (
	Invalid    Verdict = "invalid"     // not a step, or it names what does not exist
	Illegal    Verdict = "illegal"     // no derived property licenses it
	NoSolution Verdict = "no solution" // for the factor of a skew or shift, or a split's pivot
	OverBudget Verdict = "over budget" // of drift or memory
	Failed     Verdict = "failed"      // by a crash, the time limit or a wrong result
	Measured   Verdict = "measured"
)

// An Answer is what became of some steps. As JSON, it is the output of `lawloom try`.
type Answer struct {
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	// Line and Column place the step that was refused in the text of the steps.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`

	// These are set if the verdict is Measured.
	Seconds            float64  `json:"seconds,omitempty"`
	WrittenSeconds     float64  `json:"written_seconds,omitempty"`
	DefaultSeconds     float64  `json:"default_seconds,omitempty"`
	Speedup            float64  `json:"speedup,omitempty"`
	SpeedupOverDefault float64  `json:"speedup_over_default,omitempty"`
	Check              string   `json:"check,omitempty"`
	Notes              []string `json:"notes,omitempty"`
	Plan               string   `json:"plan,omitempty"` // as a file, always in the program's own names
	Schedule           string   `json:"schedule,omitempty"`
}

// Limits bound the time that a plan takes.
type Limits struct {
	Timing  time.Duration // how long to keep calling
	Timeout time.Duration // for each process
}

// An Evaluator tries plans for one program. It is not safe for concurrent use.
type Evaluator struct {
	command   []string
	program   driver.Request
	limits    Limits
	anonymous bool
	*known
}

// known holds the runs that every plan is compared with, once they have been needed.
type known struct{ written, nudged, chosen *reply }

// New returns one whose processes start by a command that calls [child.Serve].
// If the request names a plan, that takes the place of the default plan.
func New(command []string, program driver.Request, limits Limits) *Evaluator {
	return &Evaluator{command: command, program: program, limits: limits, known: &known{}}
}

// Anonymous returns the same evaluator for the program with its tensors numbered,
// and without any other text of the source.
func (e *Evaluator) Anonymous() *Evaluator {
	hidden := *e
	hidden.anonymous = true
	return &hidden
}

// Show returns a stage of compiling, as --print does, under some steps or, if
// they are nil, the default plan. Steps that are refused give an answer instead.
func (e *Evaluator) Show(ctx context.Context, steps *string, stage string) (string, *Answer, error) {
	q := e.task(show, steps)
	q.Stage = stage
	r, err := e.ask(ctx, q)
	if err != nil {
		return "", nil, err
	}
	return r.Text, r.Refusal, nil
}

func (e *Evaluator) task(g goal, steps *string) task {
	if steps == nil {
		return task{Goal: g, Default: true, Anonymous: e.anonymous}
	}
	return task{Goal: g, Steps: *steps, Anonymous: e.anonymous}
}

// Try applies steps to the program as written. They are separated by lines or
// semicolons. An error is about the program or its files, and never about the steps.
func (e *Evaluator) Try(ctx context.Context, steps string) (*Answer, error) {
	return e.try(ctx, &steps)
}

// Default is [Evaluator.Try] for the default plan.
func (e *Evaluator) Default(ctx context.Context) (*Answer, error) { return e.try(ctx, nil) }

func (e *Evaluator) try(ctx context.Context, steps *string) (*Answer, error) {
	own := e.task(run, steps)
	r, err := e.ask(ctx, own)
	if err != nil {
		return nil, err
	} else if r.Refusal != nil {
		return r.Refusal, nil
	}
	if err := e.recall(ctx, &e.written, asWritten); err != nil {
		return nil, err
	}
	check, passed, err := e.check(ctx, own, r)
	if err != nil || !passed {
		return &Answer{Verdict: Failed, Reason: check}, err
	}
	if e.chosen == nil {
		chosen := r
		if steps != nil {
			if chosen, err = e.ask(ctx, task{Goal: run, Default: true}); err != nil {
				return nil, err
			}
		}
		if refusal := chosen.Refusal; refusal != nil && refusal.Verdict != Failed && e.program.Plan != "" {
			return nil, fmt.Errorf("%s is no plan to compare with: %s", e.program.Plan, refusal.Reason)
		}
		e.chosen = &reply{Refusal: chosen.Refusal, Seconds: chosen.Seconds}
	}
	return e.measured(r, check), nil
}

// ask gives a task to a new process. One that dies or takes too long has failed.
func (e *Evaluator) ask(ctx context.Context, q task) (*reply, error) {
	q.Timing = e.limits.Timing
	ctx, cancel := child.Limit(ctx, e.limits.Timeout)
	defer cancel()
	process := child.NewProcess(e.command, 0)
	defer process.Close()
	r, err := child.Call[*reply](ctx, process, &e.program, q)
	if failure, failed := errors.AsType[child.Failure](err); failed {
		return &reply{Refusal: &Answer{Verdict: Failed, Reason: string(failure)}}, nil
	}
	return r, err
}

// recall runs the program as written, unless it has been.
func (e *Evaluator) recall(ctx context.Context, kept **reply, g goal) error {
	if *kept != nil {
		return nil
	}
	r, err := e.ask(ctx, task{Goal: g})
	if err != nil {
		return err
	} else if r.Refusal != nil {
		return fmt.Errorf("the program as written gives nothing to compare with: %s", r.Refusal.Reason)
	}
	*kept = r
	return nil
}

func (e *Evaluator) measured(r *reply, check string) *Answer {
	a := &Answer{
		Verdict: Measured, Seconds: r.Seconds, WrittenSeconds: e.written.Seconds, Speedup: e.written.Seconds / r.Seconds,
		Check: check, Notes: r.Notes, Plan: r.Plan, Schedule: r.Text,
	}
	a.Reason = fmt.Sprintf("%s a call, %.2f times the speed of the program as written", humanize.SIWithDigits(a.Seconds, 2, "s"), a.Speedup)
	if refusal := e.chosen.Refusal; refusal != nil {
		a.Notes = append(a.Notes, fmt.Sprintf("the default plan has no time (%s: %s)", refusal.Verdict, refusal.Reason))
	} else {
		a.DefaultSeconds, a.SpeedupOverDefault = e.chosen.Seconds, e.chosen.Seconds/r.Seconds
		a.Reason += fmt.Sprintf(" and %.2f times that of the default plan", a.SpeedupOverDefault)
	}
	if slices.ContainsFunc(e.written.Results, hasNaN) {
		a.Notes = append(a.Notes, "the results hold NaNs or infinities, which can hide a fault: give inputs that suit the program")
	}
	return a
}

func hasNaN(a *ir.Array) bool {
	for i := range a.Len() {
		if !arrays.IsFinite(a.Float(i)) {
			return true
		}
	}
	return false
}

// String returns the verdict and its reason, and then a line for the check and each note.
func (a *Answer) String() string {
	var out strings.Builder
	if out.WriteString(string(a.Verdict)); a.Line > 0 {
		fmt.Fprintf(&out, " at %d:%d", a.Line, a.Column)
	}
	if fmt.Fprintf(&out, ": %s\n", a.Reason); a.Check != "" {
		fmt.Fprintf(&out, "check: %s\n", a.Check)
	}
	for _, note := range a.Notes {
		fmt.Fprintf(&out, "note: %s\n", note)
	}
	return out.String()
}
