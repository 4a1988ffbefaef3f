package properties

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A NamedContract is an equivalence contract that policies can refer to.
type NamedContract struct {
	Name     string
	Contract Contract
	Span     ir.Span
}

// A Preference breaks ties among legal plans. It never makes a plan legal.
type Preference string

// The preferences, in opposed pairs.
const (
	PreferRecompute Preference = "recompute"
	PreferStore     Preference = "store"

	PreferLatency Preference = "latency"
	PreferMemory  Preference = "memory"
)

// A Realization is a way to run a region, which a policy can require.
type Realization string

// The realizations. Three have the name of the class that licenses them.
const (
	OnePass           Realization = "one_pass"
	Factorable        Realization = "factorable"
	Scannable         Realization = "scannable"
	RestrictedSupport Realization = "restricted_support"
	LinearWork        Realization = "linear_work"
	NothingStored     Realization = "nothing_stored"
)

// A Policy sets budgets, preferences and requirements.
type Policy struct {
	Name string
	// For is the class or pattern that it selects, or nil for every program.
	For *Class
	Settings
	Require []Realization // of each op and region that it selects
	Span    ir.Span
}

// Settings are what policies ask for. The zero value asks for nothing.
type Settings struct {
	Memory int      // the most bytes of workspace, or 0 for no limit
	Drift  Contract // the zero Contract if none was given
	Prefer []Preference
}

// Selects reports whether the policy applies to a computation that is in the
// named classes and patterns.
func (p *Policy) Selects(classes ...string) bool {
	return p.For == nil || slices.Contains(classes, p.For.Name)
}

// Settings combines the policies that select a computation in the named classes
// and patterns. The tightest budgets win, and of opposed preferences the later.
func (th *Theory) Settings(classes ...string) Settings {
	var all Settings
	for _, p := range th.Policies {
		if !p.Selects(classes...) {
			continue
		}
		if all.Memory == 0 || p.Memory != 0 && p.Memory < all.Memory {
			all.Memory = p.Memory
		}
		if all.Drift == (Contract{}) || p.Drift != (Contract{}) && p.Drift.tighterThan(all.Drift) {
			all.Drift = p.Drift
		}
		for _, wish := range p.Prefer {
			all.Prefer = slices.DeleteFunc(all.Prefer, func(old Preference) bool { return old == wish || old == opposite[wish] })
			all.Prefer = append(all.Prefer, wish)
		}
	}
	return all
}

var opposite = map[Preference]Preference{
	PreferRecompute: PreferStore, PreferStore: PreferRecompute,
	PreferLatency: PreferMemory, PreferMemory: PreferLatency,
}

// tighterThan orders the contracts that can be written: exact, reorder, then numbers.
func (c Contract) tighterThan(other Contract) bool {
	return c.kind < other.kind || c.kind == other.kind && c.budget < other.budget
}

// Looser returns the contract that allows more. Any number counts as looser than
// the default, which never narrows a type.
func (c Contract) Looser(other Contract) Contract {
	rank := [...]int{contractExact: 0, contractReorder: 1, contractDefault: 2, contractNumber: 3}
	if rank[c.kind] < rank[other.kind] || c.kind == other.kind && c.budget < other.budget {
		return other
	}
	return c
}
