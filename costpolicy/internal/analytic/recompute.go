package analytic

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
)

// Recomputing what is too large to store. A large tensor need not exist if one kernel
// makes it tile by tile and reduces it at once. Readers that keep the same dimensions
// of it, as the maximum and the sum of each row do, can be in that kernel together.
// Those that keep others, as the sums of the columns do, get copies of its producers.

// sampleFolds has each stage that gathers a few elements of a large fold compute them for itself.
func (p *planner) sampleFolds(s *realize.Schedule) {
	for _, n := range s.Graph.Nodes() {
		if !isLarge(s, n, p.L2*p.Threads) || n.Stage.Reductions() == 0 {
			continue
		}
		for _, r := range s.Graph.Readers(n) {
			if r.Gathers(n) && sparse*points(r.Stage) <= elements(n.Stage.Outputs[0].Tensor) {
				_ = s.Do(directive.Step{Verb: "sample", Names: []string{n.Name, r.Name}}) // refused unless the range check stays
			}
		}
	}
}

func isLarge(s *realize.Schedule, n *dataflow.Node, limit int) bool {
	return n.IsOrdinary() && len(n.Stage.Outputs) > 0 && BytesOf(n.Stage.Outputs[0].Tensor) > float64(limit) &&
		s.Graph.IsIntermediate(n.Stage.Outputs[0].Tensor) && n.Stage.IsRegular()
}

// orRecomputed returns a schedule, or one that recomputes what the second caches do not hold if that is
// faster, as it is where a mask hides much of it. It tries that only if a large tensor is folded both ways.
func (p *Planner) orRecomputed(by *planner, s *realize.Schedule) *realize.Schedule {
	q, nodes := *by, s.Graph.Nodes()
	q.largest = p.L2 * p.Threads
	i := slices.IndexFunc(nodes, func(n *dataflow.Node) bool { return isLarge(s, n, q.largest) && isFoldedBothWays(s.Graph, n) })
	if i < 0 || p.exceedsMemory(s) || slices.Contains(p.Space.Budget.Prefer, properties.PreferStore) {
		return s
	}
	room := min(int(BytesOf(nodes[i].Stage.Outputs[0].Tensor)), s.Workspace()) - 1
	if other := q.divideMasked(p.Space, p.rewrites(), room); other != nil && p.Seconds(other) < p.Seconds(s)*(1-worthwhile) {
		return other
	}
	return s
}

// isFoldedBothWays reports whether two readers of a node reduce it along different dimensions.
func isFoldedBothWays(g *dataflow.Graph, n *dataflow.Node) (found bool) {
	var first ir.LoopSet
	for _, r := range g.Readers(n) {
		ir.Walk(func(e *ir.Expr) {
			var dims ir.LoopSet
			for d, a := range e.Index {
				if e.Tensor == n.Stage.Outputs[0].Tensor && ir.LoopsOf(a)&r.Stage.Reductions() != 0 {
					dims |= 1 << d
				}
			}
			first = cmp.Or(first, dims)
			found = found || dims != 0 && dims&first == 0
		}, r.Stage.Exprs()...)
	}
	return found
}

// A cone is the large stages behind some readers that are not large, each with the loops along which those can all be tiled.
type cone struct {
	readers []*dataflow.Node
	kept    map[*dataflow.Node]ir.LoopSet
}

// largestCone bounds the stages that are computed again for one reader: a kernel holds them, and as many more.
const largestCone = mostNests / 2

// coneOf returns the cone of a node, with the rest of its rewrite, or nil if that is empty or too large.
func coneOf(s *realize.Schedule, reader *dataflow.Node, limit int) *cone {
	c := &cone{reader.Unit(), map[*dataflow.Node]ir.LoopSet{}}
	var visit func(n *dataflow.Node, kept ir.LoopSet)
	visit = func(n *dataflow.Node, kept ir.LoopSet) {
		ir.Walk(func(e *ir.Expr) {
			p := s.Graph.Producer(e.Tensor)
			if p == nil || p == n || len(c.kept) > largestCone || !isLarge(s, p, limit) {
				return
			}
			var own ir.LoopSet
			for d, a := range e.Index {
				if l, plain := a.AsVar(); plain && kept.Has(l) {
					own |= ir.LoopsOf(p.Stage.Outputs[0].Index[d])
				}
			}
			if before, seen := c.kept[p]; !seen || before&^own != 0 {
				if seen {
					own &= before
				}
				c.kept[p] = own
				visit(p, own)
			}
		}, n.Stage.Exprs()...)
	}
	for _, n := range c.readers {
		kept := n.Stage.AllLoops() &^ n.Stage.Reductions()
		if n.Axis >= 0 {
			kept &^= 1 << n.Axis
		}
		visit(n, kept)
	}
	if len(c.kept) == 0 || len(c.kept) > largestCone {
		return nil
	}
	return c
}

// absorb takes another cone in, if they share stages and a tile of each of those can stay within a limit.
func (c *cone) absorb(other *cone, limit int) bool {
	for n, kept := range other.kept {
		if own, shared := c.kept[n]; shared {
			bytes := BytesOf(n.Stage.Outputs[0].Tensor)
			for l := range (own & kept).All {
				bytes /= float64(n.Stage.Length(l))
			}
			if bytes > float64(limit) {
				return false
			}
		}
	}
	for n, kept := range other.kept {
		if own, shared := c.kept[n]; shared {
			kept &= own
		}
		c.kept[n] = kept
	}
	c.readers = append(slices.Clip(c.readers), other.readers...)
	return true
}

func (c *cone) meets(other *cone) bool {
	for n := range other.kept {
		if _, shared := c.kept[n]; shared {
			return true
		}
	}
	return false
}

// recompute gives each group of readers its own producers of the tensors that are over a limit. It
// reports whether there are such tensors, and whether it copied any.
func (p *planner) recompute(s *realize.Schedule, limit int) (found, copied bool) {
	var cones []*cone
	for _, n := range s.Graph.Nodes() {
		if n != n.Unit()[0] || isLarge(s, n, limit) {
			continue
		}
		c := coneOf(s, n, limit)
		if c == nil {
			continue
		}
		latest := len(cones) - 1 // an earlier one may have to finish before that
		for latest >= 0 && !cones[latest].meets(c) {
			latest--
		}
		if latest < 0 || !cones[latest].absorb(c, limit/p.Threads) {
			cones = append(cones, c)
		}
	}
	orders := make([][]*dataflow.Node, len(cones))
	for i, c := range cones {
		orders[i] = slices.SortedFunc(maps.Keys(c.kept), func(a, b *dataflow.Node) int { return b.Position - a.Position })
	}
	for i, c := range slices.Backward(cones) {
		members := slices.Clone(c.readers)
		for _, n := range orders[i] {
			step, readers := directive.Step{Verb: "clone", Names: []string{n.Name}}, s.Graph.Readers(n)
			readers = slices.DeleteFunc(readers, func(r *dataflow.Node) bool { return !slices.Contains(members, r) })
			for j, r := range readers {
				if j == 0 || !r.IsWith(readers[j-1]) {
					step.Names = append(step.Names, r.Name)
				}
			}
			if len(readers) == 0 {
				continue
			}
			before := s.Graph.Producers(readers[0])
			if s.Do(step) != nil { // it has no other readers
				members = append(members, n)
				continue
			}
			members, copied = append(members, slices.DeleteFunc(s.Graph.Producers(readers[0]), func(p *dataflow.Node) bool { return slices.Contains(before, p) })...), true
		}
	}
	return len(cones) > 0, copied
}
