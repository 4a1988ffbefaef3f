// Package planar rewrites MLIR ops on complex numbers as ops on their real and imaginary parts.
//
// A complex value becomes two real ones, so that the algebra sees ordinary arithmetic.
// Where a function takes or returns one, and in a constant, the parts lie side by side
// along a last dimension of 2. The ops [Split] and [Join] go between the two forms.
package planar

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// The ops that no dialect has.
const (
	Split = "planar.split" // a tensor with a last dimension of 2, into its parts
	Join  = "planar.join"
)

// Refused is the attribute of an op that has no real form, and is left opaque.
const Refused = "planar.refused"

// Ops returns ops without complex tensors and scalars. It does not change those that it is given.
func Ops(ops []*syntax.Op) (plain []*syntax.Op) {
	for _, op := range ops {
		switch {
		case !mentionsComplex(op):
		case op.Name == "func.func":
			op = function(op)
		case op.Name == "builtin.module" && len(op.Regions) == 1 && len(op.Regions[0]) == 1:
			op = new(*op)
			op.Regions = []syntax.Region{{{Ops: Ops(op.Regions[0][0].Ops)}}}
		}
		plain = append(plain, op)
	}
	return plain
}

// partOf returns the type of the parts of a complex scalar or tensor, or nil.
func partOf(t *syntax.Type) *syntax.Type {
	switch {
	case t == nil || t.Unranked:
	case t.IsTensor() && partOf(t.Elem) != nil:
		return &syntax.Type{Name: t.Name, Shape: t.Shape, Elem: partOf(t.Elem)}
	default:
		return t.Part
	}
	return nil
}

// joined returns the type that holds both parts of a complex one, or else the type itself.
func joined(t *syntax.Type) *syntax.Type {
	if part := partOf(t); part != nil {
		return &syntax.Type{Name: "tensor", Shape: append(slices.Clip(part.Shape), 2), Elem: part.Element()}
	}
	return t
}

func isComplex(v *syntax.Value) bool { return partOf(v.Type) != nil }

func mentionsComplex(op *syntax.Op) bool {
	for inner := range op.Tree {
		if slices.ContainsFunc(inner.Operands, isComplex) || slices.ContainsFunc(inner.Results, isComplex) {
			return true
		}
		if inner.Name == "func.func" && len(inner.Regions) > 0 && len(inner.Regions[0]) > 0 && slices.ContainsFunc(inner.Regions[0][0].Args, isComplex) {
			return true
		}
	}
	return false
}

// A rewriter writes the ops of one function.
type rewriter struct {
	parts map[*syntax.Value][]*syntax.Value // what each value has become, if it is not itself
	from  *syntax.Op                        // the op that is being rewritten
	ops   []*syntax.Op                      // of the open block
}

func function(op *syntax.Op) *syntax.Op {
	t, ok := op.Attrs.Get("function_type").(*syntax.Type)
	if !ok || len(op.Regions) != 1 || len(op.Regions[0]) != 1 {
		return op
	}
	r, body, plain := &rewriter{parts: map[*syntax.Value][]*syntax.Value{}, from: op}, op.Regions[0][0], new(*op)
	signature := &syntax.Type{Inputs: slices.Clone(t.Inputs), Results: slices.Clone(t.Results)}
	for _, types := range [][]*syntax.Type{signature.Inputs, signature.Results} {
		for i := range types {
			types[i] = joined(types[i])
		}
	}
	args, splits := r.received(body.Args)
	plain.Attrs = with(op.Attrs, "function_type", signature)
	plain.Regions = []syntax.Region{{{Args: args, Ops: append(splits, r.block(body.Ops)...)}}}
	return plain
}

// with returns attributes in which one has another value.
func with(attrs syntax.Dict, name string, value syntax.Attr) syntax.Dict {
	return append(syntax.Dict{{Name: name, Value: value}}, attrs...)
}

// of returns the parts of a complex value, and any other alone.
func (r *rewriter) of(v *syntax.Value) []*syntax.Value {
	if r.parts[v] == nil {
		part := partOf(v.Type)
		if part == nil {
			return []*syntax.Value{v}
		}
		r.parts[v] = []*syntax.Value{{Name: v.Name + ".re", Type: part, Span: v.Span}, {Name: v.Name + ".im", Type: part, Span: v.Span}}
	}
	return r.parts[v]
}

func (r *rewriter) flat(values []*syntax.Value) (all []*syntax.Value) {
	for _, v := range values {
		all = append(all, r.of(v)...)
	}
	return all
}

func (r *rewriter) newOp(name string, operands, results []*syntax.Value) *syntax.Op {
	return &syntax.Op{Name: name, Span: r.from.Span, NameSpan: r.from.NameSpan, Operands: operands, Results: results}
}

// received returns values as they arrive, joined, and the ops that split them.
func (r *rewriter) received(values []*syntax.Value) (whole []*syntax.Value, splits []*syntax.Op) {
	whole = slices.Clone(values)
	for i, v := range values {
		if isComplex(v) {
			whole[i] = &syntax.Value{Name: v.Name, Type: joined(v.Type), Span: v.Span}
			splits = append(splits, r.newOp(Split, whole[i:i+1], r.of(v)))
		}
	}
	return whole, splits
}

