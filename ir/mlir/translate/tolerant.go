package translate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/planar"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// Tolerant returns graphs in which each Linalg op of a part is the
// first source of one stage, or is skipped. Functions that others call come
// last, and have a graph only if no call to them could be followed.
// If the calls pass their limit, the part is refused, and all of its ops are skipped.
func Tolerant(part *syntax.Part) []*ir.Graph {
	return withinLimit(part, "", func() []*ir.Graph { return allGraphs(planar.Ops(part.Ops)) })
}

func allGraphs(ops []*syntax.Op) (graphs []*ir.Graph) {
	p := newProgram(ops)
	called := map[symbol]bool{}
	for _, function := range p.functions {
		for op := range function.Tree {
			if op.Name == "func.call" {
				called[symbol{p.parents[function], op.Attrs.Word("callee")}] = true
			}
		}
	}
	for _, callees := range []bool{false, true} {
		for _, function := range p.functions {
			if called[symbol{p.parents[function], Name(function)}] == callees && !p.seen[function] {
				graphs = append(graphs, p.survey(function, slices.Collect(function.Children)))
			}
		}
	}
	return append(graphs, p.strays(&syntax.Op{Regions: []syntax.Region{{{Ops: ops}}}})...)
}

// TolerantOf is [Tolerant] for the functions of one name, whether or not others call them.
func TolerantOf(part *syntax.Part, name string) []*ir.Graph {
	return withinLimit(part, name, func() []*ir.Graph { return graphsNamed(planar.Ops(part.Ops), name) })
}

func graphsNamed(ops []*syntax.Op, name string) (graphs []*ir.Graph) {
	p := newProgram(ops)
	for _, function := range p.functions {
		if Name(function) == name {
			graphs = append(graphs, p.survey(function, slices.Collect(function.Children)))
		}
	}
	if graphs != nil {
		return graphs
	}
	// Other dialects have functions too.
	return slices.DeleteFunc(allGraphs(ops), func(g *ir.Graph) bool { return g.Name != name })
}

// withinLimit returns the graphs that a function reads from a part, or else records why the part is refused.
func withinLimit(part *syntax.Part, name string, read func() []*ir.Graph) (graphs []*ir.Graph) {
	failure := build.Catch(func() { graphs = read() })
	if failure == nil {
		return graphs
	}
	part.Refusal.Store(failure)
	g := &ir.Graph{Name: cmp.Or(name, "line"+strconv.Itoa(part.Span.Line()))}
	for _, top := range part.Ops {
		for op := range top.Tree {
			if op.IsLinalg() {
				g.Skipped = append(g.Skipped, skipped(op, failure.Message))
			}
		}
	}
	return []*ir.Graph{g}
}

// strays returns graphs for the Linalg ops that are in no func.func: each op
// that holds some directly is taken for a function.
func (p *program) strays(op *syntax.Op) (graphs []*ir.Graph) {
	children := slices.Collect(op.Children)
	if slices.ContainsFunc(children, func(child *syntax.Op) bool { return child.IsLinalg() && !p.seen[child] }) {
		graphs = append(graphs, p.survey(op, slices.DeleteFunc(slices.Clone(children), func(child *syntax.Op) bool { return p.seen[child] })))
	}
	for _, child := range children {
		graphs = append(graphs, p.strays(child)...)
	}
	return graphs
}

// survey returns the tolerant graph of the ops in a function.
func (p *program) survey(function *syntax.Op, ops []*syntax.Op) *ir.Graph {
	name := Name(function)
	if name == "" {
		name = "line" + strconv.Itoa(function.Span.Line())
	}
	tr := newTranslator(p, name, true)
	tr.op.Op, tr.env.calls, p.seen[function] = function, []*syntax.Op{function}, true
	known := func(values []*syntax.Value) (all []value) {
		for _, v := range values {
			_ = build.Catch(func() { all = append(all, tr.lookup(v)) }) // an op that uses it says why not
		}
		return all
	}
	args := known(function.Regions[0][0].Args)
	var results []value
	for _, op := range ops {
		if tr.op.Op = op; op.Name == "func.return" {
			results = append(results, known(op.Operands)...)
		} else {
			tr.step(op)
		}
	}
	if results == nil {
		results = args
	}
	return tr.finish(results)
}

