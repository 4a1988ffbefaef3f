package support

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// Band returns the form of a fold whose terms count only in a range of one reduction that has
// a fixed width, at most half of the typical whole, or nil. An equality is a range of one.
func Band(f *form.Fold) (*properties.BoundedEquiv, rules.Citations) {
	for _, r := range restrictions(f) {
		region, limits := regionOf(r.condition, f.Stage.Bounds)
		if region == nil || limits != nil {
			continue
		} else if !r.holds {
			region = region.complement()
		}
		for l := range f.Stage.Reductions().All {
			ends := []ir.Affine{ir.Var(l), f.Size(l).Plus(-1).Sub(ir.Var(l))}
			first, width := narrowest(l, slices.Concat(ends, region.necessary()))
			if width == 0 || 2*width > f.Size(l).Nominal() {
				continue
			}
			b := form.NewBuilder(f, "band")
			offset := b.Loop(width)
			term := form.Values{l: first.Add(ir.Var(offset))}.In(ir.Guard(ends, r.term, f.Identity))
			return r.finish(b, append(form.List(f.Stage.Reductions()&^(1<<l)), offset), term)
		}
	}
	return nil, nil
}

// necessary returns indices that are >= 0 throughout the region.
func (r *Region) necessary() (all []ir.Affine) {
	if r.Parts == nil {
		return []ir.Affine{r.Index}
	}
	for _, part := range r.Parts {
		if !r.Union || len(r.Parts) == 1 {
			all = append(all, part.necessary()...)
		}
	}
	return all
}

// narrowest returns the shortest range of a loop that lies between two conditions a fixed distance apart.
func narrowest(loop int, conditions []ir.Affine) (first ir.Affine, width int) {
	for _, lower := range conditions {
		if stride, linear := lower.Stride(loop); stride != 1 || !linear {
			continue
		}
		for _, upper := range conditions {
			if gap := lower.Add(upper); gap.IsFixed() && gap.Const >= 0 && (width == 0 || gap.Const < width) {
				first, width = ir.Var(loop).Sub(lower), gap.Const+1
			}
		}
	}
	return first, width
}
