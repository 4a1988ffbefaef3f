package build

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/nests"
	"github.com/lawloom/lawloom/ir/poly"
)

// An outermost loop becomes one stage, and each store in it a statement.
//
// A scalar is an expression, which is evaluated where it is stored, and by then
// an element that it loaded may have changed. So each load is first a statement
// too, which copies the element to a temporary that nothing else writes. When the
// nest is complete, the temporaries that prove needless are forwarded.

// The limits on one nest, whose analysis is quadratic in its statements and may be exponential in its depth.
const (
	mostDepth      = 16
	mostStatements = 1 << 12 // loads and the sides of conditions included
)

// A Variable is an array that changes. Each write replaces its contents by a new version.
type Variable struct {
	Name     string
	Contents *ir.Tensor
}

// Version returns a new tensor for the contents of a variable.
func (b *Builder) Version(m *Variable) *ir.Tensor {
	return b.NewTensor(m.Name, m.Contents.Type, m.Contents.Shape)
}

// A Nest is a loop nest under construction.
type Nest struct {
	// NamesArguments makes messages name a scalar argument that is in the way, for a reader that cannot fix its value.
	NamesArguments bool

	b        *Builder
	stage    *ir.Stage
	versions map[*Variable]*ir.Tensor // of the variables that it stores to
	loads    map[int]*Variable        // by statement
	copies   []*ir.Tensor             // the temporaries of the loads
	size     int
	checks   []*ir.Stage // to follow it

	// These serve ops on whole arrays.
	whole       bool  // whether one is being added
	body        *Body // the nest's own, meanwhile
	temporaries map[*ir.Tensor]*temporary
	moves       []nests.Copy
	snapshots   []*ir.Tensor             // of the current op
	proxies     map[*Variable]*ir.Tensor // each stands for whichever version its variable has in the nest
	proxied     map[*ir.Tensor]*Variable
	varying     []varying
	chosen      map[int]ir.Affine // by symbol, in the open case

	scopes []int // a number for each loop or affine condition that is open, after a 0
	open   []ir.Loop
	where  []ir.Affine
	place  []int // of the next statement
}

// OpenNest starts a nest, which is the builder's [Body] until it is closed.
func (b *Builder) OpenNest() *Nest {
	b.Arith.Body = &Body{inNest: true}
	b.nest = &Nest{
		b: b, stage: &ir.Stage{}, versions: map[*Variable]*ir.Tensor{}, loads: map[int]*Variable{}, place: []int{0}, scopes: []int{0},
		temporaries: map[*ir.Tensor]*temporary{}, proxies: map[*Variable]*ir.Tensor{}, proxied: map[*ir.Tensor]*Variable{}, chosen: map[int]ir.Affine{},
	}
	return b.nest
}

// LeaveNest forgets the open nest, as a reader must that goes on after a failure.
func (b *Builder) LeaveNest() { b.nest = nil }

// Close adds the stage of the nest, and returns it unless it does nothing. The results of its op are read after it.
func (n *Nest) Close(results []*ir.Expr) *ir.Stage {
	n.b.Arith.Body, n.b.nest = nil, nil
	for i, m := range n.loads {
		switch st := &n.stage.Statements[i]; {
		case n.versions[m] == nil:
		case st.Value.Op == ir.OpGather:
			st.Value = ir.Gather(n.versions[m], st.Value.Args...)
		default:
			st.Value = ir.Read(n.versions[m], st.Value.Index...)
		}
	}
	if len(n.temporaries) > 0 {
		n.stage = n.elided(results)
	}
	for m, t := range n.versions {
		m.Contents = t
	}
	ir.Walk(func(e *ir.Expr) {
		if i := slices.Index(n.copies, e.Tensor); i >= 0 {
			n.copies = slices.Delete(n.copies, i, i+1)
		}
	}, results...)
	s := nests.Forward(n.stage, n.copies)
	if !s.IsNest() {
		return nil
	}
	if len(n.temporaries) > 0 { // loops of scalar code keep their numbers, by which plans name them
		nests.Untile(s.Statements)
	}
	n.b.Emit(s)
	n.b.Stages = append(n.b.Stages, n.checks...)
	return s
}

// latest returns the tensor that the nest reads for a variable.
func (n *Nest) latest(m *Variable) *ir.Tensor { return cmp.Or(n.versions[m], m.Contents) }

