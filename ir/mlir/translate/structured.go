package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A structured op is what linalg.generic spells out, and the other
// Linalg ops imply.
type structured struct {
	loops     int
	ins, outs []value
	maps      [][]ir.Affine // an index for each of ins and outs
	// payload gives the values to store from the operands' elements. If it is
	// nil, or the op has a region, the region does.
	payload func(elements []*ir.Expr) *ir.Expr
}

// readStructured returns a structured op with the op's operands, of which outs are outputs
// unless the op says otherwise.
func readStructured(tr *translator, outs int) *structured {
	operands := tr.operands(0)
	for _, name := range []string{syntax.Segments, "operand_segment_sizes"} {
		if tr.op.Attrs.Get(name) != nil {
			counts := tr.op.ints(name)
			if len(counts) != 2 || counts[0] < 0 || counts[0]+counts[1] != len(operands) {
				tr.fail("%s does not match the operands", name)
			}
			outs = counts[1]
		}
	}
	if outs < 0 || outs > len(operands) || outs == 0 && tr.op.Name != "linalg.generic" {
		tr.fail("its outs are missing")
	}
	n := &structured{ins: operands[:len(operands)-outs], outs: operands[len(operands)-outs:]}
	for i := range n.outs {
		tr.array(len(n.ins) + i)
	}
	return n
}

// readWithInputs returns the structured op of an op that has this many inputs and one output.
func readWithInputs(tr *translator, ins int) *structured {
	n := readStructured(tr, 1)
	if len(n.ins) != ins || len(n.outs) != 1 {
		tr.fail("expected %d ins and 1 outs, not %d and %d", ins, len(n.ins), len(n.outs))
	}
	return n
}

func (n *structured) operands() []value { return slices.Concat(n.ins, n.outs) }

const indexingMaps = "indexing_maps"

// readMaps takes the structured op's loops and maps from an attribute of the op.
func (o decoder) readMaps(n *structured, name string) {
	n.maps = nil
	for i, item := range attribute[syntax.List](o, name) {
		m := o.exact(as[*syntax.Map](o, name, item))
		switch {
		case m.Symbols > 0:
			o.fail("an indexing map cannot have symbols")
		case i > 0 && m.Dims != n.loops:
			o.fail("indexing map %d has %d dimensions, but the first has %d", i+1, m.Dims, n.loops)
		}
		n.loops, n.maps = m.Dims, append(n.maps, m.Results)
	}
}

// domainOf returns the extents of the loops, once the operands' shapes are found to agree.
func domainOf(tr *translator, n *structured) build.Domain {
	operands := n.operands()
	if len(n.maps) != len(operands) {
		tr.fail("there are %d indexing maps for %d operands", len(n.maps), len(operands))
	}
	if n.loops > ir.MaxLoops {
		tr.fail("%d loops are above the limit of %d", n.loops, ir.MaxLoops)
	}
	d, from := make(build.Domain, n.loops), make([]string, n.loops)
	for i, v := range operands {
		name, shape := tr.op.Operands[i].Name, shapeOf(v)
		if len(shape) != len(n.maps[i]) {
			tr.fail("%s has rank %d, but is indexed with rank %d", name, len(shape), len(n.maps[i]))
		}
		for dim, a := range n.maps[i] {
			switch id, plain := a.AsVar(); {
			case !plain:
			case from[id] == "":
				d[id], from[id] = shape[dim], name
			case !tr.graph.Unify(d[id], shape[dim]):
				tr.fail("loop d%d has extent %s by %s, but dimension %d of %s has size %s",
					id, tr.sizes.Resolve(d[id]), from[id], dim, name, tr.sizes.Resolve(shape[dim]))
			}
		}
	}
	if id := slices.Index(from, ""); id >= 0 {
		tr.fail("no operand gives the extent of loop d%d", id)
	}
	d = tr.sizes.ResolveAll(d)
	for i, v := range operands {
		tr.graph.InRange(d, n.maps[i], shapeOf(v), tr.op.Operands[i].Name)
	}
	return d
}

