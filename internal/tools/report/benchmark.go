package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/realize"
)

// The titles of notes.
const (
	notCompiled = "The program was not compiled, so there is no plan and no timing"
	noPlan      = "There is no plan under these flags"
	notTimed    = "Nothing was timed"
	disturbed   = "The times are not to be trusted"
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
	Varies    string  // "drift" or "memory", or "" for the flags as they were given
	Flags     string  // that give it, beside [Page.Common]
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

// A slow program is timed for longer than was asked: for about so many calls a row, if they take no longer than that.
const enoughCalls, longestRow = 9, time.Second

// A benchmark compiles a program and times it.
type benchmark struct {
	*Page
	Options
	request   driver.Request
	compiling driver.Options
	verdicts  *classify.Report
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
		return measure.LoadFrom(ctx, request, module, false)
	}
	function, inputs, err := measure.Open(request, module)
	if err != nil {
		return nil, err
	}
	if !function.IsStatic() {
		return measure.LoadFrom(ctx, request, module, false)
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
		driver.NotePlan(b.verdicts, schedule, b.compiling)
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
	roofs, failure := measure.RoofsOf(target)
	if failure != nil {
		b.note(notTimed, failure)
		return
	}
	b.timings = map[[sha256.Size]byte]measure.Timing{}

	b.announce("timing the plan")
	given := &budget{Flags: budgetFlags(b.request).String()}
	if err != nil {
		given.Failure = messageOf(err)
	} else if err := b.profile(ctx, given, schedule, roofs); err != nil {
		b.note(notTimed, err)
		return
	}
	b.Machine, b.Budgets = &machine{target.CPU, target.ISA, target.Threads, roofs.Roofline, b.loaded.Random}, []*budget{given}
	b.sweep(ctx)
}

// profile times the plan that the page shows, kernel by kernel.
func (b *benchmark) profile(ctx context.Context, row *budget, schedule *realize.Schedule, roofs *measure.Roofs) error {
	return b.fill(row, schedule, b.compiling, func(code *driver.Executable) (measure.Timing, error) {
		profile, err := measure.ProfileOf(ctx, code, b.loaded.Inputs, b.Time)
		if err != nil {
			return measure.Timing{}, err
		}
		if doubt := profile.Doubt(); doubt != "" {
			b.Notes = append(b.Notes, Note{disturbed, doubt})
		}
		b.Plan.addTimes(profile, roofs, schedule.Traffic())
		return profile.Timing, nil
	})
}

// sweep varies one budget at a time, and lets the cost model choose each plan.
func (b *benchmark) sweep(ctx context.Context) {
	request := b.request
	request.Plan, request.Memory = "", ""
	for _, drift := range drifts {
		varied := request
		varied.Drift = drift
		b.try(ctx, "drift", varied)
	}
	row := b.try(ctx, "memory", request)
	for i := 0; i < halvings && row.Failure == "" && row.Workspace > 1; i++ {
		size := 1 << (bits.Len(uint(row.Workspace*3/4)) - 1) // a round one, well below what the last plan took
		request.Memory = strings.NewReplacer(".0", "", " ", "").Replace(humanize.IBytes(uint64(size)))
		row = b.try(ctx, "memory", request)
	}
}

// try returns the row of the plan that a request gives, which it adds unless there is one with those flags.
func (b *benchmark) try(ctx context.Context, varies string, request driver.Request) *budget {
	row := &budget{Varies: varies, Flags: budgetFlags(request).String()}
	b.announce("timing " + cmp.Or(row.Flags, "the default budgets"))
	if i := slices.IndexFunc(b.Budgets, func(old *budget) bool { return old.Flags == row.Flags }); i >= 0 {
		return b.Budgets[i]
	}
	b.Budgets = append(b.Budgets, row)
	if err := b.time(ctx, row, request); err != nil {
		row.Failure = messageOf(err)
	}
	return row
}

func (b *benchmark) time(ctx context.Context, row *budget, request driver.Request) error {
	budgets, err := driver.Request{Drift: request.Drift, Memory: request.Memory}.Options()
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	options := b.compiling
	options.Plan, options.Drift, options.Memory = nil, budgets.Drift, budgets.Memory
	schedule, _, err := driver.Schedule(b.loaded.Graph, options)
	if err != nil {
		return err
	}
	enough := min(time.Duration(enoughCalls*b.Budgets[0].Seconds*float64(time.Second)), longestRow)
	return b.fill(row, schedule, options, func(code *driver.Executable) (measure.Timing, error) {
		return measure.Time(ctx, code, b.loaded.Inputs, max(b.Time, enough))
	})
}

// fill completes a row. The same code is timed only once, so that noise does not pass for a difference.
func (b *benchmark) fill(row *budget, schedule *realize.Schedule, options driver.Options, clock func(*driver.Executable) (measure.Timing, error)) error {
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
			return err
		}
		defer code.Close()
		if timing, err = clock(code); err != nil {
			return err
		}
		b.timings[key] = timing
	}
	row.Seconds, row.Calls, row.Repeats = timing.Median.Seconds(), timing.Calls, known
	return nil
}
