package analytic

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
)

// The cycles that a byte of workspace is charged when memory is preferred, and when it is forbidden.
const frugal, prohibitive = 10, 1e6

// A tariff turns workspace into cycles.
type tariff struct {
	price     float64 // of any byte
	allowance float64 // for the threads' own buffers together, or 0 for no limit
}

// toStore returns the charge for handing a tensor from one kernel to another.
func (t tariff) toStore(x *ir.Tensor) float64 { return t.price * BytesOf(x) }

// charge returns what it costs to store a kernel's inputs, or its outputs.
func (t tariff) charge(k *kernel.Kernel, scope kernel.Scope) (cycles float64) {
	for _, o := range k.Operands {
		if o.Scope == scope && o.Intermediate {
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
	next.tariff, next.arranged = t, map[string]timedArrangement{}
	return &next
}

// shallow is how many folds are fused for memory at first. Deeper kernels are slow to arrange, and to run.
const shallow = 3

// bisections is how many larger budgets are tried, to name one that would do.
const bisections = 4

// fit looks for a plan within the memory budget, giving up as little speed as
// it can. It keeps the fastest rewrites if fusion can make room for them, then tries
// their leaner variants, then chooses them for their memory too, and at last minds nothing but memory.
func (p *planner) fit(space *realize.Space, rewrites []directive.Step, smallest int) (*realize.Schedule, error) {
	budget := space.Budget.Memory
	for _, depth := range []int{shallow, 2 * shallow} {
		if s := p.divide(space, rewrites, depth, budget); s != nil {
			return s, nil
		}
	}
	if s := p.divideRecomputing(space, rewrites, budget); s != nil {
		return s, nil
	}
	for leaner := leanerThan(space, rewrites); leaner != nil; leaner = leanerThan(space, leaner) {
		for _, q := range []*planner{p, p.under(tariff{price: frugal})} {
			if s, _, err := q.plan(space, leaner); err != nil || s.Workspace() <= budget {
				return s, err
			}
		}
	}
	for _, price := range []float64{frugal, prohibitive} {
		q := p.under(tariff{price: price})
		rewrites = q.chooseRewrites(space)
		if s := p.divide(space, rewrites, 2*shallow, budget); s != nil {
			return s, nil
		}
		if s := p.divideRecomputing(space, rewrites, budget); s != nil {
			return s, nil
		}
		s, _, err := q.plan(space, rewrites)
		if err != nil || s.Workspace() <= budget {
			return s, err
		}
		smallest = min(smallest, s.Workspace())
	}
	// Dividing a budget can go below any of those plans. One that works here will work when it is asked for.
	for short, i := budget, 0; i < bisections; i++ {
		if middle := (short + smallest) / 2; p.divide(space, rewrites, 2*shallow, middle) != nil || p.divideRecomputing(space, rewrites, middle) != nil {
			smallest = middle
		} else {
			short = middle
		}
	}
	return nil, fmt.Errorf("no plan meets the memory budget of %s: the smallest found needs %s (%d bytes)",
		humanize.IBytes(uint64(budget)), humanize.IBytes(uint64(smallest)), smallest)
}

// leanerThan returns some rewrites with the next variant of each form that has one with less memory, or nil if none has.
func leanerThan(space *realize.Space, rewrites []directive.Step) (leaner []directive.Step) {
	places, forms := map[string]int{}, map[string]string{} // of each stage that is replaced: its step, and the form that a variant must name
	for i, step := range rewrites {
		if step.Verb == "replace" {
			places[step.Names[0]] = i
		}
	}
	for _, r := range space.Program.Offers() {
		stage := r.Step.Names[0]
		switch i, replaced := places[stage]; {
		case !replaced || r.Step.Verb != "replace":
		case r.Step.Names[1] == rewrites[i].Names[1]:
			forms[stage] = cmp.Or(r.Faster, r.Step.Names[1])
		case r.Faster != "" && r.Faster == forms[stage]:
			if leaner == nil {
				leaner = slices.Clone(rewrites)
			}
			leaner[i], forms[stage] = r.Step, ""
		}
	}
	return leaner
}

// divideRecomputing is [planner.divide] when what would take over half of the budget is computed again
// rather than stored. That brings more folds into a kernel. It is nil if nothing is then recomputed.
func (p *planner) divideRecomputing(space *realize.Space, rewrites []directive.Step, budget int) *realize.Schedule {
	q := *p
	q.largest = max(budget/2, 1)
	return q.divideMasked(space, rewrites, budget)
}

// divideMasked divides a budget for a planner that recomputes. Summaries are chosen before that, and one may keep
// its kernel from being trimmed. So if only some kernels leave out what is masked, it tries without them too.
func (p *planner) divideMasked(space *realize.Space, rewrites []directive.Step, budget int) *realize.Schedule {
	s := p.divide(space, rewrites, 3*shallow, budget)
	if s == nil {
		return nil
	}
	kernels := s.Kernels.InOrder()
	if !slices.ContainsFunc(kernels, (*kernel.Kernel).IsTrimmed) || !slices.ContainsFunc(kernels, func(k *kernel.Kernel) bool { return k.Summary() != nil && !k.Skips }) {
		return s
	}
	optional := func(step directive.Step) bool {
		return step.Verb == "online" && !slices.ContainsFunc(space.Program.Offers(), func(r dataflow.Offer) bool { return space.Requires(r) && r.Step.String() == step.String() })
	}
	timer := &Planner{planner: p, Space: space}
	if other := p.divide(space, slices.DeleteFunc(slices.Clone(rewrites), optional), 3*shallow, budget); other != nil && timer.Seconds(other) < timer.Seconds(s) {
		return other
	}
	return s
}

// divide shares the budget between the tensors that kernels hand to each other
// and the threads' own buffers. It gives the threads more for as long as that
// is faster, and returns the best schedule that fits, or nil.
func (p *planner) divide(space *realize.Space, rewrites []directive.Step, depth, budget int) (best *realize.Schedule) {
	least := math.Inf(1)
	for allowance, next := budget/8, 0; 0 < allowance && allowance < budget; allowance = next {
		s, err := p.store(space, rewrites)
		if err != nil {
			break
		}
		runs := p.under(tariff{p.price, float64(allowance)}).cutIntoRuns(s, depth, budget-allowance, least)
		if runs == nil {
			break
		}
		allowance = budget - runs.peak
		cost, err := p.under(tariff{p.price, float64(allowance)}).formRuns(runs)
		if gaps := s.Kernels.SharedBytes() - runs.peak; err == nil && s.Workspace() > budget && 0 < gaps && gaps < allowance {
			runs.schedule, _ = p.store(space, rewrites) // as it did a moment ago
			s = runs.schedule
			cost, err = p.under(tariff{p.price, float64(allowance - gaps)}).formRuns(runs)
		}
		switch next = 2 * allowance; {
		case err != nil || s.Workspace() > budget:
			if best == nil { // doubling could pass over the only cuts that fit, and refuse a budget above one that works
				next = min(next, budget-runs.peak*7/8)
			}
		case cost >= least:
			return best
		default:
			best, least = s, cost
		}
	}
	return best
}
