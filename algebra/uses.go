package algebra

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/form/bylaw"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/properties/indexed"
)

// A Use is what has come of a user's law or summary in one graph.
type Use struct {
	Subject string // such as "law pairwise"
	Span    ir.Span
	Sites   []Site
	// Why says why it gains nothing, and is empty if it may. It starts with "never matched", "no bound" or "not cheaper".
	Why string
}

// A Site is a stage that has a rewrite by a law or a summary.
type Site struct {
	Stage *ir.Stage
	Form  string // or "" for a merge, or for the one pass of a chain
}

// Uses returns those of the laws and summaries that the prelude lacks, in a graph in normal form.
// It leaves out the laws that only compare, which no rewrite needs to cite.
func (an *Analysis) Uses() (uses []*Use) {
	theory, prelude := an.algebra.book.Theory, properties.Prelude()
	g := sync.OnceValue(func() *form.Graph { return form.NewGraph(an.graph) })
	for _, law := range theory.Laws {
		if !slices.Contains(prelude.Laws, law) && law.Right.Key() != ir.Const(ir.I1, 1).Key() {
			uses = append(uses, &Use{Subject: "law " + law.Name, Span: law.Span})
		}
	}
	laws := len(uses)
	for _, summary := range theory.Summaries {
		if !slices.Contains(prelude.Summaries, summary) {
			uses = append(uses, &Use{Subject: "summary " + summary.Name, Span: summary.Span})
		}
	}
	if len(uses) > 0 {
		an.findSites(g(), uses)
	}
	for i, u := range uses {
		switch {
		case len(u.Sites) > 0:
			u.Why = ""
		case u.Why != "":
		case i < laws:
			u.Why = "never matched: " + cmp.Or(an.algebra.book.NearestMiss(u.Span), "no fold has a side of it between its data and a value that could leave the fold")
		default:
			u.Why = "never matched: " + an.unmerged()
		}
	}
	for _, law := range theory.Indexed {
		if !slices.Contains(prelude.Indexed, law) {
			uses = append(uses, an.useOf(g(), law))
		}
	}
	return uses
}

// findSites gives each use the rewrites that cite it, or the reason why one has no bound.
func (an *Analysis) findSites(g *form.Graph, uses []*Use) {
	note := func(cites func(ir.Span) bool, site Site, unbounded string) {
		for _, u := range uses {
			if cites(u.Span) && unbounded != "" {
				u.Why = fmt.Sprintf("no bound: on line %d, %s", site.Stage.Span().Line(), unbounded)
			} else if cites(u.Span) && !slices.Contains(u.Sites, site) {
				u.Sites = append(u.Sites, site)
			}
		}
	}
	for _, c := range an.Chains() {
		if c.Summary == nil {
			continue
		}
		unbounded := ""
		for _, account := range c.derived.Folds {
			unbounded = cmp.Or(unbounded, account.Unbounded)
		}
		for i, account := range c.derived.Folds {
			note(account.Citations.Cites, Site{Stage: c.Folds[i]}, unbounded)
		}
	}
	for _, s := range an.graph.Stages {
		unbounded := ""
		if f := an.Facts(s); f.Widened != nil && f.Widened.Rounds {
			if _, err := f.Pieces(); err != nil {
				unbounded = err.Error()
			}
		}
		note(an.Facts(s).citations().Cites, Site{Stage: s}, unbounded)
		for _, f := range an.algebra.forms(g, properties.Contract{}, s, anyForm) {
			note(f.citations.Cites, Site{s, f.Name}, "")
		}
	}
}

// unmerged says which fold a summary could have served.
func (an *Analysis) unmerged() string {
	for _, s := range an.graph.Stages {
		if f := an.Facts(s); f.blocked != nil && f.match == nil {
			return fmt.Sprintf("the nearest is the fold on line %d, which has no merge, but its step computes something else from %s",
				s.Span().Line(), counted(len(s.Outputs), "state"))
		}
	}
	return "every fold has a merge without it"
}

func (an *Analysis) useOf(g *form.Graph, law *indexed.Law) *Use {
	u, saves := &Use{Subject: "law " + law.Name, Span: law.Span}, false
	var nearest bylaw.Miss
	var line int
	for _, s := range an.graph.Stages {
		f := an.algebra.lawFold(g, properties.Contract{}, s)
		if f == nil {
			continue
		}
		switch other, miss := an.algebra.lawForm(f, law); {
		case other != nil:
			u.Sites, saves = append(u.Sites, Site{s, other.Name}), saves || other.savesWork(s)
			u.Why = fmt.Sprintf("not cheaper: on line %d it takes %.3g operations, against %.3g as written",
				s.Span().Line(), CostOf(other.Stages).Work, CostOf(append(slices.Clip(other.Through), s)).Work)
		case miss.Matched && !nearest.Matched || miss.Matched == nearest.Matched && miss.Progress > 0 && miss.Progress >= nearest.Progress:
			nearest, line = miss, s.Span().Line()
		}
	}
	switch {
	case saves:
		u.Why = ""
	case len(u.Sites) > 0:
	case nearest.Matched:
		u.Why = fmt.Sprintf("no bound: it matches on line %d, but %s", line, nearest.Reason())
	case nearest.Reason != nil:
		u.Why = fmt.Sprintf("never matched: the nearest is line %d, but %s", line, nearest.Reason())
	default:
		u.Why = "never matched: no op ends as its left side does, " + law.Format(law.Left)
	}
	return u
}
