package splice

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
)

// A Refusal says why a loop goes on reducing into a value that it carries.
type Refusal struct {
	Loop    *syntax.Op
	Carried *syntax.Value
	Err     error
}

// CarryLanes rewrites the accumulated reductions inside a function, but for those
// that would edit the same text as an earlier one. It reports whether there were any.
// Each call of fresh gives a name that is free.
func (e *Editor) CarryLanes(function string, law Law, fresh func() string) (changed bool, refusals []Refusal) {
	for _, part := range e.parts {
		scope := translate.NewScope(part.Ops)
		for _, top := range part.Ops {
			for loop := range top.Tree {
				for _, a := range e.accumulations(scope, loop) {
					if !e.IsIn(loop, function) {
						break
					}
					if err := a.admit(law); err != nil {
						refusals = append(refusals, Refusal{loop, a.argument(), err})
					} else {
						changed = (&laneWriter{accumulation: a, fresh: fresh}).rewrite() || changed
					}
				}
			}
		}
	}
	return changed, refusals
}

// A laneWriter writes the edits of one accumulation.
type laneWriter struct {
	*accumulation
	fresh func() string
	lanes layout
	blank string   // the identity in each lane
	sizes []string // of the lanes

	lines   strings.Builder
	pending []edit
}

func (w *laneWriter) rewrite() bool {
	w.lanes = w.links[0].reduction.lanes
	w.start()
	before, next := w.take(w.loop)
	w.change(w.loop.Span.File.Span(w.loop.Span.Start, w.loop.Span.Start), before+next)
	initial, types := w.loop.CarrySites(w.place)
	w.change(initial, w.blank)
	for _, site := range types {
		w.change(site, w.lanes.typ.String())
	}
	var gone []*syntax.Op
	for _, l := range w.links {
		w.step(l)
		text, _ := w.take(l.op)
		if w.change(l.op.Span, text); l.combine != nil {
			gone = append(gone, l.reduction.op)
		}
		if l.reduction.extract != nil {
			gone = append(gone, l.reduction.extract)
		}
	}
	w.finish()
	after, _ := w.take(w.loop)
	w.change(w.loop.Span.File.Span(w.loop.Span.End, w.loop.Span.End), next+after)

	touched := slices.Clone(w.pending)
	for _, op := range gone {
		touched = append(touched, edit{start: op.Span.Start, end: op.Span.End})
	}
	for _, mine := range touched {
		if slices.ContainsFunc(w.edits, func(other edit) bool { return mine.start < other.end && other.start < mine.end }) {
			return false
		}
	}
	w.commit(gone)
	return true
}

func (w *laneWriter) commit(gone []*syntax.Op) {
	w.edits = append(w.edits, w.pending...)
	for _, op := range gone {
		w.remove(op)
	}
	for _, op := range w.seeds {
		w.followed[op] = true
	}
	for _, l := range w.links {
		w.removed[l.op], w.removed[l.reduction.core] = true, true
		for inner := range l.reduction.op.Tree {
			for _, v := range inner.Operands {
				w.used[v] = w.used[v] || inner != l.reduction.core || v != l.reduction.start || slices.Contains(l.reduction.inputs, v)
			}
		}
	}
}

func (w *laneWriter) change(site diag.Span, text string) {
	w.pending = append(w.pending, edit{site.Start, site.End, text})
}

// take returns the lines so far, indented as op is.
func (w *laneWriter) take(op *syntax.Op) (text, next string) {
	defer w.lines.Reset()
	return w.indented(op, w.lines.String())
}

// define writes an op, whose result has a new name if none is given.
func (w *laneWriter) define(name, format string, args ...any) string {
	if name == "" {
		name = w.fresh()
	}
	fmt.Fprintf(&w.lines, "%s = %s\n", name, fmt.Sprintf(format, args...))
	return name
}

// start writes the identity in each lane.
func (w *laneWriter) start() {
	t, identity := &w.lanes.typ, identityText(w.identity)
	if !t.IsTensor() {
		w.blank = w.define("", "arith.constant dense<%s> : %s", identity, t)
		return
	}
	var dynamic []string
	for d, size := range t.Shape {
		name := strconv.Itoa(size)
		if size == syntax.Dynamic {
			if v := w.lanes.sizes[d]; v != nil {
				name = v.Name
			} else {
				name = w.define("", "arith.constant %d : index", slices.Index(w.lanes.out, d))
				name = w.define("", "tensor.dim %s, %s : %s", w.initial().Name, name, w.argument().Type)
			}
			dynamic = append(dynamic, name)
		}
		w.sizes = append(w.sizes, name)
	}
	if w.identity.Type != ir.I1 {
		identity += " : " + t.Elem.String()
	}
	value, empty := w.define("", "arith.constant %s", identity), w.define("", "tensor.empty(%s) : %s", strings.Join(dynamic, ", "), t)
	w.blank = w.define("", "linalg.fill ins(%s : %s) outs(%s : %s) -> %[4]s", value, t.Elem, empty, t)
}

// identityText spells an identity. Of the two zeros, only the negative one leaves every float as it is.
func identityText(e *ir.Expr) string {
	if !e.Type.IsFloat() {
		return e.Type.Format(e.Bits)
	}
	switch e.Type.Float(e.Bits) {
	case 0:
		return "-0.0"
	case 1:
		return "1.0"
	}
	return fmt.Sprintf("0x%0*X", e.Type.Bits()/4, e.Bits&(math.MaxUint64>>(64-e.Type.Bits())))
}

