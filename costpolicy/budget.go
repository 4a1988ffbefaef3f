package costpolicy

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// The cycles that a byte of workspace is charged when memory is preferred, and when it is forbidden.
const frugal, prohibitive = 10, 1e6

// A tariff turns workspace into cycles.
type tariff struct {
	price     float64            // of any byte
	surcharge map[string]float64 // for a byte of certain tensors
	allowance float64            // for the threads' own buffers together, or 0 for no limit
}

// toStore returns the charge for handing a tensor from one kernel to another.
func (t tariff) toStore(x *ir.Tensor) float64 {
	return (t.price + t.surcharge[x.Name]) * bytesOf(x)
}

// charge returns what it costs to store a kernel's inputs, or its outputs.
func (t tariff) charge(k *realize.Kernel, home realize.Home) (cycles float64) {
	for _, o := range k.Operands {
		if o.Home == home && o.Intermediate {
			cycles += t.toStore(o.Tensor)
		}
	}
	return cycles
}

// toKeep returns the charge for the threads' own buffers.
func (t tariff) toKeep(bytes float64) float64 {
	if t.allowance > 0 && bytes > t.allowance {
		return t.price*bytes + prohibitive*(bytes-t.allowance)
	}
	return t.price * bytes
}

// under returns a planner like p with another tariff, under which kernels are arranged afresh.
func (p *planner) under(t tariff) *planner {
	next := *p
	next.tariff, next.arranged = t, map[string]choice{}
	return &next
}

// The surcharge on a crowded tensor starts low, and rises round by round.
const firstSurcharge, rise, mostRounds = 0.1, 2, 16

// fit looks for a plan within the memory budget, giving up as little speed as
// it can. It keeps the fastest rewrites, and raises the price of the tensors at
// the crowded moments until fusion has made room, so that those go first which
// are cheapest to do without. If that fails it chooses the rewrites for their
// memory too, and at last minds nothing but memory.
func (p *planner) fit(space *realize.Space, rewrites []realize.Step, smallest int) (*realize.Schedule, error) {
	budget := space.Budget.Memory
	allowance := float64(budget) / 4
	for attempt, t := range []tariff{{p.price, map[string]float64{}, allowance}, {frugal, map[string]float64{}, 2 * allowance}, {price: prohibitive}} {
		q := p.under(t)
		if attempt > 0 {
			rewrites = q.chooseRewrites(space)
		}
		for round, surcharge := 0, firstSurcharge; round < mostRounds; round, surcharge = round+1, surcharge*rise {
			s, _, err := q.plan(space, rewrites)
			if err != nil || s.Workspace() <= budget {
				return s, err
			}
			crowded := s.Crowded()
			if smallest = min(smallest, s.Workspace()); len(crowded) == 0 || t.surcharge == nil {
				break
			}
			for _, x := range crowded {
				t.surcharge[x.Name] = surcharge
			}
		}
	}
	return nil, fmt.Errorf("no plan meets the memory budget of %s: the smallest found needs %s (%d bytes)",
		humanize.IBytes(uint64(budget)), humanize.IBytes(uint64(smallest)), smallest)
}