// check makes the program fail after the nest, if a condition is ever false here. No access may count on it.
func (n *Nest) check(c ir.Check) {
	held, source := n.b.NewTensor("%held", ir.I1, nil), n.b.at.Source()
	n.stage.Outputs = append(n.stage.Outputs, ir.Output{Tensor: held, Init: Bool(true)})
	n.statement(held, nil, ir.Apply(ir.OpAnd, ir.Read(held), c.Cond))
	n.markParts(len(n.stage.Statements) - 1)
	source.Part = true
	n.checks = append(n.checks, &ir.Stage{Checks: []ir.Check{{Cond: ir.Read(held), Message: c.Message}}, Sources: []ir.Source{source}})
}

// within calls inside under further conditions, and in a further loop unless that is nil.
func (n *Nest) within(l *ir.Loop, where []ir.Affine, inside func()) {
	n.grow()
	body := n.b.Arith.Body
	open, known, place, domain, scopes := n.open, n.where, n.place, body.Domain, n.scopes
	if n.scopes = append(n.scopes, n.size); l != nil {
		n.open, n.place = append(slices.Clip(open), *l), append(slices.Clone(place), 0)
		place[len(place)-1]++
		limit := l.Hi
		if _, hi, ok := limit.Range((&ir.Statement{Loops: open}).Bounds); ok {
			limit = ir.Fixed(hi)
		}
		body.Domain = append(slices.Clip(domain), limit)
	}
	n.where = slices.Concat(known, poly.Set(where).Simplify(n.points(where...)))
	inside()
	n.open, n.where, n.place, body.Domain, n.scopes = open, known, place, domain, scopes
}

// scope returns a number that is the same just for ops in the same loops and under the same affine conditions.
func (n *Nest) scope() int { return n.scopes[len(n.scopes)-1] }

func (n *Nest) grow() {
	if n.size++; n.size > mostStatements {
		n.b.fail("its loop nest has more than the limit of %d loads, stores and branches", mostStatements)
	}
}

// points returns the points at which the current op runs. Symbols, there and in
// the other expressions, are not negative.
func (n *Nest) points(others ...ir.Affine) poly.Set {
	points := poly.Set(n.b.Sizes.ResolveAll((&ir.Statement{Loops: n.open, Where: n.where}).Domain()))
	return points.And(poly.Sizes(slices.Concat(points, others)...)...)
}

// statement adds a store at the current place.
func (n *Nest) statement(t *ir.Tensor, index []ir.Affine, e *ir.Expr) {
	n.grow()
	n.stage.Statements = append(n.stage.Statements, ir.Statement{
		Loops: n.open, Where: n.where, Place: slices.Clone(n.place),
		Tensor: t, Index: index, Value: e, Source: n.b.at.Source(),
	})
	n.place[len(n.place)-1]++
}

// Cell returns a variable of one element, which is stored before it is loaded.
func (n *Nest) Cell(name string, t ir.DType) *Variable {
	contents := n.b.NewTensor(name, t, nil)
	m := &Variable{contents.Name, contents}
	n.versions[m], n.stage.Outputs = contents, append(n.stage.Outputs, ir.Output{Tensor: contents})
	return m
}

// Store adds the statement m[index] = e. What it returns is valid until the next is added.
func (n *Nest) Store(m *Variable, index []ir.Affine, e *ir.Expr) *ir.Statement {
	if e.Type != m.Contents.Type {
		n.b.fail("%s cannot be stored as %s", e.Type, m.Contents.Type)
	}
	if n.versions[m] == nil {
		n.versions[m] = n.b.Version(m)
		n.stage.Outputs = append(n.stage.Outputs, ir.Output{Tensor: n.versions[m], Init: ir.Read(m.Contents, ir.Vars(len(m.Contents.Shape))...)})
	}
	n.statement(n.versions[m], index, e)
	return &n.stage.Statements[len(n.stage.Statements)-1]
}

// Scatter adds the statement m[index] = e for a computed index, which is checked when it runs.
func (n *Nest) Scatter(m *Variable, index []*ir.Expr, e *ir.Expr) *ir.Statement {
	st := n.Store(m, nil, e)
	st.Scatter = ir.Gather(st.Tensor, index...)
	return st
}