func (r *rewriter) block(ops []*syntax.Op) []*syntax.Op {
	outer := *r
	r.ops = nil
	for _, op := range ops {
		r.from = op
		r.rewrite(op)
	}
	ops, *r = r.ops, outer
	return ops
}

// The ops that pass on any number of values, and so both parts at once; and those that only move elements, and so are done for each part.
var (
	passing = strings.Fields(`scf.for scf.if scf.while scf.condition scf.yield affine.for affine.if affine.yield
		linalg.generic linalg.map linalg.reduce linalg.yield`)
	moving = strings.Fields(`arith.select linalg.fill linalg.copy linalg.transpose linalg.broadcast ub.poison
		tensor.cast tensor.collapse_shape tensor.concat tensor.dim tensor.empty tensor.expand_shape tensor.extract tensor.extract_slice
		tensor.from_elements tensor.gather tensor.insert tensor.insert_slice tensor.pad tensor.reshape tensor.scatter tensor.splat`)
)

func (r *rewriter) rewrite(op *syntax.Op) {
	switch hasComplex := slices.ContainsFunc(slices.Concat(op.Operands, op.Results), isComplex); {
	case !hasComplex || op.Opaque:
		r.pass(op)
	case op.Name == "func.return" || op.Name == "func.call" || op.Name == "arith.constant":
		r.cross(op)
	case op.Dialect() == "complex" && r.compute(op):
	case slices.Contains(moving, op.Name) && r.move(op):
	case slices.Contains(passing, op.Name):
		r.pass(op)
	case r.generalized(op) != nil:
		r.pass(r.generalized(op))
	default:
		refused := r.pass(op)
		refused.Opaque, refused.Attrs = true, with(nil, Refused, syntax.Other{})
	}
}

// pass adds an op with both parts in place of each complex value.
func (r *rewriter) pass(op *syntax.Op) *syntax.Op {
	plain := new(*op)
	plain.Operands, plain.Results, plain.Regions = r.flat(op.Operands), r.flat(op.Results), nil
	for _, region := range op.Regions {
		var blocks syntax.Region
		for _, b := range region {
			blocks = append(blocks, &syntax.Block{Args: r.flat(b.Args), Ops: r.block(b.Ops)})
		}
		plain.Regions = append(plain.Regions, blocks)
	}
	if maps, ok := op.Attrs.Get("indexing_maps").(syntax.List); ok && len(maps) == len(op.Operands) {
		var doubled syntax.List
		for i, v := range op.Operands {
			doubled = append(doubled, slices.Repeat(maps[i:i+1], len(r.of(v)))...)
		}
		plain.Attrs = with(plain.Attrs, "indexing_maps", doubled)
	}
	if outs := len(op.Results); op.IsLinalg() && outs > 0 && outs <= len(op.Operands) {
		count := func(n int) syntax.Attr { return syntax.Number{Text: strconv.Itoa(n)} }
		plain.Attrs = with(plain.Attrs, syntax.Segments, syntax.List{count(len(plain.Operands) - len(plain.Results)), count(len(plain.Results))})
	}
	r.ops = append(r.ops, plain)
	return plain
}

// cross adds an op whose operands and results are joined.
func (r *rewriter) cross(op *syntax.Op) {
	plain := new(*op)
	plain.Operands = slices.Clone(op.Operands)
	for i, v := range op.Operands {
		if plain.Operands[i] = r.of(v)[0]; isComplex(v) {
			plain.Operands[i] = &syntax.Value{Name: v.Name, Type: joined(v.Type), Span: v.Span}
			r.ops = append(r.ops, r.newOp(Join, r.of(v), plain.Operands[i:i+1]))
		}
	}
	if e, ok := op.Attrs.Get("value").(*syntax.Elements); ok {
		plain.Attrs = with(op.Attrs, "value", e.As(joined(e.Type)))
	}
	results, splits := r.received(op.Results)
	plain.Results, r.ops = results, append(append(r.ops, plain), splits...)
}

// move adds an op once for each part. Its body, if it has one, may only yield.
func (r *rewriter) move(op *syntax.Op) bool {
	if slices.ContainsFunc(slices.Collect(op.Children), func(inner *syntax.Op) bool { return len(inner.Results) > 0 }) {
		return false
	}
	r.ops = append(r.ops, r.twin(op, 0))
	if slices.ContainsFunc(op.Results, isComplex) {
		r.ops = append(r.ops, r.twin(op, 1))
	}
	return true
}

func (r *rewriter) twin(op *syntax.Op, part int) *syntax.Op {
	pick := func(values []*syntax.Value) (picked []*syntax.Value) {
		for _, v := range values {
			picked = append(picked, r.of(v)[part%len(r.of(v))])
		}
		return picked
	}
	twin := new(*op)
	twin.Operands, twin.Results, twin.Regions, twin.Repeats = pick(op.Operands), pick(op.Results), nil, part > 0
	for _, b := range slices.Concat(op.Regions...) {
		block := &syntax.Block{Args: pick(b.Args)}
		for _, inner := range b.Ops {
			block.Ops = append(block.Ops, r.twin(inner, part))
		}
		twin.Regions = append(twin.Regions, syntax.Region{block})
	}
	return twin
}
