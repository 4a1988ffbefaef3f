// Package driver takes a function through every stage of the compiler.
//
// A [Request] is what a user asks for, and gives the [Options]. [Open] picks a function
// of a file, and [Function.Graph] gives its stage graph. From there the list called
// stages is the whole compiler. [Print] stops at any stage and shows it, and [Compile],
// [Build] and [Rewrite] end in code that can be called, an object file or MLIR text.
package driver

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/ram"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/delta"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/realize"
)

// A stage makes one form of the program from those before it. Only its name and show are needed.
type stage struct {
	name   string
	run    func(*build) error
	show   func(*build) (string, error)
	verify func(*build) error // called in every test
}

var stages = []stage{
	{
		name:   "graph", // as a reader gave it
		show:   func(b *build) (string, error) { return b.graph.String(), nil },
		verify: func(b *build) error { return b.graph.Verify() },
	},
	{
		name:   "normal",
		run:    func(b *build) error { b.normal = normal.Form(b.ports()); return nil },
		show:   func(b *build) (string, error) { return b.normal.String(), nil },
		verify: (*build).verifyNormal,
	},
	{
		name:   "plan",
		run:    (*build).choose,
		show:   (*build).showPlan,
		verify: (*build).verifyPlan,
	},
	{
		name:   "schedule",
		run:    (*build).apply,
		show:   func(b *build) (string, error) { return b.schedule.String(), nil },
		verify: (*build).verifySchedule,
	},
	{
		name:   "loops",
		run:    (*build).writeLoops,
		show:   func(b *build) (string, error) { return b.loops.String(), nil },
		verify: func(b *build) error { return b.loops.Verify() },
	},
	{
		name: "asm", // package lower has its own list of passes
		show: func(b *build) (string, error) { return lower.Listing(b.loops, b.Target) },
	},
}

// A build holds what the stages so far have made.
type build struct {
	Options
	done      int  // how many stages
	rewritten bool // whether the laws have been applied to the graph before

	graph, normal *ir.Graph
	stored        *ir.Graph // between those two: see ports
	layouts       []delta.Layout
	budgeted      *realize.Budget // or nil, unless variants share it
	space         *realize.Space
	choice        *costpolicy.Choice // or nil, if the plan was given
	schedule      *realize.Schedule
	loops         *loop.Program
	originals     loop.Originals // if that may have twins
}

// through runs the stages that have not run yet, up to and with the named one.
func (b *build) through(name string) (err error) {
	defer ram.Guard(&err)()
	for last := slices.Index(Stages(), name); b.done <= last; b.done++ {
		s := stages[b.done]
		if s.run != nil {
			if err := s.run(b); err != nil {
				return err
			}
		}
		if s.verify != nil && testing.Testing() {
			if err := s.verify(b); err != nil { // no error, which a test could take for a refusal
				panic(fmt.Sprintf("after the stage %s of @%s: %v", s.name, b.graph.Name, err))
			}
		}
	}
	return nil
}

// Stages returns the names that [Print] takes, in order.
func Stages() []string {
	var names []string
	for _, s := range stages {
		names = append(names, s.name)
	}
	return names
}

// Print returns the text of the named stage.
func Print(g *ir.Graph, options Options, name string) (string, error) {
	last := slices.Index(Stages(), name)
	if last < 0 {
		return "", fmt.Errorf("there is no stage %q", name)
	}
	b := &build{Options: options, graph: g}
	if options.Sizes != nil && last >= slices.Index(Stages(), "plan") {
		if err := b.toLoops(); err != nil {
			return "", err
		}
	}
	if err := b.through(name); err != nil {
		return "", err
	}
	return stages[last].show(b)
}
