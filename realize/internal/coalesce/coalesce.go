// Package coalesce merges neighbouring loops that always run together.
//
// An elementwise op on 256x7x7 is one loop of 12,544, and a pointwise
// convolution does not care where one row of the image ends. A long loop fills
// its vectors, and can be tiled anywhere. No bit of any result changes, since
// the points keep their order.
//
// A seam lies between two neighbouring loops of a stage, or dimensions of a
// tensor. An access that indexes neighbouring dimensions by neighbouring loops
// ties their two seams together; any other use of either side pins the seam.
// Every group of tied seams with no pinned member is closed.
package coalesce

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A seam follows loop or dimension number at of a *ir.Stage or *ir.Tensor.
type seam struct {
	owner any
	at    int
}

// pinned stands for every seam that has to stay.
var pinned = seam{}

// groups is a union-find of seams.
type groups map[seam]seam

func (g groups) find(s seam) seam {
	parent, ok := g[s]
	if !ok {
		return s
	}
	g[s] = g.find(parent)
	return g[s]
}

func (g groups) tie(a, b seam) {
	if a, b = g.find(a), g.find(b); a == pinned {
		a, b = b, a
	}
	if a != b {
		g[a] = b
	}
}

func (g groups) closed(owner any, at int) bool { return g.find(seam{owner, at}) != pinned }

// Graph returns a graph with its seams closed. One before a dynamic size stays,
// so that every merged size is affine.
func Graph(graph *ir.Graph) *ir.Graph {
	g := groups{}
	for _, s := range graph.Stages {
		g.survey(s)
	}
	r := &rebuilder{g, map[*ir.Tensor]*ir.Tensor{}}
	next := &ir.Graph{Name: graph.Name, Args: r.ports(graph.Args), Results: r.ports(graph.Results), Assumes: graph.Assumes}
	for _, s := range graph.Stages {
		next.Stages = append(next.Stages, r.stage(s))
	}
	return next
}

func (g groups) survey(s *ir.Stage) {
	regular, sizes := s.IsRegular(), make([]ir.Affine, len(s.Loops))
	for l, loop := range s.Loops {
		if sizes[l] = loop.Hi; !regular {
			g.tie(seam{s, l}, pinned)
		}
		if !loop.Hi.IsFixed() {
			g.tie(seam{s, l - 1}, pinned)
		}
	}
	uses := func(owner any, sizes []ir.Affine) func(*ir.Expr) {
		return func(e *ir.Expr) { g.use(owner, sizes, e.Tensor, e.Index) }
	}
	for _, out := range s.Outputs {
		g.use(s, sizes, out.Tensor, out.Index)
		ir.Walk(uses(s, sizes), out.Value)
		ir.Walk(uses(out.Tensor, out.Tensor.Shape), out.Init)
	}
	for _, st := range s.Statements {
		ir.Walk(func(e *ir.Expr) { g.use(s, nil, e.Tensor, nil) }, st.Exprs()...)
	}
	for _, check := range s.Checks {
		ir.Walk(uses(s, sizes), check.Cond)
	}
}

// use ties or pins the seams that one index touches. The variables, of these
// sizes, are the owner's. The tensor is nil if the index is not an address.
func (g groups) use(owner any, sizes []ir.Affine, t *ir.Tensor, index []ir.Affine) {
	// whole returns the variable that runs over all of dimension d, and is used nowhere else in the index.
	whole := func(d int) (int, bool) {
		if t == nil || d >= len(index) {
			return 0, false
		}
		l, plain := index[d].AsVar()
		return l, plain && sizes[l].Equal(t.Shape[d]) && !ir.LoopsOf(slices.Concat(index[:d], index[d+1:])...).Has(l)
	}
	var tied ir.LoopSet
	for d := 0; t != nil && d < len(t.Shape)-1; d++ {
		outer, outerWhole := whole(d)
		if inner, innerWhole := whole(d + 1); outerWhole && innerWhole && inner == outer+1 && t.Shape[d+1].IsFixed() {
			g.tie(seam{t, d}, seam{owner, outer})
			tied |= 1 << outer
		} else {
			g.tie(seam{t, d}, pinned)
		}
	}
	used := ir.LoopsOf(index...)
	for l := range ((used | used>>1) &^ tied).All {
		g.tie(seam{owner, l}, pinned)
	}
}

