package ir

import "slices"

// Symbols returns how many symbols the shapes of the graph's arguments have.
func (g *Graph) Symbols() (count int) {
	for _, port := range g.Args {
		for _, size := range port.Shape {
			size.EachSymbol(func(id int) { count = max(count, id+1) })
		}
	}
	return count
}

// AsSymbol returns the symbol that a is, if it is one and nothing else.
func (a Affine) AsSymbol() (id int, ok bool) {
	if a.Const != 0 || len(a.Terms) != 1 || a.Terms[0].Coef != 1 || a.Terms[0].Kind != TermSymbol {
		return 0, false
	}
	return a.Terms[0].ID, true
}

// At returns the value of a size where symbol i is sizes[i].
func (a Affine) At(sizes []int) int { return a.value(TermSymbol, sizes) }

// ReadSizes sets sizes, which has room for [Graph.Symbols], from the shape of each
// argument. It reports whether the graph holds for such a call: whether the shapes
// are those of its ports, and meet what it assumes. It allocates nothing.
func (g *Graph) ReadSizes(sizes []int, shape func(arg int) []int) bool {
	for i, port := range g.Args {
		given := shape(i)
		if len(given) != len(port.Shape) {
			return false
		}
		for d, size := range port.Shape {
			if id, ok := size.AsSymbol(); ok {
				sizes[id] = given[d]
			}
		}
	}
	for i, port := range g.Args {
		for d, n := range shape(i) {
			if n < 0 || port.Shape[d].At(sizes) != n {
				return false
			}
		}
	}
	return !slices.ContainsFunc(g.Assumes, func(a Affine) bool { return a.At(sizes) < 0 })
}

// At returns a copy of the graph in which symbol i is sizes[i].
func (g *Graph) At(sizes []int) *Graph {
	return g.WithSymbols(func(id int) Affine { return Fixed(sizes[id]) })
}

// WithSymbols returns a copy of the graph, with tensors of its own, in which each
// symbol is replaced. The assumptions that become true are left out.
func (g *Graph) WithSymbols(value func(id int) Affine) *Graph {
	r := &resizer{value, map[*Tensor]*Tensor{}}
	next := *g
	next.Args, next.Results = r.ports(g.Args), r.ports(g.Results)
	next.Assumes = slices.DeleteFunc(r.sizes(g.Assumes), func(a Affine) bool { return a.IsFixed() && a.Const >= 0 })
	next.Stages, next.State = make([]*Stage, len(g.Stages)), nil
	for i, s := range g.Stages {
		next.Stages[i] = r.stage(s)
	}
	for _, global := range g.State {
		next.State = append(next.State, Global{global.Name, r.tensor(global.Before), r.tensor(global.After)})
	}
	return &next
}

type resizer struct {
	value   func(id int) Affine
	tensors map[*Tensor]*Tensor
}

func (r *resizer) sizes(list []Affine) []Affine {
	list = slices.Clone(list)
	for i, a := range list {
		list[i] = a.Replace(func(kind TermKind, id int) Affine {
			if kind == TermVar {
				return Var(id)
			}
			return r.value(id)
		})
	}
	return list
}

func (r *resizer) tensor(t *Tensor) *Tensor {
	if t != nil && r.tensors[t] == nil {
		next := *t
		next.Shape, r.tensors[t] = r.sizes(t.Shape), &next
	}
	return r.tensors[t]
}

func (r *resizer) ports(ports []Port) []Port {
	ports = slices.Clone(ports)
	for i, port := range ports {
		ports[i].Tensor, ports[i].Shape = r.tensor(port.Tensor), r.sizes(port.Shape)
	}
	return ports
}

func (r *resizer) loops(loops []Loop) []Loop {
	loops = slices.Clone(loops)
	for i, l := range loops {
		ends := r.sizes([]Affine{l.Lo, l.Hi})
		loops[i] = Loop{ends[0], ends[1]}
	}
	return loops
}

func (r *resizer) expr(e *Expr) *Expr {
	if e.Tensor == nil && len(e.Index) == 0 {
		return e
	}
	next := *e
	next.Tensor, next.Index = r.tensor(e.Tensor), r.sizes(e.Index)
	return intern(next)
}

func (r *resizer) stage(s *Stage) *Stage {
	s = s.Map(func(e *Expr, _ Bounds) *Expr { return e.Rewrite(r.expr) })
	s.Loops = r.loops(s.Loops)
	for i, out := range s.Outputs {
		s.Outputs[i].Tensor, s.Outputs[i].Index = r.tensor(out.Tensor), r.sizes(out.Index)
	}
	for i := range s.Statements {
		st := &s.Statements[i]
		st.Tensor, st.Loops, st.Where, st.Index = r.tensor(st.Tensor), r.loops(st.Loops), r.sizes(st.Where), r.sizes(st.Index)
	}
	return s
}
