package arrays_test

import (
	"math"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

func TestCompare(t *testing.T) {
	of := func(t ir.DType, values ...float64) []*ir.Array {
		a := ir.NewArray(t, len(values))
		for i, v := range values {
			a.SetFloat(i, v)
		}
		return []*ir.Array{a}
	}
	nan, inf := math.NaN(), math.Inf(1)
	for name, c := range map[string]struct {
		got, want []*ir.Array
		tolerance float64
		same      bool
	}{
		"near the largest":    {of(ir.F32, 100, 0.5, inf), of(ir.F32, 100, 0, inf), 0.01, true},
		"far":                 {of(ir.F32, 100, 2, inf), of(ir.F32, 100, 0, inf), 0.01, false},
		"NaN in place":        {of(ir.F64, -nan), of(ir.F64, nan), 0, true},
		"NaN for a number":    {of(ir.F32, nan), of(ir.F32, 1), 1, false},
		"a number for NaN":    {of(ir.F32, 1), of(ir.F32, nan), 1, false},
		"sign of infinity":    {of(ir.F32, -inf), of(ir.F32, inf), 1, false},
		"sign of zero":        {of(ir.F32, math.Copysign(0, -1)), of(ir.F32, 0), 0, false},
		"sign of zero, loose": {of(ir.F32, math.Copysign(0, -1)), of(ir.F32, 0), 1e-9, true},
		"integers":            {of(ir.I32, 1000), of(ir.I32, 1001), 1, false},
		"type":                {of(ir.F32, 1), of(ir.F64, 1), 1, false},
		"shape":               {of(ir.F32, 1, 1), of(ir.F32, 1), 1, false},
		"count":               {nil, of(ir.F32, 1), 1, false},
	} {
		if err := arrays.Compare(c.got, c.want, c.tolerance); (err == nil) != c.same {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