// Load adds the statement of e, a read or a gather of a variable, and returns its value.
func (n *Nest) Load(name string, m *Variable, e *ir.Expr) *ir.Expr {
	if n.temporaries[e.Tensor] == nil {
		n.loads[len(n.stage.Statements)] = m
	} else if e = n.loaded(e); !contains(func(e *ir.Expr) bool {
		return e.Tensor != nil && n.stage.Defines(e.Tensor) && !slices.Contains(n.copies, e.Tensor)
	}, e) && e.Op != ir.OpGather {
		return e
	}
	return n.remember(name, e)
}

// Regather returns what [Nest.Load] gave for a gather, loaded anew from a changed one, if nothing has been stored since.
// Any other expression stays as it is.
func (n *Nest) Regather(loaded *ir.Expr, change func(gather *ir.Expr) *ir.Expr) *ir.Expr {
	for i, st := range slices.Backward(n.stage.Statements) {
		switch {
		case st.Tensor == loaded.Tensor && st.Value.Op == ir.OpGather && len(st.Loops) == len(n.open):
			if m := n.loads[i]; m != nil {
				n.loads[len(n.stage.Statements)] = m
			}
			return n.remember(st.Tensor.Name, change(st.Value))
		case st.Tensor == loaded.Tensor || len(st.Tensor.Shape) > 0:
			return loaded
		}
	}
	return loaded
}

// remember adds a statement that keeps the present value of an expression, and returns that.
func (n *Nest) remember(name string, e *ir.Expr) *ir.Expr {
	t := n.b.NewTensor(name, e.Type, nil)
	n.copies, n.stage.Outputs = append(n.copies, t), append(n.stage.Outputs, ir.Output{Tensor: t})
	n.statement(t, nil, e)
	return ir.Read(t)
}

// IsInvariant reports whether a scalar is the same throughout the nest.
func (n *Nest) IsInvariant(e *ir.Expr) bool {
	invariant := e.Loops() == 0
	if invariant {
		ir.Walk(func(e *ir.Expr) { invariant = invariant && (e.Tensor == nil || !n.stage.Defines(e.Tensor)) }, e)
	}
	return invariant
}

// InRange reports whether an index is within a shape wherever the current op runs. If it
// must be, what depends on symbols is left to a check, and of the rest it says what is reached.
func (n *Nest) InRange(index, shape []ir.Affine, name string, must bool) (reached string, ok bool) {
	for dim, a := range n.b.Sizes.ResolveAll(index) {
		size := n.b.Sizes.Resolve(shape[dim])
		if isLocal(size) {
			if !n.holds(a) || !n.holds(size.Sub(a).Plus(-1)) {
				return "", false
			}
			continue
		}
		points := n.points(a, size)
		for side, outside := range []poly.Set{points.Less(a, ir.Affine{}), points.And(a.Sub(size))} {
			if outside.IsEmpty() {
				continue
			}
			if !must {
				return "", false
			}
			lo, hi := points.Range(a)
			if len(poly.Sizes(outside...)) == 0 {
				return fmt.Sprintf("%d, which is out of range for dimension %d of %s, of size %s", []int{lo, hi}[side], dim, name, size), false
			}
			if n.b.Sizes.Need(size, hi+1); n.b.Sizes.open && side == 1 && hi < poly.Unbounded {
				outside = outside.And(ir.Fixed(hi).Sub(size)) // which outlasts the loops, even if the index is a remainder
			}
			n.exclude(outside, fmt.Sprintf("an index is out of range for dimension %d of %s", dim, name))
		}
	}
	return "", true
}

// exclude makes the program fail before the nest if its sizes leave a point in a set.
func (n *Nest) exclude(points poly.Set, message string) {
	if n.b.Tolerant {
		return
	}
	exact := true
	for id := len(n.open) - 1; id >= 0; id-- {
		exact, points = exact && points.HasExactShadow(id), points.Without(id)
	}
	if !exact {
		if !n.b.Sizes.open || !n.b.assumeNotAll(points) {
			n.b.fail("whether this index is in range cannot be decided until the sizes are known")
		}
		return
	}
	empty := Bool(false)
	for _, c := range points {
		empty = n.b.Arith.Apply(ir.OpOr, empty, n.b.Arith.Apply(ir.OpLt, Index(c), Int(0)))
	}
	inside := n.b.Arith.Body
	n.b.Arith.Body = nil
	n.b.Check(empty, message)
	n.b.Arith.Body = inside
}