// emitStructured adds the stage of a structured op, and returns the results of its tensor outputs.
func emitStructured(tr *translator, n *structured) (results []value) {
	d := domainOf(tr, n)
	stage := &ir.Stage{Loops: ir.Box(d...)}
	elements := make([]*ir.Expr, len(n.maps))
	for i, out := range n.outs {
		output, current := structuredOutput(tr, n, d, i, len(results))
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
	values, checks := runPayload(tr, n, d, elements)
	if len(values) != len(n.outs) {
		tr.fail("the body yields %d values for %d outs", len(values), len(n.outs))
	}
	for i, e := range values {
		if want := stage.Outputs[i].Tensor.Type; e.Type != want {
			tr.fail("the body yields %s for elements of type %s", e.Type, want)
		}
		stage.Outputs[i].Value = e
	}
	stage.Checks = checks
	main := tr.graph.Emit(stage)
	for i, out := range n.outs {
		if v, ok := out.(*view); ok && v.buffer.Contents != stage.Outputs[i].Tensor {
			tr.memory.store(v, stage.Outputs[i].Tensor)
		}
	}
	tr.main = main
	return results
}

// structuredOutput returns output i of a structured op without its value, and what its body sees there.
func structuredOutput(tr *translator, n *structured, d build.Domain, i, result int) (ir.Output, *ir.Expr) {
	out, index := n.outs[i], n.maps[len(n.ins)+i]
	t, shape := describe(out)
	name := tr.resultName(result)
	if v, ok := out.(*view); ok {
		name = v.buffer.Name
		tr.memory.checkWritable(v.buffer)
		if mustWriteInPlace(tr, n, d, i) {
			old := v.buffer.Contents
			v.buffer.Contents = tr.graph.Version(v.buffer.Variable)
			return ir.Output{Tensor: v.buffer.Contents, Index: v.at(index), Init: readAll(old)}, ir.Acc(t, i)
		}
	}
	output := ir.Output{Tensor: tr.graph.NewTensor(name, t, shape), Index: index}
	if d.Covers(index, output.Tensor.Shape) {
		return output, element(out, index)
	}
	output.Init = readAll(out)
	return output, ir.Acc(t, i)
}

func runPayload(tr *translator, n *structured, d build.Domain, elements []*ir.Expr) ([]*ir.Expr, []ir.Check) {
	if n.payload != nil && !hasBody(tr.op.Op) {
		if slices.ContainsFunc(tr.op.Operands, isNarrow) {
			return []*ir.Expr{narrowPayload(tr, n, elements)}, nil
		}
		return []*ir.Expr{n.payload(elements)}, nil
	}
	block := tr.op.block(tr.op.Op, 0)
	if tr.op.Name == "linalg.map" && len(block.Args) == len(n.ins) { // as before MLIR 22
		elements = elements[:len(n.ins)]
	}
	return runBody(tr, block, d, elements, "linalg.yield")
}

// runBody translates scalar code that runs at each point of a domain.
func runBody(tr *translator, block *syntax.Block, d build.Domain, args []*ir.Expr, terminator string) ([]*ir.Expr, []ir.Check) {
	if tr.arith.Body != nil {
		tr.fail(build.OnlyScalars)
	}
	tr.arith.Body = &build.Body{Domain: d}
	values := tr.run(block, each(args, func(e *ir.Expr) value { return e }), terminator)
	checks := tr.arith.Body.Checks
	tr.arith.Body = nil
	tr.env.forget(block)
	return each(values, tr.op.yielded), checks
}

func linalgIndex(tr *translator) []value {
	if tr.arith.Body == nil {
		tr.fail("it must be inside a Linalg op")
	}
	return []value{ir.IndexValue(ir.Var(tr.op.dimension("dim", len(tr.arith.Body.Domain))))}
}

func linalgGeneric(tr *translator) []value {
	n := readStructured(tr, 0)
	tr.op.readMaps(n, indexingMaps)
	iterators := attribute[syntax.List](tr.op, "iterator_types")
	if len(iterators) != n.loops {
		tr.fail("there are %d iterator types for %d loops", len(iterators), n.loops)
	}
	for _, item := range iterators {
		if kind := syntax.WordOf(item); kind != "parallel" && kind != "reduction" && kind != "window" {
			tr.fail("unknown iterator type %q", kind)
		}
	}
	return emitStructured(tr, n)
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

// over gives the structured op a loop for each dimension of v, and the same index to all operands.
func (n *structured) over(v value) *structured {
	n.loops = len(shapeOf(v))
	n.maps = slices.Repeat([][]ir.Affine{ir.Vars(n.loops)}, len(n.ins)+len(n.outs))
	return n
}

func first(elements []*ir.Expr) *ir.Expr { return elements[0] }

func linalgMap(tr *translator) []value {
	n := readStructured(tr, 1)
	return emitStructured(tr, n.over(n.outs[0]))
}

func linalgReduce(tr *translator) []value {
	n := readStructured(tr, len(tr.op.Operands)/2).over(tr.operand(0))
	for i := range n.outs {
		n.maps[len(n.ins)+i] = without(n.loops, tr.op.dimensions("dimensions", n.loops))
	}
	return emitStructured(tr, n)
}

func linalgBroadcast(tr *translator) []value {
	n := readWithInputs(tr, 1).over(tr.operand(1))
	n.maps[0], n.payload = without(n.loops, tr.op.dimensions("dimensions", n.loops)), first
	return emitStructured(tr, n)
}

func linalgTranspose(tr *translator) []value {
	n := readWithInputs(tr, 1).over(tr.operand(1))
	n.maps[0], n.payload = make([]ir.Affine, n.loops), first
	for id, dim := range tr.op.permutation("permutation", n.loops) {
		n.maps[0][dim] = ir.Var(id)
	}
	return emitStructured(tr, n)
}
