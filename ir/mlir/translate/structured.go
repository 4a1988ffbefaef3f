package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A nest is a structured op: what linalg.generic spells out, and the other
// Linalg ops imply.
type nest struct {
	loops     int
	ins, outs []value
	maps      [][]ir.Affine // an index for each of ins and outs
	// payload gives the values to store from the operands' elements. If it is
	// nil, or the op has a region, the region does.
	payload func(elements []*ir.Expr) *ir.Expr
}

// A body is the scalar code of a stage, while it is being read.
type body struct {
	domain domain
	checks []ir.Check
	taken  *ir.Expr // inside an scf.if, whether control gets here
}

const onlyScalars = "only scalar ops are supported inside a body or under a condition"

// newNest returns a nest with the op's operands, of which outs are outputs
// unless the op says otherwise.
func (b *builder) newNest(outs int) *nest {
	operands := b.operands(0)
	for _, name := range []string{syntax.Segments, "operand_segment_sizes"} {
		if b.op.Attrs.Get(name) != nil {
			counts := b.ints(name)
			if len(counts) != 2 || counts[0] < 0 || counts[0]+counts[1] != len(operands) {
				b.fail("%s does not match the operands", name)
			}
			outs = counts[1]
		}
	}
	if outs < 0 || outs > len(operands) || outs == 0 && b.op.Name != "linalg.generic" {
		b.fail("its outs are missing")
	}
	n := &nest{ins: operands[:len(operands)-outs], outs: operands[len(operands)-outs:]}
	for i := range n.outs {
		b.array(len(n.ins) + i)
	}
	return n
}

// fixedNest returns the nest of an op that has this many inputs and one output.
func (b *builder) fixedNest(ins int) *nest {
	n := b.newNest(1)
	if len(n.ins) != ins || len(n.outs) != 1 {
		b.fail("expected %d ins and 1 outs, not %d and %d", ins, len(n.ins), len(n.outs))
	}
	return n
}

func (n *nest) operands() []value { return slices.Concat(n.ins, n.outs) }

const indexingMaps = "indexing_maps"

// readMaps takes the nest's loops and maps from an attribute of the op.
func (b *builder) readMaps(n *nest, name string) {
	n.maps = nil
	for i, item := range attribute[syntax.List](b, name) {
		m := b.exact(as[*syntax.Map](b, name, item))
		switch {
		case m.Symbols > 0:
			b.fail("an indexing map cannot have symbols")
		case i > 0 && m.Dims != n.loops:
			b.fail("indexing map %d has %d dimensions, but the first has %d", i+1, m.Dims, n.loops)
		}
		n.loops, n.maps = m.Dims, append(n.maps, m.Results)
	}
}

// domainOf returns the extents of the loops, once the operands' shapes are found to agree.
func (b *builder) domainOf(n *nest) domain {
	operands := n.operands()
	if len(n.maps) != len(operands) {
		b.fail("there are %d indexing maps for %d operands", len(n.maps), len(operands))
	}
	if n.loops > ir.MaxLoops {
		b.fail("%d loops are above the limit of %d", n.loops, ir.MaxLoops)
	}
	d, from := make(domain, n.loops), make([]string, n.loops)
	for i, v := range operands {
		name, shape := b.op.Operands[i].Name, shapeOf(v)
		if len(shape) != len(n.maps[i]) {
			b.fail("%s has rank %d, but is indexed with rank %d", name, len(shape), len(n.maps[i]))
		}
		for dim, a := range n.maps[i] {
			switch id, plain := a.AsVar(); {
			case !plain:
			case from[id] == "":
				d[id], from[id] = shape[dim], name
			case !b.unify(d[id], shape[dim]):
				b.fail("loop d%d has extent %s by %s, but dimension %d of %s has size %s",
					id, b.resolve(d[id]), from[id], dim, name, b.resolve(shape[dim]))
			}
		}
	}
	if id := slices.Index(from, ""); id >= 0 {
		b.fail("no operand gives the extent of loop d%d", id)
	}
	d = b.resolveAll(d)
	for i, v := range operands {
		b.inRange(d, n.maps[i], shapeOf(v), b.op.Operands[i].Name)
	}
	return d
}

// build adds the stage of a nest, and returns the results of its tensor outputs.
func (b *builder) build(n *nest) (results []value) {
	d := b.domainOf(n)
	stage := &ir.Stage{Loops: ir.Box(d...)}
	elements := make([]*ir.Expr, len(n.maps))
	for i, out := range n.outs {
		output, current := b.output(n, d, i, len(results))
		stage.Outputs, elements[len(n.ins)+i] = append(stage.Outputs, output), current
		if _, ok := out.(*ir.Tensor); ok {
			results = append(results, output.Tensor)
		}
	}
	for i, in := range n.ins {
		elements[i] = element(in, n.maps[i])
		if out := n.sameElement(i); out >= 0 {
			elements[i] = elements[len(n.ins)+out]
		}
	}
	values, checks := b.payload(n, d, elements)
	if len(values) != len(n.outs) {
		b.fail("the body yields %d values for %d outs", len(values), len(n.outs))
	}
	for i, e := range values {
		if want := stage.Outputs[i].Tensor.Type; e.Type != want {
			b.fail("the body yields %s for elements of type %s", e.Type, want)
		}
		stage.Outputs[i].Value = e
	}
	stage.Checks = checks
	main := b.emit(stage)
	for i, out := range n.outs {
		if v, ok := out.(*view); ok && v.buffer.contents != stage.Outputs[i].Tensor {
			b.store(v, stage.Outputs[i].Tensor)
		}
	}
	b.main = main
	return results
}

