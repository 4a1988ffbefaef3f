package algebra

import (
	"cmp"
	"fmt"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// classOf names the class that licenses each way of saving work.
var classOf = map[string]properties.Realization{
	"order": properties.Factorable, "separation": properties.Factorable,
	"scan": properties.Scannable, "support": properties.RestrictedSupport,
}

// Class returns the name of the class that licenses a form, or "" if properties alone do.
func (f Form) Class() properties.Realization { return classOf[f.saving()] }

func (f Form) saving() string { return savingOf[cmp.Or(f.Faster, f.Name)] }

// LicenseForm says why a form of a stage lacks the class that licenses it, or returns nil.
func (an *Analysis) LicenseForm(f Form, s *ir.Stage) error {
	if f.Class() == "" {
		return nil
	}
	return an.license(string(f.Class()), an.asking(f.saving(), standsFor(f, s)))
}

// LicenseSkip is [Analysis.LicenseForm] for leaving out the masked blocks of a fold.
func (an *Analysis) LicenseSkip(fold *ir.Stage) error {
	return an.license(string(properties.RestrictedSupport), an.asking("support", []*ir.Stage{fold}))
}

// LicenseSummary is [Analysis.LicenseForm] for a chain's summary. Unless the laws declare its class, the properties suffice.
func (an *Analysis) LicenseSummary(c *Chain) error {
	const name = "online_reducible"
	if an.algebra.book.Theory.Class(name) == nil {
		return nil
	}
	return an.license(name, an.askingChain(c))
}

// asking returns the profile of some stages that are known to save work in one way. It derives only what it is asked.
func (an *Analysis) asking(way string, stages []*ir.Stage) *Profile {
	p := an.askingSaving(way, stages)
	atom := p.atom
	p.atom = func(f *properties.Formula) Verdict {
		switch {
		case f.Kind == properties.Cheaper:
			return either(f.Way == way, "by this step", "this step saves work in another way")
		case f.Kind == properties.Sparse && way == "support":
			return because(Yes, "by this step")
		}
		return atom(f)
	}
	return p
}

func (an *Analysis) license(name string, p *Profile) error {
	class := an.algebra.book.Theory.Class(name)
	if class == nil {
		return fmt.Errorf("it needs the class %s, which the laws do not declare", name)
	}
	if p.class(class).Status != Yes {
		return fmt.Errorf("it needs the class %s, which is %s (%s), and that was not derived", name, class.Formula, class.Span)
	}
	return nil
}
