package fold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A declared summary is matched by what a body does. Each way of giving the
// summary's states to the stage's outputs, and of feeding its inputs from the
// body's subexpressions, is a proposal; samples.go runs it beside the body.
// States that no output takes become further outputs: a Horner step merges
// only if each piece also keeps the product of its multipliers.

// Bounds on the search for a proposal, which tries each order of the states with each
// choice of candidates. Past the first or the last of them, the verdict is unknown.
const (
	mostStates     = 6    // which have 720 orders. More, as of an array, are tried only in order and in reverse
	mostCandidates = 10   // smaller parts of a body are not offered as inputs
	mostProposals  = 2000 // for each summary
)

// A Matcher finds declared summaries, and remembers the bodies that it has seen.
type Matcher struct {
	book *rules.Book
	seen map[string]outcome
}

// NewMatcher returns a matcher for the summaries of a theory.
func NewMatcher(book *rules.Book) *Matcher { return &Matcher{book, map[string]outcome{}} }

// A body is a fold's step over placeholders, which stand for what it reads.
type body struct {
	steps []*ir.Expr
	inits []*ir.Expr // nil where the initial value is not a constant
}

// A proposal is a body with a summary's further states and merge, in the order of its outputs.
type proposal struct {
	summary   *properties.DeclaredSummary // nil if the merge was derived
	grounds   Grounds
	citations rules.Citations
	body
	merge     properties.Mergeable
	names     []string // of the further states
	commutes  bool
	spoiled   *ir.Expr  // as in [properties.Widened]
	dropsNaN  bool      // as in [Match]
	landmarks []float64 // the constants about which trials draw
}

// An outcome is what the search found for a body.
type outcome struct {
	found     *proposal // or nil
	exhausted bool
}

// matchBody is [Matcher.Match] for outputs that belong together.
func (m *Matcher) matchBody(s *ir.Stage, constant func(*ir.Expr) *ir.Expr) (_ *Match, exhausted bool) {
	if slices.ContainsFunc(s.Outputs, func(out ir.Output) bool { return rules.Contains(out.Value, rules.UndoesOffset) }) {
		return nil, false
	}
	b, leaves := abstract(s, constant)
	known, ok := m.seen[b.key()]
	if !ok {
		known = m.search(b)
		for _, derive := range []func(body) *proposal{m.ownMerge, m.insertion, m.closure} {
			if known.found == nil {
				known.found = derive(b)
			}
		}
		m.seen[b.key()] = known
	}
	found := known.found
	if found == nil {
		return nil, known.exhausted
	}
	wide, first := *s, s.Outputs[0]
	wide.Outputs = slices.Clone(s.Outputs)
	for i, name := range found.names {
		state := len(s.Outputs) + i
		t := &ir.Tensor{Name: first.Tensor.Name + ":" + name, Type: found.steps[state].Type, Shape: first.Tensor.Shape}
		wide.Outputs = append(wide.Outputs, ir.Output{Tensor: t, Index: first.Index, Init: found.inits[state]})
	}
	for i, step := range found.steps {
		if found.summary == nil || i >= len(s.Outputs) {
			wide.Outputs[i].Value = rules.Bind(step, leaves...)
		}
	}
	return &Match{
		Widened: properties.Widened{Stage: &wide, Merge: &found.merge, Commutes: found.commutes, Rounds: !found.merge.Exact, Spoiled: found.spoiled},
		Grounds: found.grounds, DropsNaN: found.dropsNaN, Citations: found.citations,
	}, false
}

// abstract returns a stage's body, and what its placeholders stand for.
func abstract(s *ir.Stage, constant func(*ir.Expr) *ir.Expr) (b body, leaves []*ir.Expr) {
	var hide func(e *ir.Expr) *ir.Expr
	done := map[ir.Key]*ir.Expr{}
	hide = func(e *ir.Expr) *ir.Expr {
		if done[e.Key()] != nil {
			return done[e.Key()]
		}
		if e.Op == ir.OpConst || e.Op >= ir.OpAdd || e.UsesAcc() {
			args := make([]*ir.Expr, len(e.Args))
			for i, arg := range e.Args {
				args[i] = hide(arg)
			}
			done[e.Key()] = e.WithArgs(args...)
		} else {
			done[e.Key()], leaves = ir.Param(e.Type, len(leaves)), append(leaves, e)
		}
		return done[e.Key()]
	}
	for _, out := range s.Outputs {
		b.steps, b.inits = append(b.steps, hide(out.Value)), append(b.inits, constant(out.Init))
	}
	return b, leaves
}

