package analytic

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/kernel"
)

// An Audit is the model's time for a kernel, and how it came to that.
type Audit struct {
	Kernel       *kernel.Kernel
	Cycles       float64
	Runs         float64 // in a call: one, but for a hull
	Launch       float64 // the share of them for waking the threads
	Rounds       float64 // how many tiles' time the slowest thread takes
	PrivateBytes float64
	Nests        []NestAudit // but the fallbacks, the slowest first
}

// A NestAudit is one nest's part of an audit. Its counts and cycles are for one run.
type NestAudit struct {
	*kernel.Nest
	Counts
	Share               float64 // of the kernel's time
	Runs                float64 // in each tile
	Busy, Near, Distant float64 // the cycles to issue, for the second cache, and for what is beyond
	Registers           int
	BodySize            float64
	Aliased             bool          // whether copies of a loop compete for one set of the first cache
	Moves               []AccessAudit // the most frequent first
}

// An AccessAudit is one access of a nest.
type AccessAudit struct {
	*kernel.Access
	Pattern Pattern
	Count   float64 // of vectors moved
	// Bytes is what one run touches, Room the cache that it takes, and Cost the same with the starts of its rows.
	Bytes, Room, Cost float64
}

// Audit costs a kernel for time alone.
func (p *planner) Audit(k *kernel.Kernel) *Audit {
	m, total := p.model, 0.0
	m.tariff = tariff{}
	a := &Audit{Kernel: k, Runs: 1, Rounds: m.rounds(k), PrivateBytes: float64(k.PrivateBytes())}
	if k.Hull != nil {
		a.Runs = m.sites[k.Hull].runs
	}
	a.Cycles = m.account(k, k.SkippedShare(), func(e *estimator, runs, busy, near, distant float64) {
		n := NestAudit{
			Nest: e.nest, Counts: e.counts, Share: runs * overlap(overlap(busy, near), distant), Runs: runs,
			Busy: busy, Near: near, Distant: distant, Registers: e.registers(e.nest.Shape), BodySize: e.bodySize(e.nest.Shape),
			Moves: make([]AccessAudit, len(e.nest.Accesses)),
		}
		for l := range e.aliased.All {
			n.Aliased = n.Aliased || l != e.lane && n.Unroll[l] > cacheWays
		}
		for i := range n.Accesses {
			access := &n.Accesses[i]
			f := footprintOf(&k.Operands[access.Operand], access, n.Tile)
			n.Moves[i] = AccessAudit{access, e.patterns[i], e.times(n.Order, access.Loops), f.bytes, f.room, f.cost}
		}
		slices.SortStableFunc(n.Moves, func(a, b AccessAudit) int { return cmp.Compare(b.Count, a.Count) })
		a.Nests, total = append(a.Nests, n), total+n.Share
	})
	for i := range a.Nests {
		a.Nests[i].Share /= total
	}
	if k.Tasks()*k.Parts() > 1 && p.Threads > 1 {
		a.Launch = min(parallelLaunch/a.Cycles, 1)
	}
	slices.SortStableFunc(a.Nests, func(a, b NestAudit) int { return cmp.Compare(b.Share, a.Share) })
	return a
}

// SecondsPerCycle is of a nominal clock, since the model knows no machine's.
const SecondsPerCycle = 1 / 3.0e9

// Seconds returns the time of a call of a schedule that it has planned, or 0 if that has an irregular stage.
func (p *Planner) Seconds(s *realize.Schedule) (seconds float64) {
	for _, k := range s.Kernels.InOrder() {
		if IsArrangeable(k) {
			seconds += p.Audit(k).Cycles * SecondsPerCycle
		} else if first := k.Nodes()[0]; !first.IsConstant() {
			if p.nests[first] == 0 {
				return 0
			}
			seconds += p.nests[first] * SecondsPerCycle
		}
	}
	return seconds
}
