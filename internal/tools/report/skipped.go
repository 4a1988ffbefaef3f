package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// An op that was skipped has no stage, so only the names in its text say what it
// touches. What it defines, and each memref that it may write, is a further argument of its graph.

var (
	valueName   = regexp.MustCompile(`%[\w$.-]+`)
	resultNames = regexp.MustCompile(`^%[^=]*=`)
	nameSuffix  = regexp.MustCompile(`[#.]\d+$`) // of one result among several, or of a memref's later contents
)

// An unreadOp is a skipped op, with the names that it defines and uses.
type unreadOp struct {
	ir.Skipped
	results, operands []string
	defines           []*ir.Tensor // those that a stage reads
	node              int          // or -1
}

func readNames(s ir.Skipped) *unreadOp {
	text := excerpt(s.Source.Span)
	head := resultNames.FindString(text)
	return &unreadOp{Skipped: s, results: valueName.FindAllString(head, -1), operands: valueName.FindAllString(text[len(head):], -1), node: -1}
}

// addSkipped adds the skipped ops that have a verdict, or that give a stage something to read.
func (t *tracer) addSkipped(g *ir.Graph) (ops []*unreadOp) {
	defining, using := map[string][]*unreadOp{}, map[string][]*unreadOp{}
	for _, s := range g.Skipped {
		op := readNames(s)
		for _, name := range op.results {
			defining[name] = append(defining[name], op)
		}
		for _, name := range op.operands {
			using[name] = append(using[name], op)
		}
		ops = append(ops, op)
	}
	readers := g.Consumers()
	for _, port := range g.Args {
		x := port.Tensor
		makers := defining[x.Name]
		if stem := nameSuffix.ReplaceAllString(x.Name, ""); makers == nil && stem != x.Name {
			makers = slices.Concat(defining[stem], using[stem])
		}
		for _, op := range slices.Backward(makers) {
			if readers[x] != nil && op.Source.Span.End <= readers[x][0].Span().Start {
				op.defines = append(op.defines, x)
				break
			}
		}
	}
	for _, op := range ops {
		if verdict := t.verdictOn(op.Source); verdict != nil || op.defines != nil {
			n := t.newNode(op.Source, verdict)
			n.Skipped, n.Value, n.Values = op.Reason, strings.Join(op.results, ", "), op.results
			op.node = t.add(n)
			for _, x := range op.defines {
				t.origins[x] = []int{op.node}
			}
		}
	}
	return slices.DeleteFunc(ops, func(op *unreadOp) bool { return op.node < 0 })
}

// linkOperands leads an edge to each skipped op from the latest definition of each name that it uses.
func (t *tracer) linkOperands(g *ir.Graph, ops []*unreadOp) {
	type definition struct {
		offset  int
		sources func() []int
	}
	named := map[string][]definition{}
	define := func(x *ir.Tensor, offset int) {
		stem := nameSuffix.ReplaceAllString(x.Name, "")
		named[stem] = append(named[stem], definition{offset, func() []int { return t.sources(x) }})
	}
	for _, port := range g.Args {
		if !nameSuffix.MatchString(port.Tensor.Name) {
			define(port.Tensor, -1)
		}
	}
	for _, s := range g.Stages {
		for _, out := range s.Outputs {
			define(out.Tensor, s.Span().Start)
		}
	}
	for _, op := range ops {
		start := op.Source.Span.Start
		for _, name := range op.operands {
			if earlier := slices.DeleteFunc(slices.Clone(named[name]), func(d definition) bool { return d.offset >= start }); len(earlier) > 0 {
				t.link(op.node, slices.MaxFunc(earlier, func(a, b definition) int { return a.offset - b.offset }).sources()...)
			}
		}
		for _, name := range op.results {
			named[name] = append(named[name], definition{start, func() []int { return []int{op.node} }})
		}
		for _, x := range op.defines {
			define(x, start)
		}
	}
}
