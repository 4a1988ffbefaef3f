package classify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/properties"
)

// Explain returns the derivations for the op that starts on a line, and for
// the regions and refusals that hold it.
func (r *Report) Explain(line int) (string, error) {
	var sections []string
	for _, op := range r.Ops {
		if op.Line == line {
			sections = append(sections, op.explain())
		}
	}
	for _, region := range r.Regions {
		if slices.Contains(region.Lines, line) {
			sections = append(sections, region.explain())
		}
	}
	for _, f := range r.Refusals {
		if slices.Contains(f.Lines, line) {
			sections = append(sections, f.explain())
		}
	}
	switch {
	case len(sections) > 0:
		return strings.Join(sections, "\n"), nil
	case len(r.Ops) == 0:
		return "", fmt.Errorf("no Linalg op or loop nest starts on line %d, nor on any other", line)
	}
	distance := func(op *Op) int { return max(op.Line-line, 2*(line-op.Line)/3) } // a line is more often inside the op before it
	nearest := slices.MinFunc(r.Ops, func(a, b *Op) int { return cmp.Compare(distance(a), distance(b)) })
	return "", fmt.Errorf("no op that was classified starts on line %d; the nearest is %s on line %d", line, nearest.Name, nearest.Line)
}

func (op *Op) explain() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s at line %d\n", strings.TrimSpace(op.Name+" "+op.Node), op.Line)
	if op.profile == nil {
		fmt.Fprintf(&out, "  unknown: %s\n", op.Skipped)
	}
	if op.Statement != nil {
		op.Statement.explain(&out)
	}
	writeProfile(&out, op.profile)
	return out.String()
}

func (r *Region) explain() string {
	var out strings.Builder
	fmt.Fprintf(&out, "Region of %s", lineList(r.shown))
	if r.Axis != nil {
		fmt.Fprintf(&out, ", along %s", r.Axis)
	}
	out.WriteString("\n")
	if r.Derived != nil {
		r.writeCosts(&out)
	}
	writeProfile(&out, r.profile)
	for _, pattern := range r.patterns {
		writeTree(&out, pattern())
	}
	return out.String()
}

func (f *Refusal) explain() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s over %s, %s\n", f.heading(), f.Axis, lineList(f.shown))
	writeTree(&out, f.profile.Property(properties.PropertyMergeable).Derivation())
	return out.String()
}

// writeProfile gives each property's grounds in full. A class only names its
// parts' verdicts, as the properties among them stand above.
func writeProfile(out *strings.Builder, p *algebra.Profile) {
	if p == nil {
		return
	}
	writeFormulas(out, p.Formulas())
	for _, property := range p.Properties {
		writeTree(out, property.Derivation())
	}
	for _, class := range p.Classes {
		why := class.Derivation()
		why.Because = slices.DeleteFunc(why.Because, func(ground *properties.Derivation) bool {
			return slices.ContainsFunc(p.Properties, func(v algebra.Verdict) bool {
				return v.Status == algebra.Yes && strings.HasPrefix(ground.Claim, v.Name+":")
			})
		})
		for _, ground := range why.Because {
			ground.Because = nil
		}
		writeTree(out, why)
	}
}

func writeTree(out *strings.Builder, d *properties.Derivation) {
	for line := range strings.Lines(d.String()) {
		out.WriteString("  " + line)
	}
}
