package factor

// In another order a partial product may underflow, and then be scaled up by the
// remaining operands to where the source's term is an ordinary number. The guard rules
// that out from each operand's extreme magnitudes along the reductions. Either is enough:
//
//   - The least magnitudes other than zero, those below 1 multiplied together, make a
//     normal number. Then no partial product underflows.
//   - The greatest magnitudes, those above 1 multiplied together, are so small that an
//     underflow costs a normal term no more than the roundings which shorter sums save.

import (
	"fmt"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/ir"
)

// guard adds the stages that test the operands, and returns the
// fold's initial value where they pass, and NaN where they do not.
func (p *factoring) guard(start *ir.Expr) *ir.Expr {
	t := p.operands[0].Type
	one := ir.Number(t, 1)
	least, greatest := one, one
	for i, e := range p.operands {
		lo, hi := p.extremes(i, ir.Apply(ir.OpAbs, e))
		least, greatest = ir.Apply(ir.OpMul, least, lo), ir.Apply(ir.OpMul, greatest, hi)
	}
	normal := ir.Apply(ir.OpLe, ir.Number(t, 2*form.SmallestNormal(t)), least)
	harmless := ir.Apply(ir.OpLe, greatest, ir.Number(t, p.saved()/float64(2*len(p.operands))))
	verdict := form.Verdict(start.Type, ir.Apply(ir.OpOr, normal, harmless))
	if start.Op == ir.OpConst {
		return p.stored(ir.Apply(ir.OpAdd, start, verdict))
	}
	return ir.Apply(ir.OpAdd, start, p.stored(verdict))
}

// stored adds the last stage of the guard, and returns its read.
func (p *factoring) stored(value *ir.Expr) *ir.Expr {
	out := p.output("guard", value.Loops(), value, nil)
	p.guards = append(p.guards, p.stageOf(value.Loops(), out))
	return ir.Read(out.Tensor, out.Index...)
}

// saved returns how many fewer roundings a term meets than in the source, at least.
func (p *factoring) saved() float64 {
	for id := range p.Stage.Reductions().All {
		if !p.Stage.Loops[id].Hi.IsFixed() {
			return 0
		}
	}
	return p.points(p.Stage.Reductions()) - p.depth
}

// extremes returns the least and the greatest of 1 and an operand's magnitudes other than zero.
func (p *factoring) extremes(number int, magnitude *ir.Expr) (least, greatest *ir.Expr) {
	t, bits := magnitude.Type, form.Bits(magnitude)
	unit, one := ir.Const(bits.Type, 1), ir.Const(bits.Type, t.FromFloat(1))
	// Less one, the bits of zero are the greatest.
	by, terms, starts := []ir.Op{ir.OpMinU, ir.OpMaxU}, []*ir.Expr{ir.Apply(ir.OpSub, bits, unit), bits}, []*ir.Expr{ir.Const(bits.Type, one.Bits-1), one}
	var outs []ir.Output
	found := make([]*ir.Expr, len(by))
	for i, name := range []string{"least", "greatest"} {
		if found[i] = ir.Apply(by[i], starts[i], terms[i]); magnitude.Loops()&p.Stage.Reductions() != 0 {
			out := p.output(fmt.Sprint(name, number), magnitude.Loops()&^p.Stage.Reductions(), ir.Apply(by[i], ir.Acc(bits.Type, i), terms[i]), starts[i])
			outs, found[i] = append(outs, out), ir.Read(out.Tensor, out.Index...)
		}
	}
	if outs != nil {
		p.guards = append(p.guards, p.stageOf(magnitude.Loops(), outs...))
	}
	return ir.Cast(ir.OpBitcast, t, ir.Apply(ir.OpAdd, found[0], unit)), ir.Cast(ir.OpBitcast, t, found[1])
}
