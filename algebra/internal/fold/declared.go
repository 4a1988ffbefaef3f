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
// body's subexpressions, is a proposal; trial.go runs it beside the body.
// States that no output takes become further outputs: a Horner step merges
// only if each piece also keeps the product of its multipliers.

// Bounds on the search for a proposal.
const (
	mostStates     = 6
	mostCandidates = 10
	mostProposals  = 2000
)

// A Match is a declared summary that merges a fold.
type Match struct {
	Summary  *properties.DeclaredSummary
	Commutes bool // whether the pieces may be merged in any order
	properties.Widened
}

// A Matcher finds declared summaries, and remembers the bodies that it has seen.
type Matcher struct {
	book *rules.Book
	seen map[string]*proposal
}

// NewMatcher returns a matcher for the summaries of a theory.
func NewMatcher(book *rules.Book) *Matcher { return &Matcher{book, map[string]*proposal{}} }

// A body is a fold's step over placeholders, which stand for what it reads.
type body struct {
	steps []*ir.Expr
	inits []*ir.Expr // nil where the initial value is not a constant
}

// A proposal is a body with a summary's further states and merge, in the order of its outputs.
type proposal struct {
	summary *properties.DeclaredSummary
	body
	merge     properties.Mergeable
	names     []string // of the further states
	commutes  bool
	landmarks []float64 // the constants about which trials draw
}

// Match returns the declared summary that merges a regular fold, or nil. Given an
// initial value, constant returns the constant that it is, or nil.
func (m *Matcher) Match(s *ir.Stage, constant func(*ir.Expr) *ir.Expr) *Match {
	if slices.ContainsFunc(s.Outputs, func(out ir.Output) bool { return out.Init == nil && out.Value.UsesAcc() }) {
		return nil
	}
	b, leaves := abstract(s, constant)
	found, ok := m.seen[b.key()]
	if !ok {
		found = m.search(b)
		m.seen[b.key()] = found
	}
	if found == nil {
		return nil
	}
	wide := *s
	wide.Outputs = slices.Clone(s.Outputs)
	for i, name := range found.names {
		first, state := s.Outputs[0], len(s.Outputs)+i
		step := found.steps[state]
		wide.Outputs = append(wide.Outputs, ir.Output{
			Tensor: &ir.Tensor{Name: first.Tensor.Name + ":" + name, Type: step.Type, Shape: first.Tensor.Shape},
			Index:  first.Index, Value: rules.Bind(step, leaves...), Init: found.merge.Identity[state],
		})
	}
	return &Match{found.summary, found.commutes, properties.Widened{Stage: &wide, Merge: &found.merge}}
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
func (m *Matcher) search(b body) *proposal {
	spellings := []body{b}
	if acc := ir.Acc(b.steps[0].Type, 0); len(b.steps) == 1 {
		if _, isRing := m.book.Ring(acc.Type); isRing {
			if slope, rest, ok := affine(b.steps[0], acc); ok {
				spellings = append(spellings, body{[]*ir.Expr{ir.Apply(ir.OpAdd, ir.Apply(ir.OpMul, acc, slope), rest)}, b.inits})
			}
		}
	}
	budget := mostProposals
	for states := len(b.steps); states <= mostStates; states++ {
		for _, summary := range m.book.Theory.Summaries {
			if len(summary.State) != states {
				continue
			}
			for i, spelling := range spellings {
				for p, inputs := range spelling.proposals(summary) {
					if budget--; budget < 0 {
						return nil
					}
					if p.passes(inputs) {
						p.merge.Exact = p.merge.Exact && (i == 0 || !b.steps[0].Type.IsFloat())
						return p
					}
				}
			}
		}
	}
	return nil
}

// proposals yields each well-typed way to read the body as the summary, with the inputs that it chose.
func (b body) proposals(summary *properties.DeclaredSummary) func(yield func(*proposal, []*ir.Expr) bool) {
	candidates := b.candidates()
	takesOutput := func(chosen []int, state int) bool {
		t := b.steps[len(chosen)].Type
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
	p := &proposal{summary: summary, landmarks: landmarks(summary), body: body{slices.Clone(b.steps), slices.Clone(b.inits)}}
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
