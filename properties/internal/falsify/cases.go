package falsify

import (
	"math"
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/ir"
)

// mostPoints is the most points of a proof by trying them all: every f16, or every pair of i8.
const mostPoints = 1 << 16

// everyPoint returns all the points, or nil if there are more than most.
func (m *exactModel) everyPoint(most int) [][]uint64 {
	width := 0
	for _, t := range m.Vars {
		width += t.Bits()
	}
	if width >= strconv.IntSize-1 || 1<<width > most {
		return nil
	}
	values := make([][]uint64, len(m.Vars))
	for i, t := range m.Vars {
		for bits := range uint64(1) << t.Bits() {
			values[i] = append(values[i], bits)
		}
	}
	return grid(values, most)
}

// everyCase returns points that stand for all, or nil if it knows of none that are few enough.
func (m *exactModel) everyCase() [][]uint64 {
	values := make([][]uint64, len(m.Vars))
	bitwise, ordering := m.All(isBitwise), m.All(onlyOrders)
	for i, t := range m.Vars {
		switch {
		case t == ir.I1 || bitwise:
			values[i] = []uint64{0, t.FromInt(-1)}
		case ordering:
			values[i] = m.representatives(t)
		}
	}
	if !bitwise && !ordering {
		return nil
	}
	return grid(values, mostPoints)
}

// isBitwise reports whether e treats every bit of a word alike and apart, so that one stands for all.
func isBitwise(e *ir.Expr) bool {
	switch e.Op {
	case ir.OpConst:
		return !e.Type.IsFloat() && (e.Bits == 0 || e.Bits == e.Type.FromInt(-1))
	case ir.OpParam:
		return !e.Type.IsFloat()
	default:
		return slices.Contains([]ir.Op{ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpNot}, e.Op)
	}
}

// onlyOrders reports whether e looks at numbers only to compare them, and makes no new ones.
func onlyOrders(e *ir.Expr) bool {
	return e.Type == ir.I1 || slices.Contains([]ir.Op{
		ir.OpConst, ir.OpParam, ir.OpSelect, ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum, ir.OpMaxU, ir.OpMinU,
	}, e.Op)
}

// representatives returns values of a type among which the variables can stand
// in every order to each other, to the constants and to the special values:
// those, and after each as many neighbours as there are variables.
func (m *exactModel) representatives(t ir.DType) []uint64 {
	sign := uint64(1) << (t.Bits() - 1)
	var values []uint64
	// Between two marks, consecutive bits are consecutive values, up or down.
	for _, mark := range append([]uint64{0, sign}, constantsOf(m.Equation, t)...) {
		for step := range uint64(len(m.Vars) + 1) {
			values = append(values, t.FromInt(int64(mark+step)))
		}
	}
	if t.IsFloat() {
		values = append(values, t.FromFloat(math.Inf(1)), t.FromFloat(math.Inf(-1)), t.FromFloat(math.NaN()))
	}
	return distinct(values)
}
