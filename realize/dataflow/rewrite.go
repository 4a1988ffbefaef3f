package dataflow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize/directive"
)

// A Rewrite is an application of laws in a schedule: nodes that stand for some
// folds of the source, and always share a kernel. Laws hold over the reals, so
// each tile tests that its values are finite, and otherwise runs the folds as written.
type Rewrite struct {
	Online bool // whether it is a summary, with an axis to stream
	Folds  []*ir.Stage
	Nodes  []*Node // blockwise, then finishing, then asWritten
	Finite []*ir.Tensor
	Void   bool // whether it is unsafe where it stands, so that every tile runs as written
	Drift  func(fold *ir.Stage, blocks, parts int) float64
	Join   *properties.Join // or nil

	contracts Contracts
}

func install(g *Graph, r *Rewrite) {
	r.contracts = g.Contracts
	for _, n := range r.Nodes {
		n.Rewrite = r
		g.add(n)
	}
}

// CheckDrift refuses a rewrite whose error, so cut, is over the budget.
func (r *Rewrite) CheckDrift(blocks, parts int) error {
	for _, fold := range r.Folds {
		if err := r.contracts.covers(r.Drift(fold, blocks, parts), fold); err != nil {
			return err
		}
	}
	return nil
}

// LongestBlock halves a summary's axis until its drift is within the budget. If it never is, it returns the whole.
func (r *Rewrite) LongestBlock(extent int) int {
	for block := extent; block > 1; block = (block + 1) / 2 {
		if r.CheckDrift((extent+block-1)/block, 1) == nil {
			return block
		}
	}
	return extent
}

// Replace puts one of a fold's other forms in its place. A form that needs no
// guard is just other stages; otherwise its last stage is a rewrite. The
// producers that it sees through go too, unless something else reads them.
func Replace(g *Graph, step directive.Step) error {
	n, err := g.Find(step.Names[0])
	if err != nil {
		return err
	}
	if !slices.Contains(g.Source.Stages, n.Stage) || n.Role != Ordinary {
		return errors.New("the stage comes from a rewrite, and drift is bounded only against the source")
	}
	forms := g.forms(n.Stage, algebra.Narrows(step.Names[1]))
	i := slices.IndexFunc(forms, func(f algebra.Form) bool { return f.Name == step.Names[1] })
	if i < 0 {
		return errors.New("no such form was derived for this stage")
	}
	form := forms[i]
	for _, s := range form.Through {
		if seen := g.named[s.Name()]; seen == nil || seen.Stage != s {
			return fmt.Errorf("%s has been rewritten already", s.Name())
		}
	}
	refusal := g.licenseForm(form, n.Stage)
	// A narrower type has no fallback. Its user has asked for it twice: by the budget and by the plan.
	void, insisted := len(form.Finite) > 0 && overrides(g, step, refusal), form.Narrows && g.Given && errors.Is(refusal, errUnsafe)
	if refusal != nil && !void && !insisted {
		return refusal
	}
	stages, source, inputs := form.Stages, n.Stage, n.Inputs
	r := &Rewrite{Folds: []*ir.Stage{source}, Finite: form.Finite, Void: void, Drift: func(*ir.Stage, int, int) float64 { return form.Drift }}
	if last := len(stages) - 1; len(r.Finite) > 0 {
		stages, r.Nodes = stages[:last], append([]*Node{{Stage: stages[last], Role: Finishing, Axis: -1}}, fallbackOf(cmp.Or(form.Boxed, source), form.Through)...)
	} else {
		g.Spent = append(g.Spent, Drift{SourceOf(source), form.Drift})
	}
	g.remove(n)
	for _, stage := range stages {
		g.add(&Node{Stage: stage, Axis: -1, Guards: slices.Contains(form.Guard, stage)})
	}
	install(g, r)
	g.sweep(inputs)
	return nil
}

// These bound the search for how many blocks a drift budget allows.
const fewBlocks, mostBlocks = 64, 1 << 30

// Uncovered returns when a summary's drift is not within the budget, if its axis has a dynamic
// size and blocks of a length: where every condition of one list is >= 0. Its guard must then fail.
func (r *Rewrite) Uncovered(size ir.Affine, block int) (cases [][]ir.Affine) {
	if size.IsFixed() {
		return nil
	}
	fits := func(blocks int) bool { return r.CheckDrift(blocks, 1) == nil }
	// A few blocks may have no bound; beyond those, each adds to it.
	fewest, most := 2, 1
	for fewest < fewBlocks && !fits(fewest) {
		fewest++
	}
	if fits(fewest) {
		most = fewest
		for step := mostBlocks; step > 0; step /= 2 {
			if fits(most + step) {
				most += step
			}
		}
	}
	cases = append(cases, []ir.Affine{size.Times(-1)}, []ir.Affine{size.Plus(-most*block - 1)})
	if !fits(1) {
		cases = append(cases, []ir.Affine{ir.Fixed(block).Sub(size)})
	}
	if fewest > 2 {
		cases = append(cases, []ir.Affine{size.Plus(-block - 1), ir.Fixed((fewest - 1) * block).Sub(size)})
	}
	return cases
}

// Side returns the state that a tensor of the join stands for, and 0 for its
// earlier side or 1 for its later.
func (r *Rewrite) Side(t *ir.Tensor) (state *ir.Tensor, side int) {
	for _, s := range r.Join.State {
		if i := slices.Index([]*ir.Tensor{s.Left, s.Right}, t); i >= 0 {
			return s.Tensor, i
		}
	}
	return nil, 0
}