func (b body) key() string {
	var key strings.Builder
	for i, step := range b.steps {
		fmt.Fprintf(&key, "%x %v;", step.Key(), b.inits[i])
	}
	return key.String()
}

// search returns the first proposal that passes its trial, those with the fewest states first.
func (m *Matcher) search(b body) outcome {
	var result outcome
	summaries := slices.SortedStableFunc(slices.Values(m.book.Theory.Summaries), func(a, b *properties.DeclaredSummary) int {
		return len(a.State) - len(b.State)
	})
	for _, summary := range summaries {
		if len(summary.State) < len(b.steps) {
			continue
		}
		p, exhausted := b.try(summary)
		if p != nil {
			p.citations.Summary(summary)
			return outcome{found: p}
		}
		result.exhausted = result.exhausted || exhausted
	}
	return result
}

// try returns the first way to read the body as a summary that passes its trial.
func (b body) try(summary *properties.DeclaredSummary) (_ *proposal, exhausted bool) {
	budget := mostProposals
	for p, inputs := range b.proposals(summary) {
		if budget--; budget < 0 {
			return nil, true
		}
		if p.passes(inputs) {
			return p, false
		}
	}
	return nil, len(summary.State) > mostStates
}

// proposals yields each well-typed way to read the body as the summary, with the inputs that it chose.
func (b body) proposals(summary *properties.DeclaredSummary) func(yield func(*proposal, []*ir.Expr) bool) {
	candidates := b.candidates()
	takesOutput := func(chosen []int, state int) bool {
		t := b.steps[len(chosen)].Type
		if at, last := len(chosen), len(b.steps)-1; len(summary.State) > mostStates && state != at && state != last-at ||
			len(summary.State) > mostStates && at > 0 && (state == at) != (chosen[0] == 0) && 2*at != last {
			return false
		}
		return !slices.Contains(chosen, state) && fits(summary, summary.State[state], t)
	}
	takesInput := func(chosen []int, i int) bool { return fits(summary, summary.Inputs[len(chosen)], candidates[i].Type) }
	return func(yield func(*proposal, []*ir.Expr) bool) {
		choose(nil, len(b.steps), len(summary.State), takesOutput, func(states []int) bool {
			return choose(nil, len(summary.Inputs), len(candidates), takesInput, func(chosen []int) bool {
				inputs := make([]*ir.Expr, len(chosen))
				for i, c := range chosen {
					inputs[i] = candidates[c]
				}
				p := b.propose(summary, slices.Clone(states), inputs)
				return p == nil || yield(p, inputs)
			})
		})
	}
}

// choose visits each list of n numbers below limit that allow admits, until visit returns false.
func choose(chosen []int, n, limit int, allow func(chosen []int, next int) bool, visit func([]int) bool) bool {
	if len(chosen) == n {
		return visit(chosen)
	}
	for next := range limit {
		if allow(chosen, next) && !choose(append(chosen, next), n, limit, allow, visit) {
			return false
		}
	}
	return true
}

// fits reports whether a summary's variable can have type t.
func fits(summary *properties.DeclaredSummary, v properties.Variable, t ir.DType) bool {
	if v.Type == ir.I1 || t == ir.I1 {
		return v.Type == t
	}
	return v.Type.IsFloat() == t.IsFloat() && slices.Contains(summary.Types, t)
}