type rebuilder struct {
	groups
	tensors map[*ir.Tensor]*ir.Tensor
}

// merge returns the sizes that are left when the owner's seams are closed, and
// the old variables in the new. The last of a merged run stands for all of it.
func (r *rebuilder) merge(owner any, sizes []ir.Affine) (merged, vars []ir.Affine) {
	size := ir.Fixed(1)
	for i := range sizes {
		if sizes[i].IsFixed() {
			size = size.Times(sizes[i].Const)
		} else {
			size = sizes[i]
		}
		if i < len(sizes)-1 && sizes[i+1].IsFixed() && r.closed(owner, i) {
			vars = append(vars, ir.Affine{})
		} else {
			vars, merged, size = append(vars, ir.Var(len(merged))), append(merged, size), ir.Fixed(1)
		}
	}
	return merged, vars
}

func (r *rebuilder) tensor(t *ir.Tensor) *ir.Tensor {
	if r.tensors[t] == nil {
		next := *t
		next.Shape, _ = r.merge(t, t.Shape)
		r.tensors[t] = &next
	}
	return r.tensors[t]
}

func (r *rebuilder) ports(ports []ir.Port) []ir.Port {
	next := slices.Clone(ports)
	for i := range next {
		next[i].Tensor = r.tensor(next[i].Tensor)
	}
	return next
}

func (r *rebuilder) index(t *ir.Tensor, index []ir.Affine) []ir.Affine {
	var kept []ir.Affine
	for d, a := range index {
		if d == len(index)-1 || !r.closed(t, d) {
			kept = append(kept, a)
		}
	}
	return kept
}

func (r *rebuilder) expr(e *ir.Expr, vars []ir.Affine) *ir.Expr {
	return e.Subst(vars).Rewrite(func(e *ir.Expr) *ir.Expr {
		switch e.Op {
		case ir.OpRead:
			return ir.Read(r.tensor(e.Tensor), r.index(e.Tensor, e.Index)...)
		case ir.OpGather:
			return ir.Gather(r.tensor(e.Tensor), e.Args...)
		default:
			return e
		}
	})
}

func (r *rebuilder) stage(s *ir.Stage) *ir.Stage {
	next, vars := &ir.Stage{Loops: s.Loops, Sources: s.Sources}, ir.Vars(len(s.Loops))
	if s.IsRegular() {
		var sizes []ir.Affine
		for _, loop := range s.Loops {
			sizes = append(sizes, loop.Hi)
		}
		sizes, vars = r.merge(s, sizes)
		next.Loops = ir.Box(sizes...)
	}
	for _, out := range s.Outputs {
		_, own := r.merge(out.Tensor, out.Tensor.Shape)
		next.Outputs = append(next.Outputs, ir.Output{
			Tensor: r.tensor(out.Tensor), Index: r.index(out.Tensor, ir.SubstAll(out.Index, vars)),
			Value: r.expr(out.Value, vars), Init: r.expr(out.Init, own),
		})
	}
	for _, st := range s.Statements {
		st.Tensor = r.tensor(st.Tensor)
		st.Change(func(e *ir.Expr) *ir.Expr { return r.expr(e, ir.Vars(len(st.Loops))) })
		next.Statements = append(next.Statements, st)
	}
	for _, check := range s.Checks {
		next.Checks = append(next.Checks, ir.Check{Cond: r.expr(check.Cond, vars), Message: check.Message})
	}
	return next
}
