// Package lawloom compiles MLIR Linalg programs and ONNX models by the laws that they obey.
//
// [Parse] or [Open] reads a [Module]. [Module.Classify] says which algebraic properties
// and classes its ops have, and [Module.Compile] turns one of its functions into
// a [Program] of x86 code, generated in this process. [Wrap] and [Elements] pass
// Go slices in and out without copying them. [Program.Inputs] and [Program.Outputs]
// say what a model takes and gives, and [Program.CallNamed] goes by those names.
// A [State] holds what passes from one call to the next, such as the cache of a decoder.
//
// The stages are also packages of their own: ir/mlir, classify, realize,
// costpolicy and lower.
package lawloom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// A Module is the functions of an MLIR file, or an ONNX model. It is safe for concurrent use.
type Module struct{ module ir.Module }

// Parse reads MLIR text or an ONNX model. The name is for error messages.
// A model's weights are not copied, so its bytes must not change afterwards.
func Parse(name string, text []byte) (*Module, error) {
	return parse(driver.Request{Name: name, Text: text})
}

// Open is [Parse] for a file. It also maps the external data of an ONNX model,
// which must lie in the model's folder, and must not change while it is in use.
// The model's own file must not be overwritten before its programs are compiled.
func Open(path string) (*Module, error) {
	text, err := driver.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(driver.Request{Name: path, Text: text, Dir: filepath.Dir(path)})
}

func parse(r driver.Request) (*Module, error) {
	module, err := r.Parse()
	if err != nil {
		return nil, err
	}
	return &Module{module}, nil
}

// Classify returns what follows from the laws for each Linalg op, and for each
// group of ops. Nil stands for the prelude; [properties.Load] adds to it.
func (m *Module) Classify(laws *properties.Theory) *classify.Report {
	survey, _ := m.module.Survey("") // which fails only for a name
	return classify.Graphs(orPrelude(laws), survey.Graphs...)
}

func orPrelude(laws *properties.Theory) *properties.Theory {
	if laws == nil {
		return properties.Prelude()
	}
	return laws
}

// Options say what to compile, and how. The zero value is a good start.
type Options struct {
	// Entry names the function. The default is main, or the only public function.
	Entry string
	// Weights makes constants of the arguments at these positions. Calls leave
	// them out. They must not change until the program is closed.
	Weights map[int]*Array
	// NamedWeights is more of them, under the names of [Port]s, as [ReadArrays] returns them.
	NamedWeights map[string]*Array
	// State says, for the name of an argument, which result replaces it after each call. Calls leave
	// both out. A * stands for the same text in both, as in {"past_key_values.*": "present.*"}.
	State map[string]string
	// Laws is what the compiler may assume. The default is the prelude.
	Laws *properties.Theory

	// Drift is "exact", "reorder", or the error that a rewrite may add, such as
	// "1e-5". The default is that of the laws' policies, or else 1e-3 in f32.
	Drift string
	// Memory is the most bytes of workspace that a call may use. The default is
	// that of the laws' policies, or else no limit.
	Memory int

	// Threads is how many threads a call may use. The default is GOMAXPROCS.
	Threads int
	// ISA is the instruction set. The default is the widest that this machine runs.
	ISA ir.ISA
	// Policy chooses the plan. The default is [costpolicy.Learned].
	Policy *costpolicy.Policy
	// Plan replaces the plan that the policy would choose. One that states typical sizes
	// does so near those, in the code for all sizes. Any other is compiled for each shape.
	Plan realize.Plan

	// Specialize compiles for each shape of the inputs, on its first call, and not once
	// for all. It can be faster where a few shapes are all there are.
	Specialize bool
	// MaxShapes is for how many shapes a program keeps code of their own. The
	// code that was used longest ago makes room. The default is 32.
	MaxShapes int
}

// defaultMaxShapes holds a few batch sizes for each of a few lengths. Every shape has its own packed weights.
const defaultMaxShapes = 32

func (o Options) resolve() (driver.Options, error) {
	drift, driftErr := properties.ParseContract(o.Drift)
	target, targetErr := driver.Target(o.ISA, o.Threads)
	resolved := driver.Options{Theory: orPrelude(o.Laws), Target: target, Drift: drift, Memory: o.Memory, Policy: o.Policy}
	if o.Plan != nil {
		resolved.Plan = new(slices.Clone(o.Plan))
	}
	if o.Memory < 0 {
		return resolved, fmt.Errorf("a memory budget of %d bytes is negative", o.Memory)
	}
	if o.MaxShapes < 0 {
		return resolved, fmt.Errorf("a limit of %d shapes is negative", o.MaxShapes)
	}
	return resolved, errors.Join(driftErr, targetErr)
}

// open finds the function that the options name, with their weights.
func (m *Module) open(options Options) (*driver.Function, error) {
	source, err := m.module.Function(options.Entry)
	if err != nil {
		return nil, err
	}
	weights := map[int]*Array{}
	maps.Copy(weights, options.Weights)
	if err := place(weights, options.NamedWeights, source.Signature()); err != nil {
		return nil, err
	}
	return driver.Open(m.module, options.Entry, weights)
}

// Compile compiles a function, once for all its dynamic sizes. Where those decide what is
// computed, as when a loop is unrolled, it is compiled on each first call with new shapes instead.
func (m *Module) Compile(options Options) (*Program, error) {
	resolved, err := options.resolve()
	if err != nil {
		return nil, err
	}
	function, err := m.open(options)
	if err != nil {
		return nil, err
	}
	if err := keep(function, options.State); err != nil {
		return nil, err
	}
	resolved.InPlace, resolved.Bare, resolved.MayRefuse = options.Plan == nil, true, true
	p := &Program{function: function, cache: newCache(function, resolved, cmp.Or(options.MaxShapes, defaultMaxShapes))}
	switch {
	case options.Plan.IsDynamic() && options.Specialize:
		return nil, errors.New("the plan is for dynamic sizes, so it cannot be specialized")
	case options.Plan.IsDynamic():
		if p.graph, err = p.cache.generalize(); err != nil {
			return nil, err
		}
		p.cache.options.Plan = nil // for the calls that the code does not take
	case function.IsStatic():
		c, err := p.cache.acquire(context.Background(), make([]*Array, len(function.Inputs)))
		if err != nil {
			return nil, err
		}
		p.graph = c.code.Graph
		p.cache.release(c)
	case !options.Specialize && options.Plan == nil:
		p.graph, _ = p.cache.generalize() // if that is refused, each shape is compiled by itself, and tells what is wrong
	}
	p.own = p.NewState()
	return p, nil
}
