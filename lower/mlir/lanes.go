package mlir

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	reader "github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
	"github.com/lawloom/lawloom/lower/mlir/internal/splice"
)

// CarryLanes returns the file with its accumulated reductions rewritten, or those
// inside the function named entry: a loop that reduces a vector or a tile into a
// carried value then carries the partial results, and one reduction follows it.
// Positions in messages stay those of the text as it was read.
//
// Law gives the operator that merges the pieces of a fold in any order, and its
// identity. An error from it leaves the loop as it is, and becomes a remark.
func CarryLanes(file *reader.File, entry string, law func(fold *ir.Stage) (merge ir.Op, identity *ir.Expr, err error)) (*reader.File, []reader.Remark, error) {
	f := (*syntax.File)(file)
	stem, count := "%lane", 0
	for strings.Contains(f.Text(), stem) {
		stem += "s"
	}
	for {
		editor, entry, err := newEditor(f, entry)
		if err != nil {
			return nil, nil, err
		}
		var remarks []reader.Remark
		found := editor.Accumulations(entry, law)
		for _, a := range found {
			if a.Err == nil {
				w := &lanes{&tensors{writer: newWriter(stem)}, a, a.Links[0].Reduction.Lanes}
				w.count = count
				editor.Carry(a, w.code())
				count = w.count
				continue
			}
			why := a.Err.Error()
			if d, ok := errors.AsType[*diag.Diagnostic](a.Err); ok {
				why = d.Message
			}
			remarks = append(remarks, reader.Remark{Span: a.Loop.NameSpan, Message: fmt.Sprintf("the reduction into %s stays in the loop: %s", a.Argument().Name, why)})
		}
		if len(remarks) == len(found) {
			return (*reader.File)(f), remarks, nil
		}
		text := editor.Text()
		f = f.Edited(string(text), editor.Origin())
	}
}

// lanes writes the code of one accumulation. Its ops have no flags: nsw or ninf may be false of lanes.
type lanes struct {
	*tensors
	*splice.Accumulation
	layout splice.Layout
}

func (w *lanes) code() (code splice.LaneCode) {
	take := func() string {
		defer w.text.Reset()
		return w.text.String()
	}
	blank, sizes := w.start()
	before := take()
	for _, l := range w.Links {
		if w.layout.Type.IsTensor() {
			w.stepTile(l, blank, sizes)
		} else {
			w.stepVector(l)
		}
		code.Links = append(code.Links, take())
	}
	code.Renamed = w.name()
	if name := w.Result().Name; strings.Contains(name, "#") {
		w.finish(code.Renamed, name)
	} else {
		w.finish(name, code.Renamed)
	}
	code.Before, code.Initial, code.After = w.constants.String()+before, blank, take()
	return code
}

// start writes the identity in each lane, and returns it with the sizes of a tile.
func (w *lanes) start() (blank string, sizes []string) {
	t, dtype, bits := &w.layout.Type, w.Identity.Type, w.Identity.Bits
	if dtype.IsFloat() && dtype.Float(bits) == 0 { // of the two zeros, only this leaves every float as it is
		bits = dtype.FromFloat(math.Copysign(0, -1))
	}
	identity := literal(dtype, bits)
	if !t.IsTensor() {
		return w.constant(fmt.Sprintf("dense<%s> : %s", identity, t)), nil
	}
	var dynamic []string
	for d, size := range t.Shape {
		name := strconv.Itoa(size)
		if size == syntax.Dynamic {
			if v := w.layout.Sizes[d]; v != nil {
				name = v.Name
			} else {
				name = w.op("tensor.dim %s, %s : %s", w.Initial().Name, w.number(slices.Index(w.layout.Out, d)), w.Argument().Type)
			}
			dynamic = append(dynamic, name)
		}
		sizes = append(sizes, name)
	}
	if dtype != ir.I1 {
		identity += " : " + t.Elem.String()
	}
	return w.op("linalg.fill ins(%s : %s) outs(%s : %s) -> %[4]s", w.constant(identity), t.Elem, w.op("tensor.empty(%s) : %s", list(dynamic), t), t), sizes
}

func (w *lanes) stepVector(l splice.Link) {
	r, t, operator := l.Reduction, &w.layout.Type, w.Merge
	if l.Subtracts() {
		operator = ir.OpSub
	}
	next := fmt.Sprintf("%s %s, %s : %s", translate.ArithName(operator, w.Identity.Type), l.Running.Name, r.Inputs[0].Name, t)
	if r.Mask != nil {
		next = fmt.Sprintf("arith.select %s, %s, %s : %s, %s", r.Mask.Name, w.op("%s", next), l.Running.Name, &syntax.Type{Name: t.Name, Shape: t.Shape, Elem: &syntax.Type{Name: "i1"}}, t)
	}
	w.line("%s = %s", l.Op.Results[0].Name, next)
}

