package report

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/ir"
)

// A tracer turns stage graphs into nodes and edges. Views, and the stages into
// which an op was split, have no node: edges pass through them.
type tracer struct {
	*Page
	waiting map[opKey][]*classify.Op // the verdicts that no node has yet
	claimed map[ir.Source]*classify.Op
	linked  map[edge]bool

	// These are of the current graph.
	origins map[*ir.Tensor][]int  // the nodes that a tensor's elements come from
	given   map[*ir.Tensor]bool   // the arguments, and the results of skipped ops
	views   map[*ir.Tensor][]view // those that a tensor has come through since its last node
}

// An opKey is all that a verdict says of its op's place.
type opKey struct {
	name string
	line int
}

func (p *Page) addGraphs(graphs []*ir.Graph, verdicts *classify.Report) {
	t := &tracer{Page: p, waiting: map[opKey][]*classify.Op{}, claimed: map[ir.Source]*classify.Op{}, linked: map[edge]bool{}}
	for _, op := range verdicts.Ops {
		key := opKey{op.Name, op.Line}
		t.waiting[key] = append(t.waiting[key], op)
	}
	for _, g := range graphs {
		first := t.add(&node{Kind: heading, Name: "@" + g.Name, Title: "@" + g.Name})
		t.addGraph(g)
		for _, n := range p.Nodes[first:] {
			n.function = g.Name
		}
		if !slices.ContainsFunc(p.Nodes[first:], func(n *node) bool { return n.Line > 0 }) {
			p.Nodes = p.Nodes[:first]
		}
	}
}

// verdictOn returns what classify says of an op, or nil.
func (t *tracer) verdictOn(source ir.Source) *classify.Op {
	source.Part = false
	key := opKey{source.Op, source.Span.Line()}
	if ops := t.waiting[key]; t.claimed[source] == nil && len(ops) > 0 {
		t.claimed[source], t.waiting[key] = ops[0], ops[1:]
	}
	return t.claimed[source]
}

func (t *tracer) add(n *node, from ...int) int {
	t.Nodes = append(t.Nodes, n)
	t.link(len(t.Nodes)-1, from...)
	return len(t.Nodes) - 1
}

func (t *tracer) link(to int, from ...int) {
	for _, source := range from {
		if e := (edge{From: source, To: to}); source != to && !t.linked[e] {
			t.linked[e], t.Edges = true, append(t.Edges, e)
		}
	}
}

// sources returns the nodes that some tensors come from. An argument gets its node when it is first read.
func (t *tracer) sources(tensors ...*ir.Tensor) (nodes []int) {
	for _, x := range tensors {
		if t.given[x] && t.origins[x] == nil {
			n := &node{Kind: argument, Name: x.Name, Title: x.String(), Values: []string{x.Name}}
			n.describe(x, nil, false)
			t.origins[x] = []int{t.add(n)}
		}
		nodes = append(nodes, t.origins[x]...)
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func reads(exprs ...*ir.Expr) []*ir.Tensor {
	var s ir.Stage
	for _, e := range exprs {
		s.Outputs = append(s.Outputs, ir.Output{Value: e})
	}
	return s.Inputs()
}

func (t *tracer) addGraph(g *ir.Graph) {
	t.origins, t.given, t.views = map[*ir.Tensor][]int{}, map[*ir.Tensor]bool{}, map[*ir.Tensor][]view{}
	for _, port := range g.Args {
		t.given[port.Tensor] = true
	}
	unread := t.addSkipped(g)
	for rest := g.Stages; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Span() == rest[0].Span() {
			n++
		}
		t.addStages(rest[:n])
		rest = rest[n:]
	}
	t.linkOperands(g, unread)
}

// addStages adds the op that was read as these stages.
func (t *tracer) addStages(stages []*ir.Stage) {
	main := stages[max(slices.IndexFunc(stages, func(s *ir.Stage) bool { return !s.Sources[0].Part }), 0)]
	source, computed := main.Sources[0], map[*ir.Tensor]bool{}
	var inputs []*ir.Tensor
	var values []string
	for _, s := range stages {
		for _, out := range s.Outputs {
			computed[out.Tensor], values = true, append(values, out.Tensor.Name)
		}
		inputs = append(inputs, slices.DeleteFunc(s.Inputs(), func(x *ir.Tensor) bool { return computed[x] })...)
	}
	op := t.verdictOn(source)
	if op == nil && (source.Op == "func.return" || strings.HasSuffix(source.Op, ".func")) {
		return // it only copies results
	}
	if op != nil && main.IsNest() {
		t.addNest(stages, main, op).Values = values
		return
	}
	origin, views := t.sources(inputs...), t.viewsOf(inputs)
	if op != nil || len(origin) > 1 {
		n := t.newNode(source, op)
		n.Values, n.Views, n.Points, n.operands = values, views, pointsOf(stages), typesOf(inputs)
		if last := stages[len(stages)-1]; len(main.Outputs) > 0 && len(last.Outputs) > 0 {
			n.describe(last.Outputs[0].Tensor, main.Outputs[0].Value, main.Reductions() != 0)
		}
		origin, views = []int{t.add(n, origin...)}, nil
	} else {
		views = append(views, view{source.Op, source.Name, main.Name(), source.Span.Line()})
	}
	for x := range computed {
		t.origins[x], t.views[x] = origin, views
	}
}

// mostViews is the most that a node keeps, of a chain of any length.
const mostViews = 12

func (t *tracer) viewsOf(tensors []*ir.Tensor) (views []view) {
	for _, x := range tensors {
		for _, v := range t.views[x] {
			if !slices.Contains(views, v) {
				views = append(views, v)
			}
		}
	}
	return views[max(len(views)-mostViews, 0):]
}

// addNest adds a node for a nest and one for each statement, which follows the latest writer of what it reads.
func (t *tracer) addNest(stages []*ir.Stage, main *ir.Stage, op *classify.Op) *node {
	nest := t.newNode(main.Sources[0], op)
	nest.Type = "loop nest"
	head, quoted := t.add(nest), nest.span.Start
	for _, s := range stages {
		for _, out := range s.Outputs {
			t.origins[out.Tensor] = t.sources(reads(out.Init, out.Value)...)
		}
		for _, st := range s.Statements {
			from := t.sources(reads(st.Value)...)
			op := t.verdictOn(st.Source)
			if op == nil || op.Statement == nil {
				t.origins[st.Tensor] = append(from, t.origins[st.Tensor]...)
				continue
			}
			n := t.newNode(st.Source, op)
			n.describe(st.Tensor, st.Value, op.Statement.Raised == "fold")
			n.Values, n.operands = []string{st.Tensor.Name}, typesOf(reads(st.Value))
			if s := n.span; s.File == nest.span.File && quoted <= s.Start && s.End <= nest.span.End { // or it is in a function that the nest calls
				n.quoteAfter(quoted)
				quoted = s.End
			}
			id := t.add(n, from...)
			if !slices.ContainsFunc(from, func(v int) bool { return slices.Contains(nest.statements, v) }) {
				t.Edges = append(t.Edges, edge{head, id, true})
			}
			t.origins[st.Tensor], nest.statements = []int{id}, append(nest.statements, id)
		}
		if s == main && nest.statements == nil {
			t.link(head, t.sources(s.Inputs()...)...)
			for _, out := range s.Outputs {
				t.origins[out.Tensor] = []int{head}
			}
		}
	}
	return nest
}
