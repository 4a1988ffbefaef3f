package classify

// What the text of a report is made from, for those who show it in another way.

import (
	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/properties"
)

// Profile returns every verdict with its grounds, or nil for an op that was not analyzed.
func (v *Verdicts) Profile() *algebra.Profile { return v.profile }

// OwnLines returns the lines that the text gives: not those of the fills and reshapes that its ops absorbed.
func (r *Region) OwnLines() []int { return r.shown }

// Patterns returns how the region matches each of its patterns, by their names.
func (r *Region) Patterns() map[string]*properties.Derivation {
	matches := map[string]*properties.Derivation{}
	for i, name := range r.Classes[len(r.Classes)-len(r.patterns):] {
		matches[name] = r.patterns[i]()
	}
	return matches
}

// OwnLines is as for a region.
func (f *Refusal) OwnLines() []int { return f.shown }

// Verdict returns the verdict that the reductions are not known to be mergeable.
func (f *Refusal) Verdict() algebra.Verdict { return f.profile.Property(properties.PropertyMergeable) }
