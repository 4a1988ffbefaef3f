package measure

import (
	"context"
	"math"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/properties"
)

// A Verdict compares one result of native code with the interpreter's.
type Verdict struct {
	Got, Want *ir.Array
	arrays.Difference
	Passed bool

	// If the tolerance was missed, these are the errors of native code and of
	// the interpreter against the same program computed in f64.
	NativeError, SourceError float64

	Low, High float64 // the range of the finite elements wanted
	NotFinite int
}

// Verify runs native code and the interpreter on the same inputs. A result
// passes if it is within the tolerance of the interpreter's. A long sum in
// sequence can itself be further than that from the truth, so unless the tolerance
// is 0, a result also passes if it is nearer than the interpreter's to the one in f64.
func Verify(ctx context.Context, code *driver.Executable, inputs []*ir.Array, tolerance float64) ([]Verdict, error) {
	if err := FitsMachine(code.Graph, true); err != nil {
		return nil, err
	}
	got := code.NewResults()
	if err := code.Call(ctx, inputs, got); err != nil {
		return nil, err
	}
	want, err := interp.Run(ctx, code.Graph, inputs)
	if err != nil {
		return nil, err
	}
	var precise []*ir.Array
	verdicts := make([]Verdict, len(want))
	for i := range want {
		v := compare(got[i], want[i], tolerance)
		if !v.Passed && tolerance > 0 && want[i].Type.IsFloat() && arrays.IsFinite(v.Error) {
			if precise == nil {
				if precise, err = interp.Run(ctx, widen(code.Graph), inputs); err != nil {
					return nil, err
				}
			}
			v.NativeError, v.SourceError = distance(got[i], precise[i]), distance(want[i], precise[i])
			v.Passed = v.NativeError < v.SourceError
		}
		verdicts[i] = v
	}
	return verdicts, nil
}

func compare(got, want *ir.Array, tolerance float64) Verdict {
	v := Verdict{Got: got, Want: want, Difference: arrays.Diff(got, want), Low: math.Inf(1), High: math.Inf(-1)}
	v.Passed = v.Within(tolerance)
	for i := range want.Len() {
		if x := want.Float(i); arrays.IsFinite(x) {
			v.Low, v.High = min(v.Low, x), max(v.High, x)
		} else {
			v.NotFinite++
		}
	}
	return v
}

func distance(a, precise *ir.Array) float64 {
	wide := ir.NewArray(precise.Type, a.Shape...)
	for i := range a.Len() {
		wide.SetFloat(i, a.Float(i))
	}
	return arrays.Diff(wide, precise).Error
}

// tolerances gives the error allowed end to end to a program that computes in each type.
var tolerances = map[ir.DType]float64{ir.F64: 1e-12, ir.F32: 2e-4, ir.F16: 4e-3, ir.BF16: 3e-2}

// Tolerance returns the error that a correct executable is expected to stay
// within: that of its narrowest type, or the drift budget if the user gave a larger one.
func Tolerance(code *driver.Executable) float64 {
	drift := code.Budget.Drift
	if !drift.Reorders() {
		return 0
	}
	tolerance := 0.0
	if drift != (properties.Contract{}) {
		tolerance, _ = drift.Budget(ir.F32)
	}
	for _, s := range code.Graph.Stages {
		ir.Walk(func(e *ir.Expr) {
			if e.Op != ir.OpRead && e.Op != ir.OpConst {
				tolerance = max(tolerance, tolerances[e.Type])
			}
		}, s.Exprs()...)
	}
	return tolerance
}
