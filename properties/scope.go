package properties

import (
	"maps"

	"github.com/lawloom/lawloom/grammar"
	"github.com/lawloom/lawloom/ir"
)

// A scope is the functions, classes, patterns and contracts that a file can name. It turns
// resolved declarations that use them into the theory's.
type scope struct {
	classes   map[string]*Class
	contracts map[string]Contract
	functions map[string]*grammar.Function
	// incomplete says that names may be missing because of an error already reported.
	incomplete bool
}

func newScope() *scope {
	return &scope{classes: map[string]*Class{}, contracts: map[string]Contract{}, functions: map[string]*grammar.Function{}}
}

func (s *scope) include(other *scope) {
	maps.Copy(s.classes, other.classes)
	maps.Copy(s.contracts, other.contracts)
	maps.Copy(s.functions, other.functions)
	s.incomplete = s.incomplete || other.incomplete
}

func (s *scope) names() grammar.Scope {
	names := grammar.Scope{Functions: s.functions, Incomplete: s.incomplete}
	for name, c := range s.classes {
		if c.Pattern {
			names.Patterns = append(names.Patterns, name)
		} else {
			names.Classes = append(names.Classes, name)
		}
	}
	for name := range s.contracts {
		names.Contracts = append(names.Contracts, name)
	}
	return names
}

// formulaKinds gives the kind of formula that a word or an operator makes.
var formulaKinds = map[string]FormulaKind{
	"state": BoundedState, "working_set": BoundedWorkingSet,
	"folds": Folds, "reduction": Folds, "contraction": Folds, "elementwise": Elementwise, "sparse": Sparse,
	"&": AllOf, "|": AnyOf, "then": Then, "beside": Beside, "within": Within,
}

func (s *scope) formula(f *grammar.File, e *grammar.Expr) *Formula {
	word := e.Word.Text
	out := &Formula{Kind: formulaKinds[word], Span: f.ExprSpan(e)}
	switch {
	case e.Form == grammar.Brackets:
		return s.formula(f, e.Args[0])
	case e.Form == grammar.Infix:
		out.Args = []*Formula{s.formula(f, e.Args[0]), s.formula(f, e.Args[1])}
	case e.Form == grammar.Call && word == "bounded":
		out.Kind = formulaKinds[e.Args[0].Word.Text]
	case e.Form == grammar.Call && word == "cheaper":
		out.Kind, out.Way = Cheaper, e.Args[0].Word.Text
	case e.Form == grammar.Call:
		for _, arg := range e.Args {
			out.Ops = append(out.Ops, ir.OpNamed(arg.Function))
		}
	case s.classes[word] != nil:
		out.Kind, out.Class = InClass, s.classes[word]
	case word == "contraction":
		out.Ops = []ir.Op{ir.OpAdd, ir.OpMul}
	case out.Kind == Has:
		out.Property = Property(word)
	}
	return out
}

func (s *scope) drift(text string) Contract {
	if named, ok := s.contracts[text]; ok {
		return named
	}
	contract, _ := ParseContract(text) // it was resolved
	return contract
}

func (s *scope) policy(f *grammar.File, p *grammar.Policy) *Policy {
	policy := &Policy{Name: p.Name.Text, Span: f.Span(p.Name)}
	if p.For != nil {
		policy.For = s.classes[p.For.Text]
	}
	for _, setting := range p.Settings {
		switch setting.Name.Text {
		case "memory":
			policy.Memory = setting.Bytes
		case "drift":
			policy.Drift = s.drift(setting.Value.Text)
		case "prefer":
			policy.Prefer = append(policy.Prefer, Preference(setting.Value.Text))
		case "require":
			policy.Require = append(policy.Require, Realization(setting.Value.Text))
		}
	}
	return policy
}
