// Package tryout answers whether some steps are a legal plan for a program, and how fast it is.
//
// A [Bench] holds one program. Each plan is checked, compiled and timed in a
// process of its own, under a time limit, so that a crash or a hang is an answer
// like any other. That process calls [Serve]. It sends back its results, and the
// bench compares them with those of the program as written.
package tryout

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/internal/measure/work"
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

// A Bench tries plans for one program. It is not safe for concurrent use.
type Bench struct {
	command   []string
	spec      work.Spec
	limits    Limits
	anonymous bool
	*known
}

// known holds the runs that every plan is compared with, once they have been needed.
type known struct{ written, nudged, chosen *reply }

// New returns a bench whose processes start by a command that calls [Serve].
// If the spec names a plan, that takes the place of the default plan.
func New(command []string, spec work.Spec, limits Limits) *Bench {
	return &Bench{command: command, spec: spec, limits: limits, known: &known{}}
}

// Anonymous returns the same bench for the program with its tensors numbered,
// and without any other text of the source.
func (b *Bench) Anonymous() *Bench {
	hidden := *b
	hidden.anonymous = true
	return &hidden
}

// Show returns a stage of compiling, as --print does, under some steps or, if
// they are nil, the default plan. Steps that are refused give an answer instead.
func (b *Bench) Show(ctx context.Context, steps *string, stage string) (string, *Answer, error) {
	q := b.request(show, steps)
	q.Stage = stage
	r, err := b.ask(ctx, q)
	if err != nil {
		return "", nil, err
	}
	return r.Text, r.Refusal, nil
}

func (b *Bench) request(t task, steps *string) request {
	if steps == nil {
		return request{Task: t, Default: true, Anonymous: b.anonymous}
	}
	return request{Task: t, Steps: *steps, Anonymous: b.anonymous}
}

// Try applies steps to the program as written. They are separated by lines or
// semicolons. An error is about the program or its files, and never about the steps.
func (b *Bench) Try(ctx context.Context, steps string) (*Answer, error) { return b.try(ctx, &steps) }

// Default is [Bench.Try] for the default plan.
func (b *Bench) Default(ctx context.Context) (*Answer, error) { return b.try(ctx, nil) }

func (b *Bench) try(ctx context.Context, steps *string) (*Answer, error) {
	own := b.request(run, steps)
	r, err := b.ask(ctx, own)
	if err != nil {
		return nil, err
	} else if r.Refusal != nil {
		return r.Refusal, nil
	}
	if err := b.recall(ctx, &b.written, asWritten); err != nil {
		return nil, err
	}
	check, passed, err := b.check(ctx, own, r)
	if err != nil || !passed {
		return &Answer{Verdict: Failed, Reason: check}, err
	}
	if b.chosen == nil {
		chosen := r
		if steps != nil {
			if chosen, err = b.ask(ctx, request{Task: run, Default: true}); err != nil {
				return nil, err
			}
		}
		if refusal := chosen.Refusal; refusal != nil && refusal.Verdict != Failed && b.spec.Plan != "" {
			return nil, fmt.Errorf("%s is no plan to compare with: %s", b.spec.Plan, refusal.Reason)
		}
		b.chosen = &reply{Refusal: chosen.Refusal, Seconds: chosen.Seconds}
	}
	return b.measured(r, check), nil
}

// recall runs the program as written, unless it has been.
func (b *Bench) recall(ctx context.Context, kept **reply, t task) error {
	if *kept != nil {
		return nil
	}
	r, err := b.ask(ctx, request{Task: t})
	if err != nil {
		return err
	} else if r.Refusal != nil {
		return fmt.Errorf("the program as written gives nothing to compare with: %s", r.Refusal.Reason)
	}
	*kept = r
	return nil
}

func (b *Bench) measured(r *reply, check string) *Answer {
	a := &Answer{
		Verdict: Measured, Seconds: r.Seconds, WrittenSeconds: b.written.Seconds, Speedup: b.written.Seconds / r.Seconds,
		Check: check, Notes: r.Notes, Plan: r.Plan, Schedule: r.Text,
	}
	a.Reason = fmt.Sprintf("%s a call, %.2f times the speed of the program as written", humanize.SIWithDigits(a.Seconds, 2, "s"), a.Speedup)
	if refusal := b.chosen.Refusal; refusal != nil {
		a.Notes = append(a.Notes, fmt.Sprintf("the default plan has no time (%s: %s)", refusal.Verdict, refusal.Reason))
	} else {
		a.DefaultSeconds, a.SpeedupOverDefault = b.chosen.Seconds, b.chosen.Seconds/r.Seconds
		a.Reason += fmt.Sprintf(" and %.2f times that of the default plan", a.SpeedupOverDefault)
	}
	if slices.ContainsFunc(b.written.Results, hasNaN) {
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