// step writes a link that works on lanes. It has no flags: nsw or ninf may be false of those.
func (w *laneWriter) step(l link) {
	r, t, name, operator := l.reduction, &w.lanes.typ, l.op.Results[0].Name, w.merge
	if l.combine != nil {
		operator = l.combine.op
	}
	arith := translate.ArithName(operator, w.identity.Type)
	switch {
	case t.IsTensor():
		w.stepTile(l, operator)
	case r.mask == nil:
		w.define(name, "%s %s, %s : %s", arith, l.running.Name, r.inputs[0].Name, t)
	default:
		all := w.define("", "%s %s, %s : %s", arith, l.running.Name, r.inputs[0].Name, t)
		w.define(name, "arith.select %s, %s, %s : %s, %s", r.mask.Name, all, l.running.Name, &syntax.Type{Name: t.Name, Shape: t.Shape, Elem: &syntax.Type{Name: "i1"}}, t)
	}
}

func (w *laneWriter) stepTile(l link, operator ir.Op) {
	r, whole, name := l.reduction, &w.lanes.typ, l.op.Results[0].Name
	part, box := *whole, ""
	cut := func(lanes string) *syntax.Value { return &syntax.Value{Name: lanes, Type: whole} }
	if r.used != nil {
		sizes := slices.Clone(w.sizes)
		part.Shape, name = slices.Clone(whole.Shape), ""
		for d, size := range r.used {
			if size != "" {
				sizes[d], part.Shape[d] = size, syntax.Dynamic
			}
		}
		repeated := func(n string) string { return strings.Join(slices.Repeat([]string{n}, len(sizes)), ", ") }
		box = fmt.Sprintf("[%s] [%s] [%s]", repeated("0"), strings.Join(sizes, ", "), repeated("1"))
		cut = func(lanes string) *syntax.Value {
			return &syntax.Value{Name: w.define("", "tensor.extract_slice %s%s : %s to %s", lanes, box, whole, &part), Type: &part}
		}
	}
	loops := len(whole.Shape)
	if operator == w.merge {
		name = w.generic(name, loops, r.maps, r.inputs, cut(l.running.Name), w.bodyOf(r))
	} else {
		terms := &syntax.Value{Name: w.generic("", loops, r.maps, r.inputs, cut(w.blank), w.bodyOf(r)), Type: &part}
		name = w.generic(name, loops, [][]ir.Affine{ir.Vars(loops), ir.Vars(loops)}, []*syntax.Value{terms}, cut(l.running.Name), w.bodyBy(operator))
	}
	if r.used != nil {
		w.define(l.op.Results[0].Name, "tensor.insert_slice %s into %s%s : %s into %s", name, l.running.Name, box, &part, whole)
	}
}

// finish writes the one reduction, which takes over the name of the loop's result.
// A name such as %4#1 belongs to the loop, so there the uses change instead.
func (w *laneWriter) finish() {
	result := w.loop.Results[w.place]
	lanes, name := w.fresh(), result.Name
	if strings.Contains(name, "#") {
		lanes, name = name, lanes
		for _, user := range slices.Compact(slices.Clone(w.users[result])) {
			for _, site := range user.UseSites(result) {
				w.change(site, name)
			}
		}
	} else {
		w.change(result.Span, lanes)
	}
	t, initial, core := &w.lanes.typ, w.initial().Name, w.links[0].reduction.core
	switch core.Name {
	case "vector.reduction":
		w.define(name, "vector.reduction <%s>, %s, %s : %s into %s", core.Attrs.Word("kind"), lanes, initial, t, result.Type)
	case "vector.multi_reduction":
		var dims []string
		for d := range t.Shape {
			if !slices.Contains(w.lanes.out, d) {
				dims = append(dims, strconv.Itoa(d))
			}
		}
		w.define(name, "vector.multi_reduction <%s>, %s, %s [%s] : %s to %s", core.Attrs.Word("kind"), lanes, initial, strings.Join(dims, ", "), t, result.Type)
	default:
		w.finishTile(name, &syntax.Value{Name: lanes, Type: t})
	}
}

func (w *laneWriter) finishTile(name string, lanes *syntax.Value) {
	loops, index := len(lanes.Type.Shape), make([]ir.Affine, len(w.lanes.out))
	for place, d := range w.lanes.out {
		if d >= 0 {
			index[place] = ir.Var(d)
		}
	}
	reduce := func(name string, into *syntax.Value) string {
		return w.generic(name, loops, [][]ir.Affine{ir.Vars(loops), index}, []*syntax.Value{lanes}, into, w.bodyBy(w.merge))
	}
	if t := w.argument().Type; t.IsTensor() {
		reduce(name, &syntax.Value{Name: w.initial().Name, Type: t})
		return
	}
	cell := &syntax.Value{Type: &syntax.Type{Name: "tensor", Elem: lanes.Type.Elem}}
	cell.Name = w.define("", "tensor.from_elements %s : %s", w.initial().Name, cell.Type)
	w.define(name, "tensor.extract %s[] : %s", reduce("", cell), cell.Type)
}