// step translates one op of a function's body.
func (tr *translator) step(op *syntax.Op) {
	if !tr.graph.Tolerant {
		tr.translate(op)
		return
	}
	stages, outer := len(tr.graph.Stages), tr.env
	failure := build.Catch(func() { tr.translate(op) })
	if failure == nil {
		return
	}
	if tr.inlined > maxInlined { // going on would keep all that the calls have added
		panic(failure)
	}
	tr.arith.Body = nil
	tr.env.unwind(outer)
	for len(tr.graph.Stages) > stages && tr.graph.Last().Span() == op.Span { // those of a callee's ops stay
		tr.graph.Stages = tr.graph.Stages[:len(tr.graph.Stages)-1]
	}
	tr.skip(op, strings.TrimPrefix(failure.Message, op.Name+": "))
}

// skip records an op that has no stage, and looks for Linalg inside it.
func (tr *translator) skip(op *syntax.Op, reason string) {
	if !tr.seen[op] && !op.Repeats {
		tr.graph.Skipped = append(tr.graph.Skipped, skipped(op, reason))
	}
	tr.seen[op] = true
	for _, r := range op.Results {
		delete(tr.env.values, r)
	}
	tr.release(op)
	if !slices.ContainsFunc(slices.Collect(op.Children), holdsLinalg) {
		return
	}
	for _, block := range slices.Concat(op.Regions...) {
		tr.env.forget(block) // a failed attempt may have got that far
	}
	for child := range op.Children {
		if !tr.seen[child] {
			tr.step(child)
		}
	}
	tr.release(op)
}

// skipped returns the entry of an op that has no stage. A loop without Linalg would have been a nest, which reports list.
func skipped(op *syntax.Op, reason string) ir.Skipped {
	source := decoder{op}.Source()
	source.Minor = source.Minor && (!op.IsLoop() && op.Name != "scf.while" || holdsLinalg(op))
	return ir.Skipped{Source: source, Reason: reason}
}

// release keeps alive what a skipped op may read, and forgets what it may write.
func (tr *translator) release(op *syntax.Op) {
	for inner := range op.Tree {
		for _, operand := range inner.Operands {
			switch v := tr.env.values[operand].(type) {
			case *ir.Tensor:
				if inner == op || !tr.seen[inner] {
					tr.escaped = append(tr.escaped, v)
				}
			case *ir.Expr:
				tr.escaped = append(tr.escaped, (&ir.Stage{Checks: []ir.Check{{Cond: v}}}).Inputs()...)
			case *view:
				tr.escaped = append(tr.escaped, v.buffer.Contents)
				v.buffer.Contents = tr.graph.Argument(tr.graph.Version(v.buffer.Variable))
			}
		}
	}
}

// holdsLinalg reports whether op is a Linalg op or has one inside.
func holdsLinalg(op *syntax.Op) bool {
	for inner := range op.Tree {
		if inner.IsLinalg() {
			return true
		}
	}
	return false
}

// keepAlive adds as results the tensors that skipped ops read, and those of
// Linalg ops and nests that nothing reads, so that no later pass finds them dead.
func (tr *translator) keepAlive(free map[*ir.Tensor]*ir.Stage) {
	g := tr.graph
	consumers := g.Consumers()
	for _, s := range g.Stages {
		isUsed := func(out ir.Output) bool {
			return free[out.Tensor] == nil || slices.ContainsFunc(consumers[out.Tensor], func(reader *ir.Stage) bool { return reader != s || !s.IsNest() })
		}
		if (s.IsNest() || !s.Sources[0].Minor) && !slices.ContainsFunc(s.Outputs, isUsed) {
			for _, out := range s.Outputs {
				if !s.IsNest() || len(out.Tensor.Shape) > 0 {
					tr.escaped = append(tr.escaped, out.Tensor)
				}
			}
		}
	}
	for _, t := range tr.escaped {
		if free[t] != nil {
			delete(free, t)
			g.Results = append(g.Results, ir.Port{Tensor: t, Shape: t.Shape})
		}
	}
}
