package algebra

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/properties"
)

// A Status is the outcome of a question. Only Yes licenses anything.
type Status uint8

// The outcomes, in the order that a conjunction takes the least of.
const (
	No      Status = iota // every law and summary was tried, and none leads there
	Unknown               // the search ran out of steps, or does not cover this kind of stage
	Yes
)

// String returns "no", "unknown" or "yes".
func (s Status) String() string { return [...]string{"no", "unknown", "yes"}[s] }

// A Verdict is whether a computation has a property or is in a class.
type Verdict struct {
	Name   string
	Status Status

	why func() *properties.Derivation // most are never asked for
}

// Derivation returns the grounds of the verdict, or what stands in its way.
func (v Verdict) Derivation() *properties.Derivation {
	why := *v.why()
	why.Claim = fmt.Sprintf("%s: %s, %s", v.Name, v.Status, why.Claim)
	return &why
}

// Reason returns the verdict's grounds in a clause.
func (v Verdict) Reason() string { return v.why().Claim }

// because returns a verdict with a reason that needs no further grounds.
func because(status Status, reason string) Verdict {
	return Verdict{Status: status, why: func() *properties.Derivation { return &properties.Derivation{Claim: reason} }}
}

// either returns the first reason with Yes or the second with No.
func either(holds bool, yes, no string) Verdict {
	if holds {
		return because(Yes, yes)
	}
	return because(No, no)
}

// restingOn returns a verdict that follows from others.
func restingOn(status Status, reason string, grounds ...Verdict) Verdict {
	return Verdict{Status: status, why: func() *properties.Derivation {
		why := &properties.Derivation{Claim: reason}
		for _, ground := range grounds {
			why.Because = append(why.Because, ground.Derivation())
		}
		return why
	}}
}

func weakest(verdicts ...Verdict) Status {
	status := Yes
	for _, v := range verdicts {
		status = min(status, v.Status)
	}
	return status
}

// A Profile is every verdict on one computation: a stage, a chain or a group of stages.
type Profile struct {
	Properties []Verdict // the seven
	Classes    []Verdict // the theory's, but for patterns that relate several computations

	property func(properties.Property) Verdict
	// atom answers the formulas that are neither properties nor made of others.
	atom     func(*properties.Formula) Verdict
	formulas func() Formulas
}

// Formulas is a fold's or a chain's summary, written for people. The guards are left out.
type Formulas struct {
	Inputs []string `json:"inputs,omitempty"` // which tensor each letter stands for
	State  []string `json:"state,omitempty"`
	Merge  []string `json:"merge,omitempty"`
	Finish []string `json:"finish,omitempty"`
}

// Formulas returns the summary of a mergeable computation. Of any other it is empty.
func (p *Profile) Formulas() Formulas {
	if p.formulas == nil {
		return Formulas{}
	}
	return p.formulas()
}

// Property returns the verdict on one property.
func (p *Profile) Property(name properties.Property) Verdict {
	if p.Properties == nil {
		return p.property(name).named(string(name))
	}
	return p.Properties[slices.IndexFunc(p.Properties, func(v Verdict) bool { return v.Name == string(name) })]
}

// Satisfies returns the verdict on a formula. One computation is in no relation to itself.
func (p *Profile) Satisfies(f *properties.Formula) Verdict {
	switch f.Kind {
	case properties.Has:
		verdict := p.Property(f.Property)
		if f.Property == properties.PropertyStreamable && verdict.Status == No && p.atom(&properties.Formula{Kind: properties.Elementwise}).Status == Yes {
			return because(Yes, "a map needs no state").named(verdict.Name)
		}
		return verdict
	case properties.InClass:
		return p.class(f.Class)
	case properties.AllOf, properties.AnyOf:
		status, grounds := p.combine(f)
		return restingOn(status, "from its parts", grounds...).named(f.String())
	case properties.Then, properties.Beside, properties.Within:
		return because(No, "it takes several computations").named(f.String())
	default:
		return p.atom(f).named(f.String())
	}
}

func (v Verdict) named(name string) Verdict {
	v.Name = name
	return v
}

// combine evaluates a run of & or of |, as one list of grounds.
func (p *Profile) combine(f *properties.Formula) (status Status, grounds []Verdict) {
	for _, arg := range f.Args {
		if arg.Kind == f.Kind {
			_, inner := p.combine(arg)
			grounds = append(grounds, inner...)
		} else {
			grounds = append(grounds, p.Satisfies(arg))
		}
	}
	if f.Kind == properties.AllOf {
		return weakest(grounds...), grounds
	}
	for _, ground := range grounds {
		status = max(status, ground.Status)
	}
	return status, grounds
}

func (p *Profile) class(c *properties.Class) Verdict {
	var status Status
	var grounds []Verdict
	if kind := c.Formula.Kind; kind == properties.AllOf || kind == properties.AnyOf {
		status, grounds = p.combine(c.Formula)
	} else {
		grounds = []Verdict{p.Satisfies(c.Formula)}
		status = grounds[0].Status
	}
	return Verdict{c.Name, status, func() *properties.Derivation {
		why := restingOn(status, "being "+c.Formula.String(), grounds...).why()
		why.Span = c.Span
		return why
	}}
}

// allProperties is the order in which the properties are reported.
var allProperties = []properties.Property{
	properties.PropertyPreserve, properties.PropertyMergeable, properties.PropertyStreamable,
	properties.PropertyReconstructable, properties.PropertyBoundedEquiv,
	properties.PropertyTileLocalizable, properties.PropertyReorderable,
}

// newProfile asks for each property, and evaluates the theory's classes.
func (a *Algebra) newProfile(property func(properties.Property) Verdict, atom func(*properties.Formula) Verdict) *Profile {
	return a.complete(&Profile{property: property, atom: atom})
}

// complete gives all its verdicts to a profile that has derived only what it was asked.
func (a *Algebra) complete(p *Profile) *Profile {
	var verdicts []Verdict
	for _, name := range allProperties {
		verdicts = append(verdicts, p.Property(name))
	}
	p.Properties = verdicts
	for _, c := range a.book.Theory.Classes {
		if !c.Formula.Relates() {
			p.Classes = append(p.Classes, p.class(c))
		}
	}
	return p
}
