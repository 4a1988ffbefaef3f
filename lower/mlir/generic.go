package mlir

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// An operand is an array of a linalg.generic, and its indexing map.
type operand struct {
	array
	index []ir.Affine
}

// generic writes a linalg.generic. The body takes an element of each operand, and returns one for each output.
func (t *tensors) generic(loops int, reductions ir.LoopSet, ins, outs []operand, body func(elements []string) []string) []array {
	dims, iterators := list(each(ir.Vars(loops), ir.Affine.String)), slices.Repeat([]string{`"parallel"`}, loops)
	for l := range reductions.All {
		iterators[l] = `"reduction"`
	}
	all := slices.Concat(ins, outs)
	maps := each(all, func(o operand) string {
		return fmt.Sprintf("affine_map<(%s) -> (%s)>", dims, strings.ReplaceAll(list(each(o.index, ir.Affine.String)), "*", " * "))
	})
	group := func(keyword string, operands []operand) string {
		if len(operands) == 0 {
			return ""
		}
		return fmt.Sprintf(" %s(%s : %s)", keyword, list(each(operands, operand.String)), list(each(operands, operand.typ)))
	}
	names, definition := t.results(len(outs))
	elements, _ := t.results(len(all))
	args := slices.Clone(elements)
	for i, o := range all {
		args[i] += ": " + o.elem
	}
	t.line("%slinalg.generic {indexing_maps = [%s], iterator_types = [%s]%s}%s%s {",
		definition, list(maps), list(iterators), t.attributes, group("ins", ins), group("outs", outs))
	t.line("^bb0(%s):", list(args))
	t.inside(func() {
		t.line("linalg.yield %s : %s", list(body(elements)), list(each(outs, func(o operand) string { return o.elem })))
	})
	t.line("} -> (%s)", list(each(outs, operand.typ)))
	results := each(outs, func(o operand) array { return o.array })
	for i := range results {
		results[i].name = names[i]
	}
	return results
}

// stage writes a stage, or only the current block of one of its loops.
func (t *tensors) stage(s *ir.Stage, axis int) {
	t.stages++
	at := &point{stage: t.stages, elements: map[ir.Key]string{}}
	extents := each(s.Loops, func(l ir.Loop) ir.Affine { return l.Hi })
	if axis >= 0 {
		extents[axis] = t.length
	}
	outs := each(s.Outputs, func(out ir.Output) operand { return operand{t.initial(out, axis), out.Index} })
	if len(outs) == 0 || !s.IsRegular() {
		t.inOrder(s, outs, at)
		return
	}
	ins, reads := t.operands(s, extents, axis)
	var sized ir.LoopSet
	for _, o := range slices.Concat(ins, outs) {
		for _, a := range o.index {
			if l, plain := a.AsVar(); plain {
				sized |= 1 << l
			}
		}
	}
	for l := range (s.AllLoops() &^ sized).All { // an operand has to say how long each loop is
		ins = append(ins, operand{t.empty("f32", extents[l:l+1]), []ir.Affine{ir.Var(l)}})
	}
	results := t.generic(len(extents), s.Reductions(), ins, outs, func(elements []string) []string {
		for i, read := range reads {
			at.elements[read.Key()] = elements[i]
		}
		t.indices(s, at, axis)
		at.acc = elements[len(ins):]
		return t.values(s, at)
	})
	for i, out := range s.Outputs {
		t.current[out.Tensor] = results[i]
	}
}

// indices writes the loops' positions that a body needs besides its operands.
func (t *tensors) indices(s *ir.Stage, at *point, axis int) {
	var needed ir.LoopSet
	note := func(e *ir.Expr) {
		if at.elements[e.Key()] == "" {
			needed |= ir.LoopsOf(e.Index...)
		}
	}
	ir.Walk(note, each(s.Outputs, func(out ir.Output) *ir.Expr { return out.Value })...)
	ir.Walk(note, each(s.Checks, func(c ir.Check) *ir.Expr { return c.Cond })...)
	for l := range needed.All {
		if t.vars[l] = t.op("linalg.index %d : index", l); l == axis {
			t.vars[l] = t.plus(t.vars[blockStart], t.vars[l])
		}
	}
}

