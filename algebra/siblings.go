package algebra

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// siblingReach is through how many maps two folds may run along the same data and still be
// siblings: a cast and a square, as in the mean of x and that of x².
const siblingReach = 2

// A track is a dimension of a tensor that a fold's axis runs along.
type track struct {
	tensor *ir.Tensor
	dim    int
}

func (f *finder) siblings() (groups []*Chain) {
	for _, members := range f.abreast(nil) {
		if len(members) < 2 || len(members) > mostFolds {
			continue
		}
		if c := f.derive(members); c != nil && c.Summary != nil && !c.dependent() {
			groups = append(groups, c)
		}
	}
	return groups
}

// abreast groups the mergeable folds that share a track, or one of the chains.
func (f *finder) abreast(chains []*Chain) (groups [][]member) {
	links, onTrack := newLinks(chains), map[track]member{}
	for _, s := range f.analysis.graph.Stages {
		if f.analysis.Facts(s).merge() == nil {
			continue
		}
		m := member{s, slices.Collect(s.Reductions().All)[0]}
		for _, t := range f.tracks(s, m.axis, siblingReach) {
			if other, ok := onTrack[t]; ok && other.extent().Equal(m.extent()) {
				links.join(other, m)
			}
			onTrack[t] = m
		}
	}
	for _, group := range links.groups() {
		groups = append(groups, f.ordered(group))
	}
	return groups
}

// tracks returns the dimensions that one of a stage's loops runs along, there and in the maps before it.
func (f *finder) tracks(s *ir.Stage, loop, reach int) (found []track) {
	ir.Walk(func(e *ir.Expr) {
		dim := slices.IndexFunc(e.Index, ir.Var(loop).Equal)
		if e.Op != ir.OpRead || dim < 0 {
			return
		}
		found = append(found, track{e.Tensor, dim})
		if from := f.analysis.producers[e.Tensor]; from != nil && reach > 0 && f.analysis.isMap(from) && len(from.Outputs) == 1 {
			if inner, ok := from.Outputs[0].Index[dim].AsVar(); ok {
				found = append(found, f.tracks(from, inner, reach-1)...)
			}
		}
	}, s.Outputs[0].Value)
	return found
}

// links is a partition of members, by union and find.
type links struct {
	parent map[member]member
	order  []member
}

// newLinks returns the partition in which each chain's folds are together.
func newLinks(chains []*Chain) *links {
	l := &links{parent: map[member]member{}}
	for _, c := range chains {
		members := c.members()
		for _, m := range members[1:] {
			l.join(members[0], m)
		}
	}
	return l
}

func (l *links) root(m member) member {
	parent, ok := l.parent[m]
	switch {
	case !ok:
		l.parent[m], l.order = m, append(l.order, m)
	case parent != m:
		l.parent[m] = l.root(parent)
	}
	return l.parent[m]
}

func (l *links) has(m member) bool { return l.parent[m].stage != nil }

func (l *links) join(a, b member) {
	root := l.root(a)
	l.parent[l.root(b)] = root
}

// groups returns the parts, in the order in which they were first seen.
func (l *links) groups() (groups [][]member) {
	at := map[member]int{}
	for _, m := range l.order {
		root := l.root(m)
		if _, ok := at[root]; !ok {
			at[root], groups = len(groups), append(groups, nil)
		}
		groups[at[root]] = append(groups[at[root]], m)
	}
	return groups
}
