package costpolicy

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/realize"
)

// A choice is a kernel and its cost.
type choice struct {
	*realize.Kernel
	cost float64
}

// mostNests bounds a kernel, and so the time that its search takes.
const mostNests = 40

// formKernels groups the stages, consumers first: a kernel starts from the last
// stage that has none, and takes in producers for as long as that lowers the cost.
func (p *planner) formKernels(s *realize.Schedule) (float64, error) {
	nodes, total := s.Nodes(), 0.0
	alone := map[*realize.Node]choice{}
	start := func(n *realize.Node) (choice, error) {
		if c, known := alone[n]; known && !slices.ContainsFunc(c.Nodes(), (*realize.Node).IsPlaced) {
			return c, nil
		}
		c, err := p.seed(s, n)
		alone[n] = c
		return c, err
	}
	for i, root := range slices.Backward(nodes) {
		if root.IsPlaced() {
			continue
		}
		best, err := start(root)
		if err != nil {
			return 0, err
		}
		var tried []*realize.Node
		for _, n := range slices.Backward(nodes[:i]) {
			if n.IsPlaced() || slices.Contains(tried, n) || slices.Contains(best.Nodes(), n) || !mayFuse(s, n, best.Nodes()) {
				continue
			}
			own, err := start(n)
			if err != nil {
				return 0, err
			}
			if !n.IsOrdinary() {
				tried = own.Nodes() // the other nodes of a rewrite would give the same kernel
			}
			if !p.couldGain(own, best) || exposesMore(s, n, best) {
				continue
			}
			if k, err := s.Group(slices.Concat(own.Nodes(), best.Nodes())...); err == nil {
				if fused := p.arrange(k); fused.cost < best.cost+own.cost {
					best = fused
				}
			}
		}
		if best.Skip() == nil {
			best.cost *= 1 - best.MaskedShare()
		}
		p.addHints(best.Kernel)
		s.Commit(best.Kernel)
		if !root.IsConstant() {
			total += best.cost
		}
	}
	return total, nil
}

// seed returns the smallest kernel of a node that is worth costing: an epilogue is with its fold.
func (p *planner) seed(s *realize.Schedule, n *realize.Node) (choice, error) {
	if fold := foldBefore(s, n); fold != nil && !fold.IsPlaced() {
		if k, err := s.Group(fold, n); err == nil && len(joinNests(k).Nests) == 1 {
			return p.arrange(k), nil
		}
	}
	k, err := s.Group(n)
	if err != nil {
		return choice{}, err
	}
	return p.arrange(k), nil
}

// mayFuse reports whether a node feeds a group, and no stage that is still to be placed.
func mayFuse(s *realize.Schedule, n *realize.Node, group []*realize.Node) bool {
	feeds := false
	for _, r := range s.Readers(n) {
		inside := slices.Contains(group, r)
		if !inside && !r.IsPlaced() && (n.IsOrdinary() || r.IsOrdinary()) {
			return false
		}
		feeds = feeds || inside
	}
	return feeds && len(group) < mostNests && n.IsConstant() == group[0].IsConstant()
}

// exposesMore reports whether a node's output is the best place to end a kernel.
// A kernel holds only one rewrite, so light stages that lead back to another
// must be cut somewhere, and that should be at their smallest tensor.
func exposesMore(s *realize.Schedule, n *realize.Node, c choice) bool {
	size := func(m *realize.Node) float64 { return bytesOf(m.Stage.Outputs[0].Tensor) }
	if !n.IsOrdinary() || !slices.ContainsFunc(c.Nodes(), func(m *realize.Node) bool { return !m.IsOrdinary() }) {
		return false
	}
	for m := n; m.IsOrdinary(); {
		producers := slices.DeleteFunc(s.Producers(m), (*realize.Node).IsConstant)
		if len(producers) == 0 || points(m.Stage) > lightFold*elements(m.Stage.Outputs[0].Tensor) {
			return false
		}
		m = slices.MaxFunc(producers, func(a, b *realize.Node) int { return cmp.Compare(size(a), size(b)) })
		if size(m) < size(n) || len(slices.DeleteFunc(s.Readers(m), (*realize.Node).IsFallback)) > 1 || slices.Contains(c.Nodes(), m) {
			return false
		}
	}
	return true
}

// lightFold is the most terms of a fold that is little more than a map, such as a small window.
const lightFold = 16

// couldGain reports whether fusing two kernels could save enough to show. At
// best it saves a launch, and the traffic of whatever both of them touch.
func (p *planner) couldGain(producer, consumer choice) bool {
	saving := float64(parallelLaunch)
	for _, o := range producer.Operands {
		if o.Home != realize.Private && slices.ContainsFunc(consumer.Operands, func(other realize.Operand) bool { return other.Tensor == o.Tensor }) {
			saving += 3*bytesOf(o.Tensor)*p.firstCycles(&o)/float64(p.Threads) + p.charge(bytesOf(o.Tensor))
		}
	}
	return saving > worthwhile*(producer.cost+consumer.cost)
}

// joinNests returns the kernel with each stage in the loops of an earlier one
// wherever that is legal and costs neither of them its lanes.
func joinNests(k *realize.Kernel) *realize.Kernel {
	for later := 1; later < len(k.Nests); later++ {
		for earlier := later - 1; earlier >= 0; earlier-- {
			a, b := k.Nests[earlier], k.Nests[later]
			if !shareOperand(a, b) {
				continue
			}
			trial := k.Clone()
			if trial.Join(trial.Nests[earlier], trial.Nests[later]) != nil {
				continue
			}
			joined := trial.Nests[slices.IndexFunc(trial.Nests, func(n *realize.Nest) bool { return n.Name == a.Name })]
			busier := slices.MaxFunc([]*realize.Nest{a, b}, func(x, y *realize.Nest) int { return len(x.Extents) - len(y.Extents) })
			if joined.MaxLanes >= busier.MaxLanes && vectorLoops(joined) >= vectorLoops(busier) {
				k, later = trial, later-1
				break
			}
		}
	}
	return k
}

func vectorLoops(n *realize.Nest) int {
	return len(slices.DeleteFunc(laneLoops(n), func(l int) bool { return l < 0 }))
}

func shareOperand(a, b *realize.Nest) bool {
	return slices.ContainsFunc(a.Accesses, func(x realize.Access) bool {
		return slices.ContainsFunc(b.Accesses, func(y realize.Access) bool { return x.Operand == y.Operand })
	})
}
