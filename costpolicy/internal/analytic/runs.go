package analytic

// Fusing for memory. While a kernel runs, the arena holds the tensors that
// cross either of its ends. So the stages, in their order, are cut into runs
// such that those never exceed a limit, and each run becomes a kernel. Dynamic
// programming finds the fastest cuts. It takes a run to be no faster than its
// stages apart, so it costs a long one only to get around a slow one.

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/kernel"
)

// runs is a schedule's nodes, cut into the pieces that have to be fused.
type runs struct {
	schedule *realize.Schedule
	nodes    []*dataflow.Node
	needs    []need // in the order of the nodes that make them
	crossing []int  // the bytes that cross each place
	cuts     []int  // places among the nodes, from their number down to 0
	peak     int    // the most bytes that cross the ends of one run
}

func newRuns(s *realize.Schedule) *runs {
	r := &runs{schedule: s, nodes: inTime(s.Graph)}
	r.needs, r.crossing = needsOf(s.Graph, r.nodes), make([]int, len(r.nodes)+1)
	for _, need := range r.needs {
		r.crossing[need.first+1] += need.bytes
		r.crossing[need.last+1] -= need.bytes
	}
	for place := range r.crossing[1:] {
		r.crossing[place+1] += r.crossing[place]
	}
	return r
}

// inTime returns a graph's nodes in order, but with those that read no other stage just before their first reader.
func inTime(g *dataflow.Graph) (order []*dataflow.Node) {
	waiting := map[*dataflow.Node]bool{}
	for _, n := range g.Nodes() {
		if n.IsOrdinary() && !n.IsConstant() && len(g.Readers(n)) > 0 && len(g.Producers(n)) == 0 {
			waiting[n] = true
			continue
		}
		for _, member := range n.Unit() {
			for _, p := range g.Producers(member) {
				if waiting[p] {
					order, waiting[p] = append(order, p), false
				}
			}
		}
		order = append(order, n)
	}
	return order
}

// A need is an intermediate tensor that exists from one place among the nodes to another.
type need struct{ first, last, bytes int }

// needsOf returns the intermediates that would be stored if no stages were fused.
func needsOf(g *dataflow.Graph, nodes []*dataflow.Node) (needs []need) {
	last := map[*ir.Tensor]int{}
	for i, n := range nodes {
		for _, t := range n.Inputs {
			last[t] = i
		}
	}
	for i, n := range nodes {
		for _, out := range n.Stage.Outputs {
			if t := out.Tensor; !n.IsFallback() && g.IsIntermediate(t) {
				needs = append(needs, need{i, max(last[t], i), ceilDiv(int(BytesOf(t)), cacheLine) * cacheLine})
			}
		}
	}
	return needs
}

// mostRivals is how many runs that end at the same place are costed.
const mostRivals = 2

// cutIntoRuns returns runs of at most so many folds that keep within a limit,
// or nil if there are none that beat a time.
func (p *planner) cutIntoRuns(s *realize.Schedule, depth, limit int, toBeat float64) *runs {
	r := newRuns(s)
	nodes := r.nodes
	// For each place: the time to get there, where the last run starts, and the time from there if nothing were fused.
	least, from, apart := slices.Repeat([]float64{math.Inf(1)}, len(nodes)+1), make([]int, len(nodes)+1), make([]float64, len(nodes)+1)
	for i, n := range slices.Backward(nodes) {
		if apart[i] = apart[i+1]; !n.IsConstant() && (i == 0 || !n.IsWith(nodes[i-1])) {
			if k, err := s.Kernels.Group(n); err == nil {
				apart[i] += p.arrange(k).cost
			}
		}
	}
	least[0] = 0
	for end := 1; end <= len(nodes); end++ {
		for start, rivals, folds := end-1, 0, 0; start >= max(end-2*mostNests, 0) && rivals < mostRivals; start-- {
			if n := nodes[start]; n.IsOrdinary() && !n.IsConstant() && n.Stage.Reductions() != 0 {
				if folds++; folds > depth {
					break
				}
			}
			if hope := least[start] + apart[start]; hope >= min(least[end]+apart[end], toBeat) || r.held(start, end) > limit {
				continue
			}
			k, legal := r.kernel(start, end)
			if !legal {
				continue
			}
			cost := least[start]
			if k != nil {
				cost, rivals = cost+p.arrange(k).cost, rivals+1
			}
			if cost < least[end] {
				least[end], from[end] = cost, start
			}
		}
	}
	if math.IsInf(least[len(nodes)], 1) {
		return nil
	}
	for end := len(nodes); end > 0; end = from[end] {
		r.cuts, r.peak = append(r.cuts, end), max(r.peak, r.held(from[end], end))
	}
	r.cuts = append(r.cuts, 0)
	return r
}

// held returns the bytes that cross either end of a run.
func (r *runs) held(start, end int) int {
	bytes := r.crossing[start]
	i, _ := slices.BinarySearchFunc(r.needs, start, func(n need, place int) int { return n.first - place })
	for ; i < len(r.needs) && r.needs[i].first < end; i++ {
		if end <= r.needs[i].last {
			bytes += r.needs[i].bytes
		}
	}
	return bytes
}

// kernel groups the nodes of a run that a call computes, and reports whether
// that is legal. If there are none, the kernel is nil.
func (r *runs) kernel(start, end int) (*kernel.Kernel, bool) {
	nodes := slices.DeleteFunc(slices.Clone(r.nodes[start:end]), (*dataflow.Node).IsConstant)
	if len(nodes) == 0 {
		return nil, true
	}
	k, err := r.schedule.Kernels.Group(nodes...)
	return k, err == nil && len(k.Nodes()) == len(nodes) && len(nodes) <= mostNests
}

// formRuns makes kernels of the runs, last first. Each takes in those before it
// while that is faster and needs no more memory. It returns the time of a call.
func (p *planner) formRuns(r *runs) (float64, error) {
	var grown choice
	total, end := 0.0, 0
	for i, start := range r.cuts[1:] {
		k, _ := r.kernel(start, r.cuts[i])
		if k == nil {
			continue
		}
		own := p.arrange(k)
		if grown.Kernel != nil {
			if both, legal := r.kernel(start, end); legal && r.held(start, end) <= r.peak && p.couldGain(own, grown) {
				if fused := p.arrange(both); fused.cost < own.cost+grown.cost {
					grown = fused
					continue
				}
			}
			total += p.commit(r.schedule, grown)
		}
		grown, end = own, r.cuts[i]
	}
	if grown.Kernel != nil {
		total += p.commit(r.schedule, grown)
	}
	_, err := p.formKernels(r.schedule) // of the constants
	return total, err
}
