package translate

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A global that a function may change is state. What it holds when a call begins
// is a tensor of which the translator knows nothing, as of an argument. The stage
// that gives that tensor the initial value joins the graph only at the end.

// globals holds the globals that a function has named.
type globals struct {
	values  map[*syntax.Op]value
	changed map[*syntax.Op]bool // those that are state, named or not
	state   []kept
}

// A kept is a global that is state, and that stage.
type kept struct {
	global *syntax.Op
	start  *ir.Stage
}

func (k kept) before() *ir.Tensor { return k.start.Outputs[0].Tensor }

// strictly returns the graph that a strict translator makes of an entry function. A size of -1 in the shapes is open.
func strictly(ops []*syntax.Op, function *syntax.Op, shapes [][]int, read func(*translator) *ir.Graph) (*ir.Graph, error) {
	open := slices.Clone(shapes)
	for i, arg := range function.Regions[0][0].Args {
		if _, scalar := arg.Type.DType(); scalar && i < len(open) {
			open[i] = nil // in place of which may stand its value
		}
	}
	return build.ReadOpen(open, nil, func(o *build.Opening) (*ir.Graph, error) {
		return withState(ops, function, func(tr *translator) *ir.Graph {
			tr.opened = tr.graph.Open(o)
			return read(tr)
		})
	})
}

func withState(ops []*syntax.Op, function *syntax.Op, read func(*translator) *ir.Graph) (g *ir.Graph, _ error) {
	attempt := func(p *program, changed map[*syntax.Op]bool) *diag.Diagnostic {
		tr := newTranslator(p, Name(function), false)
		tr.globals.changed = changed
		return build.Catch(func() { g = read(tr) })
	}
	p := newProgram(ops)
	changed := p.changedBy(function)
	failure := attempt(p, changed)
	if failure == nil {
		return g, nil
	} else if len(changed) == 0 {
		return nil, failure
	}
	// A first call may do with the initial values what no other could, such as bound a loop.
	if failure := attempt(newProgram(ops), nil); failure != nil {
		return nil, failure
	}
	failure.Message += ", if the mutable globals are to keep their values"
	g.StateErr = failure
	return g, nil
}

// initialState returns what a global that is state holds when the call begins.
func initialState(tr *translator, global *syntax.Op) value {
	t, name := as[*syntax.Type](tr.op, "type", global.Attrs.Get("type")), symbolName(global)
	fixed := func() []ir.Affine {
		return tr.typeShape(t, func() ir.Affine { panic(tr.op.Errorf("@%s has a dynamic size and no initial value", Name(global))) })
	}
	var first value
	var shape []ir.Affine
	switch initial := initialValue(global); {
	case initial == nil && t.IsMemRef():
		tr.fail(noInitialValue, Name(global))
	case isUnstated(initial) && t.IsMemRef():
		first, shape, name = ir.Const(tr.op.dtype(t), 0), fixed(), tr.resultName(0)
	case initial == nil:
		first, shape = ir.Const(tr.op.dtype(t), 0), fixed()
	case isUnstated(initial):
		first, shape = tr.graph.Elided(name+".initial", tr.op.dtype(t), fixed()), fixed()
	default:
		first = literalOf(tr, name+".initial", t, initial)
		shape = shapeOf(first)
	}
	before := tr.graph.NewTensor(name, readAll(first).Type, shape)
	tr.globals.state = append(tr.globals.state, kept{global, ir.NewMap(before, readAll(first), ir.Source{Op: global.Name, Span: global.Span, Part: true})})
	switch {
	case t.IsMemRef():
		return newBuffer(before)
	case t.IsTensor():
		return before
	}
	return ir.Read(before)
}

// checkKept fails unless a value can take the place of a global that is state.
func checkKept(tr *translator, global *syntax.Op, next value) {
	if tr.globals.values[global] == nil {
		tr.globals.values[global] = initialState(tr, global)
	}
	t, shape := describe(tr.globals.values[global])
	if nextType, nextShape := describe(next); nextType != t || !ir.SameIndex(tr.sizes.ResolveAll(nextShape), tr.sizes.ResolveAll(shape)) {
		tr.fail("@%s would change from %s to %s", Name(global), tr.graph.Format(t, shape), tr.graph.Format(nextType, nextShape))
	}
}

