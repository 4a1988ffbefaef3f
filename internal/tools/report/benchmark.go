package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"math"
	"math/bits"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// The titles of notes.
const (
	notCompiled = "The program was not compiled, so there is no plan and no timing"
	noPlan      = "There is no plan under these flags"
	notTimed    = "Nothing was timed"
)

// A machine is where, and on what data, the page's times were measured.
type machine struct {
	CPU     string
	ISA     ir.ISA
	Threads int
	Peak    lower.Roofline
	Random  string
}

// A budget is one row of the sweep.
type budget struct {
	Varies    string // "drift" or "memory", or "" for the flags as they were given
	Label     string
	Failure   string  `json:",omitempty"` // why it has no time
	Seconds   float64 `json:",omitempty"` // measured
	Calls     int     `json:",omitempty"`
	Repeats   bool    `json:",omitempty"` // whether an earlier row has the same code, and was timed for both
	Workspace int
	Drift     float64 // the largest bound
}

// drifts are the contracts that are swept, the tightest first. The last is loose enough for bf16.
var drifts = []string{"exact", "reorder", "", "0.01"}

// halvings is how many memory budgets are tried, each half of the one before.
const halvings = 4

// A benchmark compiles a program and times it.
type benchmark struct {
	*Page
	Options
	compiling driver.Options
	loaded    *measure.Program
	steps     int                                  // those announced so far
	timings   map[[sha256.Size]byte]measure.Timing // by the loops that were timed
}

func (b *benchmark) announce(step string) {
	total := 2 // classifying and planning
	if b.Time > 0 {
		total += 3 + len(drifts) + halvings // the peak, the flags as given, and no limit on memory
	}
	if b.Progress != nil {
		b.Progress(step, b.steps, total)
	}
	b.steps++
}

// load is [measure.Load], but invents no inputs that nothing will read: a model's can be gigabytes.
func load(ctx context.Context, request driver.Request, module ir.Module, runs bool) (*measure.Program, error) {
	if runs || len(request.Inputs) > 0 || request.RandomWeights {
		return measure.Load(ctx, request, false)
	}
	function, inputs, err := measure.Open(request, module)
	if err != nil {
		return nil, err
	}
	if !function.IsStatic() {
		return measure.Load(ctx, request, false)
	}
	g, err := function.Graph(inputs)
	if err != nil {
		return nil, err
	}
	_, err = measure.InventWeights(ctx, request, g)
	return &measure.Program{Graph: g}, err
}

func (b *benchmark) run(ctx context.Context) {
	g, target := b.loaded.Graph, b.compiling.Target
	if b.loaded.Note != "" {
		b.Notes = append(b.Notes, Note{"The plan is for sizes that the file leaves open", b.loaded.Note})
	}
	schedule, text, err := driver.Schedule(g, b.compiling)
	if err != nil {
		b.note(noPlan, err)
	} else {
		b.addPlan(g, schedule, text, target)
		asWritten := b.compiling
		asWritten.Plan, asWritten.Memory = &realize.Plan{}, math.MaxInt
		if unfused, _, err := driver.Schedule(g, asWritten); err == nil {
			b.Plan.Unfused = unfused.Workspace()
		}
	}
	if b.Time == 0 {
		return
	}
	if !target.Runs() {
		b.note(notTimed, errors.New("this machine cannot run code for "+string(target.ISA)))
		return
	}
	b.announce("measuring the peak")
	peak, failure := lower.Peak(target)
	if failure != nil {
		b.note(notTimed, failure)
		return
	}
	b.Machine, b.timings = &machine{target.CPU, target.ISA, target.Threads, peak, b.loaded.Random}, map[[sha256.Size]byte]measure.Timing{}

	b.announce("timing the plan")
	given := &budget{Label: "as given"}
	if err != nil {
		given.Failure = messageOf(err)
	} else if err := b.timeGiven(ctx, given, schedule); err != nil {
		b.note(notTimed, err)
		b.Machine = nil
		return
	}
	b.Budgets = append(b.Budgets, given)
	b.sweep(ctx)
}

func (b *benchmark) timeGiven(ctx context.Context, row *budget, schedule *realize.Schedule) error {
	timing, err := b.time(ctx, row, schedule, b.compiling)
	b.Plan.Seconds = row.Seconds
	for i, k := range timing.Kernels {
		b.Plan.Moments[i].Seconds = k.Time.Seconds()
	}
	return err
}

// sweep varies one budget at a time, and lets the cost model choose each plan.
func (b *benchmark) sweep(ctx context.Context) {
	options := b.compiling
	options.Plan, options.Memory = nil, math.MaxInt
	for _, drift := range drifts {
		varied := options
		varied.Drift, _ = properties.ParseContract(drift) // they are all well formed
		b.try(ctx, "drift", cmp.Or(drift, "default"), varied)
	}
	row := b.try(ctx, "memory", "no limit", options)
	for i := 0; i < halvings && row.Failure == "" && row.Workspace > 1; i++ {
		options.Memory = 1 << (bits.Len(uint(row.Workspace*3/4)) - 1) // a round size, well below what the last plan took
		row = b.try(ctx, "memory", humanize.IBytes(uint64(options.Memory)), options)
	}
}

// try adds a row for the plan that some options give.
func (b *benchmark) try(ctx context.Context, varies, label string, options driver.Options) *budget {
	b.announce(varies + " " + label)
	row := &budget{Varies: varies, Label: label}
	b.Budgets = append(b.Budgets, row)
	schedule, _, err := driver.Schedule(b.loaded.Graph, options)
	if err == nil {
		_, err = b.time(ctx, row, schedule, options)
	}
	if err != nil {
		row.Failure = messageOf(err)
	}
	return row
}

// time fills in a row. The same code is timed only once, so that noise does not pass for a difference.
func (b *benchmark) time(ctx context.Context, row *budget, schedule *realize.Schedule, options driver.Options) (measure.Timing, error) {
	row.Workspace = schedule.Workspace()
	for _, d := range schedule.Drifts() {
		row.Drift = max(row.Drift, d.Bound)
	}
	key := sha256.Sum256([]byte(schedule.Loops().String()))
	timing, known := b.timings[key]
	if !known {
		options.Plan = new(schedule.Plan())
		code, err := driver.Compile(b.loaded.Graph, options)
		if err != nil {
			return timing, err
		}
		defer code.Close()
		if timing, err = measure.Time(ctx, code, b.loaded.Inputs, b.Time); err != nil {
			return timing, err
		}
		b.timings[key] = timing
	}
	row.Seconds, row.Calls, row.Repeats = timing.Median.Seconds(), timing.Calls, known
	return timing, nil
}
