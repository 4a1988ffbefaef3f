package normal

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Once a reshape is inlined, it shows as x[v floordiv 12, v mod 12] or as
// x[12*a + b]. Splitting loop v, or that dimension of x, leaves plain variables.
//
// One cut needs others. If a dimension is cut, so is each loop that runs
// across the cut in it, or that index would gain a quotient. If a loop is cut,
// so is the dimension that it stores to, or the stage would not stay regular.
// Some cuts are impossible: in a window, in the table of a gather, or where an
// index straddles the cut unevenly. A cut is made only if all that it needs are
// possible, so an index never gets worse.
//
// A round looks at the graph as it stands, finds each cut's needs once, and
// cuts an axis at most once. Cuts spread through the whole graph within a
// round, so the rounds are about as many as the pieces of one axis.

// A cut splits an axis so that the inner part has this size.
type cut struct {
	axis
	inner int
}

// A refiner chooses the cuts of one round.
type refiner struct {
	touching map[any][]*survey // by owner: a node's own survey, or those of a tensor's users

	wanted     []cut
	needs      map[cut][]cut // of each cut explored so far
	impossible map[cut]bool
	deferred   map[cut]bool
	chosen     recutting
}

// refineAxes makes one round of cuts, and reports whether there were any.
func (w *work) refineAxes() bool { return w.recut(chooseCuts(w.nodes)) }

func chooseCuts(nodes []*node) recutting {
	r := &refiner{
		touching: map[any][]*survey{}, needs: map[cut][]cut{},
		impossible: map[cut]bool{}, deferred: map[cut]bool{}, chosen: recutting{},
	}
	for _, n := range nodes {
		if n.survey == nil {
			n.survey = surveyOf(n)
		}
		r.wanted = append(r.wanted, n.survey.wanted...)
	}
	if len(r.wanted) == 0 {
		return nil
	}
	for _, n := range nodes {
		r.touching[n] = []*survey{n.survey}
		for _, t := range n.inputs {
			r.touching[t] = append(r.touching[t], n.survey)
		}
		for _, out := range n.Outputs {
			r.touching[out.Tensor] = append(r.touching[out.Tensor], n.survey)
		}
	}
	for ; len(r.wanted) > 0; r.wanted = r.wanted[1:] {
		c := r.wanted[0]
		if r.explore(c); !r.impossible[c] {
			r.choose(c)
		}
	}
	return r.chosen
}

func (a axis) size() ir.Affine {
	if n, ok := a.owner.(*node); ok {
		return n.Loops[a.at].Hi
	}
	return a.owner.(*ir.Tensor).Shape[a.at]
}

// usesOf returns the uses that index an axis, and those that are its variable alone.
func (r *refiner) usesOf(a axis) (asDim, asVar []use) {
	for _, v := range r.touching[a.owner] {
		for _, u := range v.uses {
			if u.dim == a {
				asDim = append(asDim, u)
			}
			if variable, plain := u.variable(); plain && variable == a {
				asVar = append(asVar, u)
			}
		}
	}
	return asDim, asVar
}

// cutsToDivide returns the cuts of the scope's axes after which a is n*q + r
// with r in [0, n), and whether there are any such.
func (in scope) cutsToDivide(a ir.Affine, n int) (cuts []cut, ok bool) {
	rest := ir.Fixed(a.Const).Mod(n)
	reach := 0 // of the inner parts of the variables that are cut
	for _, t := range a.Terms {
		term := ir.Affine{Terms: []ir.Term{t}}
		_, hi, bounded := term.Range(in.bounds)
		switch {
		case t.Coef%n == 0:
		case t.Kind == ir.TermVar && t.Coef > 0 && n%t.Coef == 0 && (!bounded || hi >= n):
			cuts, reach = append(cuts, cut{axis{in.owner, t.ID}, n / t.Coef}), reach+n-t.Coef
		default:
			rest = rest.Add(term)
		}
	}
	if lo, hi, bounded := rest.Range(in.bounds); !bounded || lo < 0 || hi+reach >= n {
		return nil, false
	}
	return cuts, true
}

// directNeeds returns the cuts that must be made with c, and whether c itself is possible.
func (r *refiner) directNeeds(c cut) (needs []cut, ok bool) {
	size := c.size()
	pinned := slices.ContainsFunc(r.touching[c.owner], func(v *survey) bool { return slices.Contains(v.pinned, c.axis) })
	if pinned || !size.Mod(c.inner).Equal(ir.Affine{}) || size.IsFixed() && size.Const <= c.inner {
		return nil, false
	}
	asDim, asVar := r.usesOf(c.axis)
	for _, u := range asDim {
		cuts, ok := u.cutsToDivide(u.index, c.inner)
		if !ok {
			return nil, false
		}
		needs = append(needs, cuts...)
	}
	for _, u := range asVar {
		if u.stores {
			needs = append(needs, cut{u.dim, c.inner})
		}
	}
	return needs, true
}

// explore decides for c, and for all that it needs, whether each is possible.
func (r *refiner) explore(c cut) {
	var failed []cut
	neededBy := map[cut][]cut{}
	for queue := []cut{c}; len(queue) > 0; queue = queue[1:] {
		c := queue[0]
		if _, explored := r.needs[c]; explored {
			continue
		}
		needs, ok := r.directNeeds(c)
		r.needs[c] = needs
		if !ok || slices.ContainsFunc(needs, func(need cut) bool { return r.impossible[need] }) {
			failed = append(failed, c)
			continue
		}
		for _, need := range needs {
			neededBy[need] = append(neededBy[need], c)
		}
		queue = append(queue, needs...)
	}
	for ; len(failed) > 0; failed = failed[1:] {
		if c := failed[0]; !r.impossible[c] {
			r.impossible[c] = true
			failed = append(failed, neededBy[c]...)
		}
	}
}

// choose takes a possible cut with all that it needs, unless one of those axes
// is cut elsewhere in this round. Then the cut waits for the next.
func (r *refiner) choose(c cut) {
	var taken []cut
	for queue := []cut{c}; len(queue) > 0; queue = queue[1:] {
		c := queue[0]
		switch inner := r.chosen.get(c.axis); {
		case inner == c.inner:
		case inner != 0 || r.deferred[c]:
			for _, c := range taken {
				r.chosen.set(c.axis, 0)
				r.deferred[c] = true
			}
			return
		default:
			r.chosen.set(c.axis, c.inner)
			taken, queue = append(taken, c), append(queue, r.needs[c]...)
		}
	}
	// What these variables index alone would be indexed by inner*a + b.
	for _, c := range taken {
		_, asVar := r.usesOf(c.axis)
		for _, u := range asVar {
			r.wanted = append(r.wanted, cut{u.dim, c.inner})
		}
	}
}
