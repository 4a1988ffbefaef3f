// Package opensizes tests graphs with open sizes against those with fixed ones.
package opensizes

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
)

// A Trial is a function, and the graph in which some of its sizes are open.
type Trial struct {
	ir.Function
	Open *ir.Graph // in normal form

	code     *driver.Executable // unless it is nil, it runs in the interpreter's place
	bindings []ir.Binding
}

// New returns a trial, or the error with which the reader refuses the bindings.
func New(t *testing.T, f ir.Function, bindings []ir.Binding) (*Trial, error) {
	t.Helper()
	g, err := f.Graph(bindings)
	if err != nil {
		return nil, err
	}
	if err := g.Verify(); err != nil {
		t.Fatalf("%v\n%s", err, g)
	}
	for id := range g.Symbols() {
		if !slices.ContainsFunc(g.Args, func(p ir.Port) bool { return slices.ContainsFunc(p.Shape, ir.Symbol(id).Equal) }) {
			t.Fatalf("no argument gives s%d\n%s", id, g)
		}
	}
	return &Trial{Function: f, Open: normal.Form(g), bindings: bindings}, nil
}

// Compile makes the open graph run as machine code.
func (trial *Trial) Compile(t *testing.T) {
	t.Helper()
	g, err := trial.Graph(trial.bindings)
	if err == nil {
		trial.code, err = driver.Compile(g, driver.Options{Theory: properties.Prelude(), Target: ir.Host()})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(trial.code.Close)
}

// Sizes returns small values for the symbols, with 0, 1 and 2 often among them.
func (trial *Trial) Sizes(r *rand.Rand) []int {
	sizes := make([]int, trial.Open.Symbols())
	for i := range sizes {
		sizes[i] = []int{0, 1, 1, 2, 2, 3, 4, 5, 6, 8}[r.IntN(10)]
	}
	return sizes
}

// Check compares the two graphs at some values of the symbols, and reports whether the open one gave results.
// Fill sets the elements of an argument. Differ describes how two results differ, or returns "".
func (trial *Trial) Check(t *testing.T, sizes []int, fill func(arg int, a *ir.Array), differ func(got, want *ir.Array) string) bool {
	t.Helper()
	fixed, args := slices.Clone(trial.bindings), make([]*ir.Array, len(trial.bindings))
	for i, port := range trial.Open.Args {
		fixed[i].Shape = make([]int, len(port.Shape))
		for d, size := range port.Shape {
			fixed[i].Shape[d] = size.At(sizes)
		}
	}
	if !trial.Open.ReadSizes(sizes, func(i int) []int { return fixed[i].Shape }) {
		return false
	}
	for i, b := range fixed {
		if args[i] = b.Value; b.Value == nil {
			args[i] = ir.NewArray(trial.Open.Args[i].Tensor.Type, b.Shape...)
			fill(i, args[i])
		}
	}
	got, failure := interp.Run(t.Context(), trial.Open, args)
	if trial.code != nil && failure == nil {
		got = trial.code.NewResults(args...)
		failure = trial.code.Call(t.Context(), args, got)
	}
	g, err := trial.Graph(fixed)
	var want []*ir.Array
	if err == nil {
		want, err = interp.Run(t.Context(), normal.Form(g), args)
	}
	if failure != nil && err == nil && !slices.ContainsFunc(want, func(a *ir.Array) bool { return a.Len() > 0 }) {
		return false // an index is out of range, in a gather that fixed sizes show to be needless
	}
	if (err == nil) != (failure == nil) {
		t.Fatalf("at %v the error is %v, want %v\n%s", sizes, failure, err, trial.Open)
	}
	for i := range want {
		want[i].Unsigned = got[i].Unsigned
		if fault := differ(got[i], want[i]); fault != "" {
			t.Fatalf("at %v, result %d: %s\n%s", sizes, i, fault, trial.Open)
		}
	}
	return err == nil
}

// Declared returns bindings that leave every dynamic size open. An argument that bounds loops is 2.
func Declared(f ir.Function) (bindings []ir.Binding) {
	for _, arg := range f.Signature().Args {
		b := ir.Binding{Shape: arg.Shape}
		if arg.Bounds {
			b.Value = arrays.Generate(arg.Type, arg.Shape, func() float64 { return 2 })
		}
		bindings = append(bindings, b)
	}
	return bindings
}

// Sweep compares the graphs bit for bit at some sizes, and returns in how many calls the open one gave results.
func Sweep(t *testing.T, f ir.Function, r *rand.Rand) (calls int) {
	t.Helper()
	trial, err := New(t, f, Declared(f))
	if err != nil {
		t.Log(err)
		return 0
	}
	fill := func(_ int, a *ir.Array) {
		for i := range a.Len() {
			a.SetFloat(i, float64(r.IntN(3)))
		}
	}
	for range 8 {
		if trial.Check(t, trial.Sizes(r), fill, differ) {
			calls++
		}
	}
	return calls
}

func differ(got, want *ir.Array) string {
	if !slices.Equal(got.Shape, want.Shape) {
		return fmt.Sprintf("its shape is %v, want %v", got.Shape, want.Shape)
	}
	for i := range want.Len() {
		if g, w := arrays.Element(got, i), arrays.Element(want, i); g != w {
			return fmt.Sprintf("element %d is %s, want %s", i, g, w)
		}
	}
	return ""
}
