package train

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/corpus/randomdata"
	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/episode"
	"github.com/lawloom/lawloom/costpolicy/internal/search"
	"github.com/lawloom/lawloom/costpolicy/train/programs"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A record is what one machine has measured of one program. It holds steps as text, and nothing of any model.
type record struct {
	Seed       uint64         `json:"seed"`
	Family     string         `json:"family,omitempty"`
	Sizes      map[string]int `json:"sizes,omitempty"`
	Machine    machine        `json:"machine"`
	Reinforced bool           `json:"reinforced,omitempty"` // whether the policy drew the variants, to be paid for them
	Trials     int            `json:"trials"`               // how many plans were run
	// Graphs has the steps of each outline that come before the kernels.
	Graphs   []string `json:"graphs"`
	Contests []heat   `json:"contests"`

	data []byte // the program
}

// A machine is an [ir.Target], with the keys that the file gives it.
type machine struct {
	CPU     string `json:"cpu"`
	Model   string `json:"cpu_model"`
	ISA     ir.ISA `json:"isa"`
	Threads int    `json:"threads"`
	L1      int    `json:"l1_bytes"`
	L2      int    `json:"l2_bytes"`
	L3      int    `json:"l3_bytes"`
	BF16    bool   `json:"bf16"`
	VNNI    bool   `json:"vnni"`
}

// A heat is the times of some ways to compute one part of a program. The first is the analytic model's.
type heat struct {
	Share float64 `json:"share"` // of a call
	// Hull names the statement, if the part is its hull, and Outer has the steps of the loop nest around that.
	Hull    string  `json:"hull,omitempty"`
	Outer   string  `json:"outer,omitempty"`
	Entries []entry `json:"entries"`
}

// An entry is the steps of some kernels, and their time together.
type entry struct {
	Graph   int     `json:"graph,omitempty"`
	Steps   string  `json:"steps"`
	Counts  []int   `json:"counts,omitempty"` // how many there are of each kernel, unless one
	Seconds float64 `json:"seconds"`
}

func (r *record) program() programs.Program {
	return programs.Program{Family: fmt.Sprint("program ", r.Seed), Data: r.data, Sizes: r.Sizes}
}

func (r *record) isSound() bool {
	for _, h := range r.Contests {
		for _, e := range h.Entries {
			if e.Seconds <= 0 || h.Share <= 0 || e.Graph < 0 || e.Graph >= len(r.Graphs) || slices.ContainsFunc(e.Counts, func(n int) bool { return n < 1 }) {
				return false
			}
		}
	}
	m := r.Machine
	return (m.ISA == ir.AVX2 || m.ISA == ir.AVX512) && min(m.Threads, m.L1, m.L2, m.L3) > 0
}

// spaceOf returns the plans of a program, under the prelude and the default budgets.
func spaceOf(p programs.Program, target ir.Target) (*realize.Space, error) {
	g, err := p.Graph()
	if err != nil {
		return nil, err
	}
	unread := make([]*ir.Array, len(g.Args)) // only the weights need values
	for i := range unread {
		unread[i] = &ir.Array{}
	}
	randomdata.Fill(g, unread, false, 0)
	return realize.NewSpace(normal.Form(g), properties.Prelude(), target, realize.Budget{})
}

func (r *record) planner() (*analytic.Planner, error) {
	space, err := spaceOf(r.program(), ir.Target(r.Machine))
	if err != nil {
		return nil, err
	}
	return analytic.New(space), nil
}

func (r *record) start() (*episode.State, error) {
	planner, err := r.planner()
	if err != nil {
		return nil, err
	}
	return episode.Start(planner, false)
}

func textOf(steps realize.Plan) string {
	var lines []string
	for _, step := range steps {
		lines = append(lines, step.String())
	}
	return strings.Join(lines, ";")
}

func stepsOf(k *kernel.Kernel) string { return textOf(realize.StepsOf(k)) }

// rounded keeps the digits that a timing has.
func rounded(x float64, digits int) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
	return x
}

const (
	// leastShare is that of a call, below which a part is not worth keeping.
	leastShare = 0.004
	// mostRivals is in how many kinds of kernel two outlines may differ, to be compared.
	mostRivals = 10
)

// note adds what a search has found, given the seconds of its start.
func (r *record) note(s *search.Search, seconds float64) {
	noted, first := map[*search.Site]bool{}, s.Branches()[0]
	for _, b := range s.Branches() {
		for class, site := range b.Sites {
			if !noted[site] && (b == first || b.Start.Outline.Classes[class][0].Outer == nil) {
				noted[site] = r.noteVariants(b, class, seconds)
			}
		}
		if b == first || b.Start.HasHulls() || first.Start.HasHulls() {
			continue
		}
		without, ok := beyond(first, b, seconds)
		if with, alsoOK := beyond(b, first, seconds); ok && alsoOK && without.Seconds >= leastShare*seconds {
			without.Graph, with.Graph = r.graphOf(first), r.graphOf(b)
			r.Contests = append(r.Contests, heat{Share: rounded(without.Seconds/seconds, 2), Entries: []entry{without, with}})
		}
	}
}

func (r *record) graphOf(b *search.Branch) int {
	text := textOf(b.Start.Outline.Schedule.Rewrites())
	if !slices.Contains(r.Graphs, text) {
		r.Graphs = append(r.Graphs, text)
	}
	return slices.Index(r.Graphs, text)
}

// noteVariants adds the heat of a class, and reports whether it was worth that.
func (r *record) noteVariants(b *search.Branch, class int, seconds float64) bool {
	site, first, k := b.Sites[class], b.Start.Kernels[class], b.Start.Outline.Classes[class][0]
	if _, timed := site.Find(first); !timed || len(site.Timed) < 2 || b.Share(class) < leastShare {
		return false
	}
	h := heat{Share: rounded(b.Share(class), 2), Entries: make([]entry, 1)}
	if k.Outer != nil {
		h.Hull, h.Outer = k.Bare.Root().Name, stepsOf(k.Outer)
	}
	graph := r.graphOf(b)
	for _, t := range site.Timed {
		if e := (entry{graph, stepsOf(t.Variant.On(k)), nil, rounded(seconds*math.Exp(t.Time), 3)}); t.Variant == first {
			h.Entries[0] = e
		} else if !t.Failed() {
			h.Entries = append(h.Entries, e)
		}
	}
	slices.SortFunc(h.Entries[1:], func(a, b entry) int { return strings.Compare(a.Steps, b.Steps) }) // which compresses well
	r.Contests = append(r.Contests, h)
	return true
}

// beyond returns the kernels that one outline has and another lacks, as they start, if those are few and have been timed.
func beyond(b, other *search.Branch, seconds float64) (e entry, ok bool) {
	var steps []string
	for class, members := range b.Start.Outline.Classes {
		count := len(members)
		if i := slices.Index(other.Sites, b.Sites[class]); i >= 0 {
			count -= len(other.Start.Outline.Classes[i])
		}
		if time, timed := b.Sites[class].Find(b.Start.Kernels[class]); count > 0 && !timed {
			return e, false
		} else if count > 0 {
			steps, e.Counts, e.Seconds = append(steps, stepsOf(members[0].Arranged)), append(e.Counts, count), e.Seconds+float64(count)*seconds*math.Exp(time)
		}
	}
	e.Steps, e.Seconds = strings.Join(steps, ";"), rounded(e.Seconds, 3)
	return e, 0 < len(steps) && len(steps) <= mostRivals
}