// finishWithState is finish for an entry.
func (tr *translator) finishWithState(results []value) *ir.Graph {
	g := tr.finish(slices.Concat(results, each(tr.globals.state, func(k kept) value { return tr.globals.values[k.global] })))
	for i, k := range tr.globals.state {
		g.State = append(g.State, ir.Global{Name: Name(k.global), Before: k.before(), After: g.Results[len(results)+i].Tensor})
	}
	g.Results = slices.Delete(g.Results, len(results), len(g.Results))
	g.Stages = append(each(tr.globals.state, func(k kept) *ir.Stage { return k.start }), g.Stages...)
	return g
}

// changedBy returns the globals that a function or its callees may change, unless
// nothing can read them. It looks only at the text, so that the graphs for all
// shapes of the arguments agree.
func (p *program) changedBy(function *syntax.Op) map[*syntax.Op]bool {
	u := &uses{program: p, returned: map[*syntax.Op][]*syntax.Value{}, sources: map[*syntax.Value][]*syntax.Value{}}
	u.reach(function)
	for i := 0; i < len(u.reached); i++ {
		for op := range u.reached[i].Tree {
			u.note(op, p.parents[u.reached[i]])
		}
	}
	written := map[*syntax.Value]bool{}
	for i := 0; i < len(u.written); i++ {
		if v := u.written[i]; !written[v] {
			written[v], u.written = true, append(u.written, u.sources[v]...)
		}
	}
	changed, loaded := map[*syntax.Op]bool{}, map[*syntax.Op]bool{}
	for _, m := range u.mentions {
		loaded[m.global] = loaded[m.global] || len(m.op.Results) > 0
	}
	for _, m := range u.mentions {
		if loaded[m.global] && m.global.Attrs.Get("constant") == nil && (len(m.op.Results) == 0 || written[m.op.Results[0]]) {
			changed[m.global] = true
		}
	}
	return changed
}

// uses is what the functions that an entry reaches do with memrefs and globals.
type uses struct {
	*program
	reached  []*syntax.Op
	returned map[*syntax.Op][]*syntax.Value    // by each of those
	sources  map[*syntax.Value][]*syntax.Value // the values that a memref may be a view of
	written  []*syntax.Value                   // the memrefs that an op may write through
	mentions []mention
}

// A mention is an op that loads or stores a global.
type mention struct{ op, global *syntax.Op }

func (u *uses) reach(function *syntax.Op) {
	if _, known := u.returned[function]; known {
		return
	}
	u.reached, u.returned[function] = append(u.reached, function), nil
	for op := range function.Children {
		if op.Name == "func.return" {
			u.returned[function] = op.Operands
		}
	}
}

func (u *uses) note(op, module *syntax.Op) {
	pass := func(from, to []*syntax.Value) {
		for i := range min(len(from), len(to)) {
			u.sources[to[i]] = append(u.sources[to[i]], from[i])
		}
	}
	switch named := u.symbols[symbol{module, op.Attrs.Word("callee") + globalName(op)}]; {
	case op.Name == "func.call" && named != nil && hasBody(named):
		u.reach(named)
		pass(op.Operands, named.Regions[0][0].Args)
		pass(u.returned[named], op.Results)
	case named != nil && (op.Name == "memref.get_global" || op.Dialect() == "ml_program"):
		u.mentions = append(u.mentions, mention{op, named})
	default:
		for _, r := range memrefs(op.Results) {
			u.sources[r] = op.Operands
		}
		u.written = append(u.written, memrefs(op.Operands[min(onlyRead(op), len(op.Operands)):])...)
	}
}

func memrefs(values []*syntax.Value) []*syntax.Value {
	return slices.DeleteFunc(slices.Clone(values), func(v *syntax.Value) bool { return v.Type != nil && !v.Type.IsMemRef() })
}

// onlyRead returns how many of an op's first operands it does not write through.
func onlyRead(op *syntax.Op) int {
	groups, _ := cmp.Or(op.Attrs.Get(syntax.Segments), op.Attrs.Get("operand_segment_sizes")).(syntax.List)
	switch {
	case op.IsLinalg() && len(groups) == 2:
		ins, _ := groups[0].(syntax.Number)
		n, _ := ins.Int()
		return max(n, 0)
	case op.IsLinalg(), op.Name == "memref.copy":
		return min(len(op.Operands)/2, 1)
	case op.Name == "func.return", op.Name == "memref.assume_alignment":
		return len(op.Operands)
	case len(op.Results) == 0, len(op.Regions) > 0, op.Name == "memref.atomic_rmw":
		return 0
	}
	return len(op.Operands) // a load, a size or a view
}