// output returns output i of a nest without its value, and what its body sees there.
func (b *builder) output(n *nest, d domain, i, result int) (ir.Output, *ir.Expr) {
	out, index := n.outs[i], n.maps[len(n.ins)+i]
	t, shape := describe(out)
	name := b.resultName(result)
	if v, ok := out.(*view); ok {
		name = v.buffer.name
		b.checkWritable(v.buffer)
		if b.mustWriteInPlace(n, d, i) {
			old := v.buffer.contents
			v.buffer.contents = b.version(v.buffer)
			return ir.Output{Tensor: v.buffer.contents, Index: v.at(index), Init: whole(old)}, ir.Acc(t, i)
		}
	}
	output := ir.Output{Tensor: b.newTensor(name, t, shape), Index: index}
	if d.covers(index, output.Tensor.Shape) {
		return output, element(out, index)
	}
	output.Init = whole(out)
	return output, ir.Acc(t, i)
}

func (b *builder) payload(n *nest, d domain, elements []*ir.Expr) ([]*ir.Expr, []ir.Check) {
	if n.payload != nil && !hasBody(b.op) {
		return []*ir.Expr{n.payload(elements)}, nil
	}
	block := b.block(b.op, 0)
	if b.op.Name == "linalg.map" && len(block.Args) == len(n.ins) { // as before MLIR 22
		elements = elements[:len(n.ins)]
	}
	return b.runBody(block, d, elements, "linalg.yield")
}

// runBody translates scalar code that runs at each point of a domain.
func (b *builder) runBody(block *syntax.Block, d domain, args []*ir.Expr, terminator string) ([]*ir.Expr, []ir.Check) {
	if b.body != nil {
		b.fail(onlyScalars)
	}
	b.body = &body{domain: d}
	values := b.run(block, each(args, func(e *ir.Expr) value { return e }), terminator)
	checks := b.body.checks
	b.body = nil
	b.forget(block)
	return each(values, b.yielded), checks
}

// forget drops the values that a block defines.
func (b *builder) forget(block *syntax.Block) {
	for _, arg := range block.Args {
		delete(b.values, arg)
	}
	for _, op := range block.Ops {
		for _, r := range op.Results {
			delete(b.values, r)
		}
	}
}

func (b *builder) index() []value {
	if b.body == nil {
		b.fail("it must be inside a Linalg op")
	}
	return []value{ir.IndexValue(ir.Var(b.dimension("dim", len(b.body.domain))))}
}

func (b *builder) generic() []value {
	n := b.newNest(0)
	b.readMaps(n, indexingMaps)
	iterators := attribute[syntax.List](b, "iterator_types")
	if len(iterators) != n.loops {
		b.fail("there are %d iterator types for %d loops", len(iterators), n.loops)
	}
	for _, item := range iterators {
		if kind := syntax.WordOf(item); kind != "parallel" && kind != "reduction" && kind != "window" {
			b.fail("unknown iterator type %q", kind)
		}
	}
	return b.build(n)
}

// without returns the first n variables, less those listed.
func without(n int, dims []int) (index []ir.Affine) {
	for id := range n {
		if !slices.Contains(dims, id) {
			index = append(index, ir.Var(id))
		}
	}
	return index
}

// over gives the nest a loop for each dimension of v, and the same index to all operands.
func (n *nest) over(v value) *nest {
	n.loops = len(shapeOf(v))
	n.maps = slices.Repeat([][]ir.Affine{ir.Vars(n.loops)}, len(n.ins)+len(n.outs))
	return n
}

func first(elements []*ir.Expr) *ir.Expr { return elements[0] }

func (b *builder) mapped() []value {
	n := b.newNest(1)
	return b.build(n.over(n.outs[0]))
}

func (b *builder) reduce() []value {
	n := b.newNest(len(b.op.Operands) / 2).over(b.operand(0))
	for i := range n.outs {
		n.maps[len(n.ins)+i] = without(n.loops, b.dimensions("dimensions", n.loops))
	}
	return b.build(n)
}

func (b *builder) broadcast() []value {
	n := b.fixedNest(1).over(b.operand(1))
	n.maps[0], n.payload = without(n.loops, b.dimensions("dimensions", n.loops)), first
	return b.build(n)
}

func (b *builder) transpose() []value {
	n := b.fixedNest(1).over(b.operand(1))
	n.maps[0], n.payload = make([]ir.Affine, n.loops), first
	for id, dim := range b.permutation("permutation", n.loops) {
		n.maps[0][dim] = ir.Var(id)
	}
	return b.build(n)
}

func (b *builder) permutation(name string, rank int) []int {
	dims := b.dimensions(name, rank)
	if len(dims) != rank {
		b.fail("%s must have %d entries", name, rank)
	}
	return dims
}
