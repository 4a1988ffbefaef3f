package episode

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/feature"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A Family is the arrangements that have been built of one kind of kernel.
type Family struct {
	*program
	bare     *kernel.Kernel      // of the first of its kind
	outer    *kernel.Kernel      // the loop nest, if that is a hull
	first    *Variant            // as the analytic model arranged it
	variants map[string]*Variant // nil for one that is not legal
	redrafts map[int]analytic.Arrangement
}

// A Variant is a kernel in one arrangement. Equal ones are the same pointer.
type Variant struct {
	*analytic.Audit
	arrangement analytic.Arrangement
	family      *Family
	features    []feature.Vector
}

// familyOf returns that of one of an outline's kernels.
func (p *program) familyOf(k analytic.Kernel) *Family {
	f := p.families[k.Kind]
	if f == nil {
		f = &Family{program: p, bare: k.Bare, outer: k.Outer, variants: map[string]*Variant{}, redrafts: map[int]analytic.Arrangement{}}
		f.first = f.add(k.Arranged, k.Arrangement)
	}
	if k.Kind != "" {
		p.families[k.Kind] = f
	}
	return f
}

func (f *Family) add(k *kernel.Kernel, a analytic.Arrangement) *Variant {
	key := a.Key()
	if f.variants[key] == nil {
		audit := f.planner.Audit(k)
		f.variants[key] = &Variant{audit, a, f, make([]feature.Vector, len(audit.Nests))}
	}
	return f.variants[key]
}

// Family returns that of the variant. Equal kernels have the same, in whichever outline they are.
func (v *Variant) Family() *Family { return v.family }

// On returns a kernel of the variant's kind so arranged, or as it was if that is not legal for it.
func (v *Variant) On(k analytic.Kernel) *kernel.Kernel {
	switch f := v.family; {
	case v == f.first:
		return k.Arranged
	case k.Bare == f.bare:
		return v.Kernel
	default:
		built, _ := f.planner.Build(k.Bare, v.arrangement, f.asWritten)
		return cmp.Or(built, k.Arranged)
	}
}

// variant returns the kernel so arranged, or nil if that is not legal.
func (f *Family) variant(a analytic.Arrangement) *Variant {
	asked := a.Key()
	if v, known := f.variants[asked]; known {
		return v
	}
	var v *Variant
	k, built := f.planner.Build(f.bare, a, f.asWritten)
	if k != nil && (f.outer == nil || analytic.Embed(f.outer, k) != nil) && (f.asWritten || analytic.HoldsAtAnySize(f.first.Kernel, k)) {
		v = f.add(k, built)
	}
	f.variants[asked] = v
	return v
}

// Features describes the nest at a place in the audit.
func (v *Variant) Features(nest int) feature.Vector {
	if v.features[nest] == nil {
		v.features[nest] = feature.Nest(v.family.planner, v.Audit, &v.Nests[nest])
	}
	return v.features[nest]
}

// find returns the place in the audit of the nest with a name, or -1.
func (v *Variant) find(name string) int {
	return slices.IndexFunc(v.Nests, func(n analytic.NestAudit) bool { return n.Name == name })
}

// Producer returns the place of the slowest nest that writes what another reads, or -1.
func (v *Variant) Producer(nest int) int {
	reader := v.Nests[nest].Nest
	return slices.IndexFunc(v.Nests, func(n analytic.NestAudit) bool {
		return n.Nest != reader && slices.ContainsFunc(n.Accesses, func(w kernel.Access) bool {
			return w.Write && slices.ContainsFunc(reader.Accesses, func(r kernel.Access) bool { return !r.Write && r.Operand == w.Operand })
		})
	})
}

// locate returns the part of a copy of the arrangement that is about a nest, or about the reader of a copier, and the nest's shape there.
func (v *Variant) locate(a *analytic.Arrangement, n *kernel.Nest) (*analytic.NestArrangement, *kernel.Shape) {
	owner, copiers := 0, 0
	for _, earlier := range v.Kernel.Nests[:slices.Index(v.Kernel.Nests, n)] {
		if copiers++; !earlier.IsCopy() {
			owner, copiers = owner+1, 0
		}
	}
	own := &a.Nests[owner]
	for i := range own.Packs {
		if n.IsCopy() && own.Packs[i].Order != nil {
			if copiers--; copiers < 0 {
				return own, &own.Packs[i].Shape
			}
		}
	}
	return own, &own.Shape
}

func (v *Variant) hasHints() bool {
	return slices.ContainsFunc(v.Kernel.Nests, func(n *kernel.Nest) bool {
		prefetches, bypass := len(n.Prefetches), n.Nontemporal
		return prefetches > 0 || bypass
	})
}
