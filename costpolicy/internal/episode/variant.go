package episode

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/feature"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A family is the arrangements of one kernel that have been built.
type family struct {
	*program
	bare     *kernel.Kernel
	outer    *kernel.Kernel      // the loop nest, if that is a hull
	variants map[string]*Variant // nil for one that is not legal
	redrafts map[int]analytic.Arrangement
}

// A Variant is a kernel in one arrangement. Equal ones are the same pointer.
type Variant struct {
	*analytic.Audit
	arrangement analytic.Arrangement
	family      *family
	features    []feature.Vector
}

// variant returns the kernel so arranged, or nil if that is not legal.
func (f *family) variant(a analytic.Arrangement) *Variant {
	asked := a.Key()
	if v, known := f.variants[asked]; known {
		return v
	}
	var v *Variant
	if k, built := f.planner.Build(f.bare, a, f.asWritten); k != nil && (f.outer == nil || analytic.Embed(f.outer, k) != nil) {
		key := built.Key()
		if v = f.variants[key]; v == nil {
			v = &Variant{Audit: f.planner.Audit(k), arrangement: built, family: f}
			v.features, f.variants[key] = make([]feature.Vector, len(v.Nests)), v
		}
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

// TimedAs returns the name of the kernel that the variant is, or is a hull of.
func (v *Variant) TimedAs() string { return cmp.Or(v.family.outer, v.Kernel).Root().Name }
