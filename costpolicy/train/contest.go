package train

// A contest is a heat as the networks see it. Records hold only steps, so the kernels are built and costed anew.

import (
	"context"
	"math"
	"slices"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/costpolicy/internal/feature"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/costpolicy/internal/nn"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A contest is the measured ways to compute one part of a program. The first is the analytic model's.
type contest struct {
	*record
	share        float64
	isOfOutlines bool             // and not of one kernel's variants
	vectors      []feature.Vector // of the nests of all the entries
	nests        *nn.Matrix       // the same, standardized
	terms        []float64        // their analytic seconds
	ends         []int            // of each entry's nests
	times        []float64        // the logarithm of each entry's seconds
}

// contests returns those of some records, which it builds once.
func (r *run) contests(ctx context.Context, m *learned.Model, records []*record) (all []*contest, _ error) {
	unread := slices.DeleteFunc(slices.Clone(records), func(record *record) bool { return r.read[record] != nil })
	read, err := inParallel(ctx, r, "reading measurements", len(unread), func(i int) ([]*contest, error) { return contestsOf(unread[i], m) })
	for i := 0; err == nil && i < len(unread); i++ {
		r.read[unread[i]] = read[i]
	}
	for _, record := range records {
		all = append(all, r.read[record]...)
	}
	return all, err
}

// A reader builds the kernels of one record.
type reader struct {
	*record
	*learned.Describer
	planner   *analytic.Planner
	schedules map[int]*realize.Schedule // of each graph; nil if a step is refused
}

// contestsOf leaves out what this version cannot take or cost.
func contestsOf(r *record, m *learned.Model) ([]*contest, error) {
	planner, err := r.planner()
	if err != nil {
		return nil, err
	}
	from, contests := &reader{r, m.Describer(), planner, map[int]*realize.Schedule{}}, []*contest{}
	for _, h := range r.Contests {
		c, build := &contest{record: r, share: h.Share, isOfOutlines: len(h.Entries) > 0 && h.Entries[0].Counts != nil}, from.kernels
		if h.Hull != "" {
			build = from.hull(h)
		}
		for i, e := range h.Entries {
			if kernels := build(e); len(kernels) > 0 && (e.Counts == nil || len(e.Counts) == len(kernels)) {
				from.add(c, e, kernels)
			} else if i == 0 {
				break
			}
		}
		if len(c.times) > 1 {
			contests = append(contests, c)
		}
	}
	return contests, nil
}

func (r *reader) add(c *contest, e entry, kernels []*kernel.Kernel) {
	for i, k := range kernels {
		audit := r.planner.Audit(k)
		runs := audit.Runs
		if e.Counts != nil {
			runs *= float64(e.Counts[i])
		}
		for nest, term := range learned.Terms(audit) {
			n := &audit.Nests[nest]
			c.vectors, c.terms = append(c.vectors, r.Describe(feature.Nest(r.planner, audit, n), n)), append(c.terms, runs*term)
		}
	}
	c.ends, c.times = append(c.ends, len(c.terms)), append(c.times, math.Log(e.Seconds))
}

func (r *reader) schedule(graph int) *realize.Schedule {
	if _, known := r.schedules[graph]; !known {
		steps, err := realize.ParseSteps("", r.Graphs[graph])
		s := r.planner.Space.Start()
		for i := 0; err == nil && i < len(steps); i++ {
			err = s.Do(steps[i])
		}
		if r.schedules[graph] = s; err != nil {
			r.schedules[graph] = nil
		}
	}
	return r.schedules[graph]
}

// kernels returns those of an entry that a call runs, or nil.
func (r *reader) kernels(e entry) (kernels []*kernel.Kernel) {
	s := r.schedule(e.Graph)
	steps, err := realize.ParseSteps("", e.Steps)
	if s == nil || err != nil || len(steps) == 0 || steps[0].Verb != "fuse" {
		return nil
	}
	for _, step := range steps {
		if step.Verb == "fuse" {
			kernels = append(kernels, group(s, step.Names))
		}
		if k := kernels[len(kernels)-1]; k == nil || step.Verb != "fuse" && realize.Take(k, step) != nil {
			return nil
		}
	}
	kernels = slices.DeleteFunc(kernels, func(k *kernel.Kernel) bool { return k.Nodes()[0].IsConstant() })
	if slices.ContainsFunc(kernels, func(k *kernel.Kernel) bool { return !analytic.IsArrangeable(k) }) {
		return nil
	}
	return kernels
}

// group returns the plain kernel of some stages, or nil.
func group(s *realize.Schedule, names []string) *kernel.Kernel {
	nodes := make([]*dataflow.Node, len(names))
	for i, name := range names {
		var err error
		if nodes[i], err = s.Graph.Find(name); err != nil {
			return nil
		}
	}
	if k, err := s.Kernels.Group(nodes...); err == nil {
		return k
	}
	return nil
}

// hull returns what builds the entries of a hull's heat. It builds none unless the analytic plan still has that hull.
func (r *reader) hull(h heat) func(entry) []*kernel.Kernel {
	var bare *kernel.Kernel
	if outline, err := r.planner.Outline(nil, false, nil); err == nil {
		for _, k := range outline.Kernels {
			if k.Outer != nil && k.Bare.Root().Name == h.Hull && stepsOf(k.Outer) == h.Outer {
				bare = k.Bare
			}
		}
	}
	return func(e entry) []*kernel.Kernel {
		steps, err := realize.ParseSteps("", e.Steps)
		if bare == nil || err != nil {
			return nil
		}
		k := bare.Clone()
		for _, step := range steps {
			if step.Verb != "fuse" && realize.Take(k, step) != nil {
				return nil
			}
		}
		return []*kernel.Kernel{k}
	}
}