// initial returns what an output holds before its stage.
func (t *tensors) initial(out ir.Output, axis int) array {
	x := out.Tensor
	along := slices.IndexFunc(out.Index, func(a ir.Affine) bool { return axis >= 0 && a.Equal(ir.Var(axis)) })
	if out.Init != nil {
		t.stage(ir.NewMap(x, out.Init), along)
		return t.current[x]
	}
	shape := slices.Clone(x.Shape)
	if along >= 0 {
		shape[along] = t.length
	}
	a := t.empty(x.Type.String(), shape)
	a.blocked = along + 1
	return a
}

// operands returns the reads that can be operands: those that are always made, at sums of loops.
func (t *tensors) operands(s *ir.Stage, extents []ir.Affine, axis int) (ins []operand, reads []*ir.Expr) {
	seen := map[ir.Key]bool{}
	var visit func(*ir.Expr)
	visit = func(e *ir.Expr) {
		if seen[e.Key()] || e.Op == ir.OpGuard {
			return
		}
		seen[e.Key()] = true
		for _, arg := range e.Args {
			visit(arg)
		}
		if (e.Op == ir.OpRead || e.Op == ir.OpPrevious) && !slices.ContainsFunc(e.Index, func(a ir.Affine) bool { return !isSumOfLoops(a, axis) }) {
			ins, reads = append(ins, operand{t.window(t.source(e), e.Index, extents, axis), e.Index}), append(reads, e)
		}
	}
	for _, out := range s.Outputs {
		visit(out.Value)
	}
	return ins, reads
}

func isSumOfLoops(a ir.Affine, axis int) bool {
	_, plain := a.AsVar()
	return plain || a.Const >= 0 && !slices.ContainsFunc(a.Terms, func(t ir.Term) bool { return t.Kind != ir.TermVar || t.Coef < 0 || t.ID == axis })
}

// window returns the part of an array that is as long as the loops that plainly index it.
func (t *tensors) window(a array, index, extents []ir.Affine, axis int) array {
	part, offsets := a, make([]ir.Affine, len(index))
	part.shape = slices.Clone(a.shape)
	for d := range index {
		if l, plain := index[d].AsVar(); plain {
			if part.shape[d] = extents[l]; l == axis && a.blocked != d+1 {
				offsets[d] = ir.Var(blockStart)
			}
		}
	}
	if !ir.SameIndex(part.shape, a.shape) {
		part.name = t.pure("tensor.extract_slice %s[%s] [%s] [%s] : %s to %s",
			a, list(each(offsets, t.mixed)), list(each(part.shape, t.mixed)), list(slices.Repeat([]string{"1"}, len(index))), a.typ(), part.typ())
	}
	return part
}

// inOrder writes a stage that is no map or fold as loops.
func (t *tensors) inOrder(s *ir.Stage, outs []operand, at *point) {
	outputs := each(s.Outputs, func(out ir.Output) *ir.Tensor { return out.Tensor })
	if t.rename(outputs, each(outs, operand.String)); s.IsNest() {
		t.siblings(s.Statements, 0, outputs)
		return
	}
	var visit func(l int) []string
	visit = func(l int) []string {
		if l < len(s.Loops) {
			return t.loop(t.index(s.Loops[l].Lo), t.index(s.Loops[l].Hi), t.number(1), t.names(outputs), t.types(outputs), func(i string, states []string) []string {
				t.vars[l] = i
				t.rename(outputs, states)
				return visit(l + 1)
			})
		}
		at.acc = each(s.Outputs, func(out ir.Output) string { return t.eval(ir.Read(out.Tensor, out.Index...), at).name })
		next := t.values(s, at)
		for i, out := range s.Outputs {
			a := t.current[out.Tensor]
			next[i] = t.op("tensor.insert %s into %s[%s] : %s", next[i], a, list(each(out.Index, t.index)), a.typ())
		}
		return next
	}
	t.rename(outputs, visit(0))
}