// candidates returns what a summary's inputs could be: the subexpressions that
// are free of state, the largest first, and the opposite of each condition.
func (b body) candidates() []*ir.Expr {
	var found []*ir.Expr
	add := func(e *ir.Expr) {
		if !e.UsesAcc() && !slices.ContainsFunc(found, func(old *ir.Expr) bool { return old.Key() == e.Key() }) {
			found = append(found, e)
		}
	}
	for _, step := range b.steps {
		add(step)
	}
	ir.Walk(func(e *ir.Expr) {
		for _, arg := range e.Args {
			if e.UsesAcc() {
				add(arg)
			}
		}
	}, b.steps...)
	for i := 0; i < len(found) && len(found) < mostCandidates; i++ {
		if e := found[i]; e.Type == ir.I1 && e.Op != ir.OpNot {
			add(ir.Apply(ir.OpNot, e))
		}
		for _, arg := range found[i].Args {
			add(arg)
		}
	}
	add(ir.Const(ir.I1, 1))
	return found
}

// propose gives state states[i] to output i. It returns nil if the types do not agree.
func (b body) propose(summary *properties.DeclaredSummary, states []int, inputs []*ir.Expr) *proposal {
	p := &proposal{summary: summary, grounds: BySummary, landmarks: landmarks(summary), body: body{slices.Clone(b.steps), slices.Clone(b.inits)}}
	for state, v := range summary.State {
		if !slices.Contains(states, state) {
			states, p.names = append(states, state), append(p.names, v.Name)
		}
	}
	accs, later := make([]*ir.Expr, len(states)), make([]*ir.Expr, len(states))
	for i, state := range states {
		t := summary.State[state].Type
		like := slices.Concat(b.steps[min(i, len(b.steps)):], b.steps, inputs)
		if at := slices.IndexFunc(like, func(e *ir.Expr) bool { return fits(summary, summary.State[state], e.Type) }); at >= 0 {
			t = like[at].Type
		}
		accs[state], later[state] = ir.Acc(t, i), ir.Param(t, i)
	}
	for i, state := range states {
		t, identity := accs[state].Type, summary.Init[state]
		if stated := summary.For(t); stated != nil {
			identity = stated.Init[state]
		}
		step, merge := retype(summary.Step[state], t, accs, inputs), retype(summary.Merge[state], t, accs, later)
		if step == nil || merge == nil || identity.Type != t {
			return nil
		}
		if i >= len(b.steps) {
			p.steps, p.inits = append(p.steps, step), append(p.inits, identity)
		}
		p.merge.Identity, p.merge.Merge = append(p.merge.Identity, identity), append(p.merge.Merge, merge)
	}
	return p
}

// retype returns a summary's formula over other states and inputs, with each
// constant in the type that its place needs. It returns nil if two operands disagree.
func retype(e *ir.Expr, want ir.DType, accs, params []*ir.Expr) *ir.Expr {
	ok := true
	as := func(e *ir.Expr, t ir.DType) *ir.Expr {
		if e.Op == ir.OpConst && e.Type != t {
			return ir.Number(t, e.Type.Float(e.Bits))
		}
		ok = ok && e.Type == t
		return e
	}
	e = as(e.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch e.Op {
		case ir.OpAcc:
			return accs[e.Bits]
		case ir.OpParam:
			return params[e.Bits]
		case ir.OpConst:
			return e
		case ir.OpConvert, ir.OpConvertU:
			all := slices.Concat(accs, params)
			if at := slices.IndexFunc(all, func(v *ir.Expr) bool { return v.Type != ir.I1 && v.Type.IsFloat() == e.Type.IsFloat() }); at >= 0 {
				return ir.Cast(e.Op, all[at].Type, e.Args[0])
			}
			return e
		}
		args := slices.Clone(e.Args)
		alike := args
		if e.Op == ir.OpSelect {
			alike = args[1:]
		}
		if at := slices.IndexFunc(alike, func(arg *ir.Expr) bool { return arg.Op != ir.OpConst }); at >= 0 && e.Op != ir.OpPowI {
			for i := range alike {
				alike[i] = as(alike[i], alike[at].Type)
			}
		}
		return ir.Apply(e.Op, args...)
	}), want)
	if !ok {
		return nil
	}
	return e
}