func (w *lanes) stepTile(l splice.Link, blank string, sizes []string) {
	r, all, name := l.Reduction, &w.layout.Type, l.Op.Results[0].Name
	part, box, loops := *all, "", len(all.Shape)
	if r.Used != nil {
		sizes, part.Shape, name = slices.Clone(sizes), slices.Clone(all.Shape), ""
		for d, size := range r.Used {
			if size != "" {
				sizes[d], part.Shape[d] = size, syntax.Dynamic
			}
		}
		box = fmt.Sprintf("[%s] [%s] [%s]", list(slices.Repeat([]string{"0"}, loops)), list(sizes), list(slices.Repeat([]string{"1"}, loops)))
	}
	used := func(lanes string, index []ir.Affine) operand {
		if box != "" {
			lanes = w.op("tensor.extract_slice %s%s : %s to %s", lanes, box, all, &part)
		}
		return operandOf(lanes, &part, index)
	}
	var ins []operand
	for i, v := range r.Inputs {
		ins = append(ins, operandOf(v.Name, v.Type, r.Maps[i]))
	}
	if index := r.Maps[len(ins)]; l.Subtracts() {
		terms := operandOf(w.into("", ins, used(blank, index), w.bodyOf(r.Op)), &part, ir.Vars(loops))
		name = w.into(name, []operand{terms}, used(l.Running.Name, terms.index), w.bodyBy(ir.OpSub))
	} else {
		name = w.into(name, ins, used(l.Running.Name, index), w.bodyOf(r.Op))
	}
	if box != "" {
		w.line("%s = tensor.insert_slice %s into %s%s : %s into %s", l.Op.Results[0].Name, name, l.Running.Name, box, &part, all)
	}
}

// finish writes the one reduction of the lanes.
func (w *lanes) finish(name, lanes string) {
	t, initial, core, result := &w.layout.Type, w.Initial().Name, w.Links[0].Reduction.Core, w.Argument().Type
	var reduced []string
	index := make([]ir.Affine, len(w.layout.Out))
	for d := range t.Shape {
		if place := slices.Index(w.layout.Out, d); place >= 0 {
			index[place] = ir.Var(d)
		} else {
			reduced = append(reduced, strconv.Itoa(d))
		}
	}
	reduce := func(name, from string, result *syntax.Type) string {
		return w.into(name, []operand{operandOf(lanes, t, ir.Vars(len(t.Shape)))}, operandOf(from, result, index), w.bodyBy(w.Merge))
	}
	switch kind := core.Attrs.Word("kind"); {
	case core.Name == "vector.reduction":
		w.line("%s = vector.reduction <%s>, %s, %s : %s into %s", name, kind, lanes, initial, t, result)
	case core.Name == "vector.multi_reduction":
		w.line("%s = vector.multi_reduction <%s>, %s, %s [%s] : %s to %s", name, kind, lanes, initial, list(reduced), t, result)
	case result.IsTensor():
		reduce(name, initial, result)
	default:
		cell := &syntax.Type{Name: "tensor", Elem: t.Elem}
		w.line("%s = tensor.extract %s[] : %s", name, reduce("", w.op("tensor.from_elements %s : %s", initial, cell), cell), cell)
	}
}

func operandOf(name string, t *syntax.Type, index []ir.Affine) operand {
	return operand{array{name: name, elem: t.Element().Name, stated: t.String()}, index}
}

// into writes a linalg.generic over the lanes' loops. Its result has a new name if none is given.
func (w *lanes) into(name string, ins []operand, out operand, body func(elements []string) []string) string {
	loops := len(w.layout.Type.Shape)
	w.wanted = name
	return w.generic(loops, (1<<loops-1)&^ir.LoopsOf(out.index...), ins, []operand{out}, body)[0].name
}

// bodyBy returns a body that applies an operator to the running value and an element.
func (w *lanes) bodyBy(operator ir.Op) func([]string) []string {
	return func(x []string) []string {
		return []string{w.op("%s %s, %s : %s", translate.ArithName(operator, w.Identity.Type), x[1], x[0], w.layout.Type.Elem)}
	}
}

var (
	valueName = regexp.MustCompile(`%[\w$.-]+`)
	promise   = regexp.MustCompile(`\b(fastmath|overflow)<[^>]*>`)
)

// bodyOf returns the body of a Linalg op without flags. Its values get new names, since it may move past their namesakes.
func (w *lanes) bodyOf(op *syntax.Op) func([]string) []string {
	block := op.Regions[0][0]
	if block.Args[0].Name == "" { // as in linalg.reduce { arith.addf }
		return w.bodyBy(translate.Operator(block.Ops[0].Name))
	}
	return func(elements []string) []string {
		renamed, last := map[string]string{}, len(block.Ops)-1
		rename := func(text string) string {
			return valueName.ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(renamed[name], name) })
		}
		for i, v := range block.Args {
			renamed[v.Name] = elements[i]
		}
		for _, op := range block.Ops[:last] {
			for inner := range op.Tree {
				for _, v := range inner.Results {
					group, _, _ := strings.Cut(v.Name, "#")
					renamed[group] = w.name()
				}
			}
			for line := range strings.Lines(op.Span.File.Text[op.Span.Start:op.Span.End]) {
				w.line("%s", rename(promise.ReplaceAllString(strings.TrimSpace(line), "$1<none>")))
			}
		}
		return []string{rename(block.Ops[last].Operands[0].Name)}
	}
}
