package report

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/properties"
)

// A derivation is the grounds of the verdicts on one op, region or refusal.
type derivation struct {
	Formulas []row    `json:",omitempty"` // the state and its merge, or a statement's loops and dependences
	Verdicts []*claim `json:",omitempty"`
}

// A row is some lines under a title.
type row struct {
	Title string
	Lines []string
}

type claim struct {
	Name, Status string `json:",omitempty"` // if it is a verdict; "yes", "no" or "unknown"
	Text         string
	Where        string   `json:",omitempty"` // the place of a law
	Because      []*claim `json:",omitempty"`
}

func (d *derivation) addRow(title string, lines ...string) {
	if len(lines) > 0 {
		d.Formulas = append(d.Formulas, row{title, lines})
	}
}

func (d *derivation) addStatement(s *classify.Statement) {
	loops, dependences := s.Describe()
	d.addRow("loops", loops)
	d.addRow("waits", dependences...)
}

// addProfile gives each property's grounds in full. A class only names its parts' verdicts.
func (d *derivation) addProfile(p *algebra.Profile) {
	if p == nil {
		return
	}
	formulas := p.Formulas()
	if len(formulas.Inputs) > 0 {
		d.addRow("reads", strings.Join(formulas.Inputs, ", "))
	}
	d.addRow("state", formulas.State...)
	d.addRow("merge", formulas.Merge...)
	d.addRow("finish", formulas.Finish...)
	for i, v := range slices.Concat(p.Properties, p.Classes) {
		c := claimOfVerdict(v)
		if d.Verdicts = append(d.Verdicts, c); i >= len(p.Properties) {
			for _, ground := range c.Because {
				ground.Because = nil
			}
		}
	}
}

func claimOfVerdict(v algebra.Verdict) *claim {
	c := claimOf(v.Derivation())
	c.Name, c.Status, c.Text = v.Name, v.Status.String(), v.Reason()
	return c
}

func claimOf(d *properties.Derivation) *claim {
	c := &claim{Text: d.Claim}
	if d.Span.File != nil {
		c.Where = d.Span.String()
	}
	for _, ground := range d.Because {
		c.Because = append(c.Because, claimOf(ground))
	}
	return c
}
