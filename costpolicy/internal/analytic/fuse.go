package analytic

import (
	"slices"

	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A choice is a kernel and its cost.
type choice struct {
	*kernel.Kernel
	cost float64
	nest *nestPlan // of a loop nest

	// These are the kernel before it was arranged and its signature, unless it is a loop nest or as written.
	bare *kernel.Kernel
	key  string
}

// mostNests bounds a kernel, and so the time that its search takes.
const mostNests = 40

// A kernel is arranged afresh for each producer that it tries, which takes about
// its stages squared in steps. A small one is always tried. The larger ones share
// a budget, which grows with each stage that is placed; one that it cannot pay for
// stays two kernels.
const (
	smallKernel                = 16 * 16
	firstSteps, stepsEachStage = 4096, 64
)

// A grouping is the search for the kernels of one schedule.
type grouping struct {
	*planner
	schedule *realize.Schedule
	seeds    map[*dataflow.Node]choice
	steps    int // what is left of the budget
}

// formKernels groups the stages, consumers first: each kernel grows from the
// last stage that has none. It returns those that a call runs.
func (p *planner) formKernels(s *realize.Schedule) (kernels []choice, _ error) {
	g := &grouping{p, s, map[*dataflow.Node]choice{}, firstSteps}
	nodes := s.Graph.Nodes()
	for i, root := range slices.Backward(nodes) {
		if root.IsPlaced() || p.onlyTime && root.IsConstant() {
			continue
		}
		best, err := g.grow(root, nodes[:i])
		if err != nil {
			return nil, err
		}
		g.steps += stepsEachStage * len(best.Nodes())
		if p.commit(s, best); !root.IsConstant() {
			kernels = append(kernels, best)
		}
	}
	return kernels, nil
}

// costOf returns the cost of some kernels together.
func costOf(kernels []choice) (total float64) {
	for _, c := range kernels {
		total += c.cost
	}
	return total
}

// commit takes a kernel's last steps, makes it part of the schedule, and returns its cost.
func (p *planner) commit(s *realize.Schedule, c choice) float64 {
	if p.bare != nil {
		p.record(s, c)
	}
	if !p.asWritten {
		p.settle(c.Kernel)
	}
	if s.Kernels.Commit(c.Kernel); c.nest != nil {
		p.nests[c.Nodes()[0]] = c.cost
		p.credit(c.nest.saved)
	}
	return c.cost
}

// grow takes producers into the kernel of a root for as long as that lowers the
// cost. Where memory has a price, it then goes back to the best place to stop:
// what it leaves out the next kernel can fuse, but its own inputs must be stored.
func (g *grouping) grow(root *dataflow.Node, earlier []*dataflow.Node) (choice, error) {
	grown, err := g.start(root)
	if err != nil {
		return grown, err
	}
	best, least, absorbed := grown, grown.cost+g.charge(grown.Kernel, kernel.Input), 0.0
	var tried []*dataflow.Node
	feeders := map[*dataflow.Node]bool{} // those still to come
	g.addProducers(feeders, grown)
	for _, n := range slices.Backward(earlier) {
		if len(feeders) == 0 {
			break
		} else if !feeders[n] && !n.IsFallback() {
			continue
		}
		if delete(feeders, n); n.IsPlaced() || slices.Contains(tried, n) || slices.Contains(grown.Nodes(), n) {
			continue
		}
		wider, err := g.withGuards(n, grown)
		if err != nil {
			return grown, err
		}
		if !mayFuse(g.schedule, n, wider.Nodes()) {
			continue
		}
		own, err := g.start(n)
		if err != nil {
			return grown, err
		}
		if !n.IsOrdinary() {
			tried = own.Nodes() // the other nodes of a rewrite would give the same kernel
		}
		if fused, pays := g.join(root, n, own, wider); fused.Kernel != nil {
			g.addProducers(feeders, own)
			grown, absorbed = fused, absorbed+wider.cost-grown.cost+own.cost-g.charge(own.Kernel, kernel.Output)
			if regret := grown.cost - absorbed + g.charge(grown.Kernel, kernel.Input); regret <= least || !pays {
				best, least = grown, regret
			}
		}
	}
	return best, nil
}

// withGuards returns a kernel with the guards that stand between it and a producer, at the
// cost of running them apart. Taking those in may not pay alone, but lets the producer follow.
func (g *grouping) withGuards(producer *dataflow.Node, c choice) (choice, error) {
	guards := g.schedule.Graph.Groups.GuardsWithin(append(slices.Clip(c.Nodes()), producer))
	if len(guards) == 0 {
		return c, nil
	}
	k, err := g.schedule.Kernels.Group(slices.Concat(guards, c.Nodes())...)
	if err != nil {
		return c, nil //nolint:nilerr // they stay apart
	}
	for _, n := range guards {
		own, err := g.start(n)
		if err != nil {
			return c, err
		}
		c.cost += own.cost
	}
	return choice{Kernel: k, cost: c.cost}, nil
}

// addProducers adds to a set the nodes outside a kernel that feed it.
func (g *grouping) addProducers(set map[*dataflow.Node]bool, c choice) {
	for _, n := range c.Nodes() {
		for _, p := range g.schedule.Graph.Producers(n) {
			if !slices.Contains(c.Nodes(), p) {
				set[p] = true
			}
		}
	}
}

// afford takes from the budget what it costs to try two kernels as one, and reports
// whether that much was left. The last resort for a memory budget spares no effort.
func (g *grouping) afford(a, b choice) bool {
	stages := len(a.Nodes()) + len(b.Nodes())
	switch steps := stages * max(stages, (len(a.Operands)+len(b.Operands))/2); {
	case steps <= smallKernel || g.price >= prohibitive:
	case steps > g.steps:
		return false
	default:
		g.steps -= steps
	}
	return true
}

// join returns one kernel of a producer's and a consumer's, if they are to be fused, and whether that pays.
func (g *grouping) join(root, n *dataflow.Node, own, grown choice) (fused choice, pays bool) {
	fuse := func(int) bool {
		if fused.Kernel == nil {
			if k, err := g.schedule.Kernels.Group(slices.Concat(own.Nodes(), grown.Nodes())...); err == nil {
				fused = g.arrange(k)
			}
		}
		return fused.Kernel != nil
	}
	d := Decision{Question: Question{Fuse, n.Name, root.Name}, Stage: n.Stage}
	if !g.asWritten && g.couldGain(own, grown) && g.afford(own, grown) && fuse(1) {
		d.Gain = (grown.cost + own.cost) / fused.cost
		pays = d.Gain > 1
		if !n.IsConstant() {
			var saved float64
			pays, saved = g.pays(d.Gain, 1, []choice{fused}, []choice{grown, own})
			g.credit(saved)
		}
	}
	if d.Answer = bit(pays || g.schedule.Space().Bars(n)); !g.decide(d, fuse) {
		return choice{}, false
	}
	return fused, pays
}

// start returns the seed of a node, which is found once unless a part of it has gone to another kernel.
func (g *grouping) start(n *dataflow.Node) (choice, error) {
	c, known := g.seeds[n]
	if known && !slices.ContainsFunc(c.Nodes(), (*dataflow.Node).IsPlaced) {
		return c, nil
	}
	c, err := g.seed(g.schedule, n)
	g.seeds[n] = c
	return c, err
}

// seed returns the smallest kernel of a node that is worth costing: an epilogue is with its fold.
func (p *planner) seed(s *realize.Schedule, n *dataflow.Node) (choice, error) {
	if fold := foldBefore(s, n); fold != nil && !fold.IsPlaced() && !p.asWritten {
		if k, err := s.Kernels.Group(fold, n); err == nil && len(joinNests(k).Nests) == 1 {
			return p.arrange(k), nil
		}
	}
	k, err := s.Kernels.Group(n)
	if err != nil {
		return choice{}, err
	}
	return p.arrange(k), nil
}

// mayFuse reports whether a node feeds a group, and no stage that is still to be placed.
func mayFuse(s *realize.Schedule, n *dataflow.Node, group []*dataflow.Node) bool {
	feeds := false
	for _, r := range s.Graph.Readers(n) {
		inside := slices.Contains(group, r)
		if !inside && !r.IsPlaced() && (n.IsOrdinary() || r.IsOrdinary()) {
			return false
		}
		feeds = feeds || inside
	}
	return feeds && len(group) < mostNests && n.IsConstant() == group[0].IsConstant()
}

// couldGain reports whether fusing two kernels could save enough to show. At
// best it saves a launch, and the traffic of whatever both of them touch.
func (p *planner) couldGain(producer, consumer choice) bool {
	saving := float64(parallelLaunch)
	for _, o := range producer.Operands {
		if o.Scope != kernel.Private && slices.ContainsFunc(consumer.Operands, func(other kernel.Operand) bool { return other.Tensor == o.Tensor }) {
			saving += 3*BytesOf(o.Tensor)*p.firstCycles(&o)/float64(p.Threads) + p.toStore(o.Tensor)
		}
	}
	return saving > worthwhile*(producer.cost+consumer.cost)
}

// joinNests returns the kernel with each stage in the loops of an earlier one
// wherever that is legal and costs neither of them its lanes.
func joinNests(k *kernel.Kernel) *kernel.Kernel {
	for later := 1; later < len(k.Nests); later++ {
		for earlier := later - 1; earlier >= 0; earlier-- {
			a, b := k.Nests[earlier], k.Nests[later]
			if !shareOperand(a, b) {
				continue
			}
			if _, err := k.Joined(a, b); err != nil {
				continue
			}
			trial := k.Clone()
			if trial.Join(trial.Nests[earlier], trial.Nests[later]) != nil {
				continue
			}
			joined := trial.Nests[slices.IndexFunc(trial.Nests, func(n *kernel.Nest) bool { return n.Name == a.Name })]
			busier := slices.MaxFunc([]*kernel.Nest{a, b}, func(x, y *kernel.Nest) int { return len(x.Extents) - len(y.Extents) })
			if joined.MaxLanes >= busier.MaxLanes && vectorLoops(joined) >= vectorLoops(busier) {
				k, later = trial, later-1
				break
			}
		}
	}
	return k
}

func vectorLoops(n *kernel.Nest) int {
	return len(slices.DeleteFunc(laneLoops(n), func(l int) bool { return l < 0 }))
}

func shareOperand(a, b *kernel.Nest) bool {
	return slices.ContainsFunc(a.Accesses, func(x kernel.Access) bool {
		return slices.ContainsFunc(b.Accesses, func(y kernel.Access) bool { return x.Operand == y.Operand })
	})
}
