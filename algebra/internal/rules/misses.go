package rules

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Nearness is how far the attempt to use a law came.
type Nearness uint8

// The nearnesses, from the least.
const (
	Shaped      Nearness = iota + 1 // a term has its function
	Conditional                     // it matched
	Applied                         // and its conditions held
)

// Why a law that matched was of no use.
const (
	Undischarged = "it matches a term, but its side condition is not known to hold there"
	Fruitless    = "it matches a term, but that still does not separate into data and earlier results"
)

type miss struct {
	Nearness
	why string
}

// Missed notes an attempt to use a law, if none has come so near.
func (b *Book) Missed(law *properties.Law, near Nearness, why string) {
	if near > b.misses[law.Span].Nearness {
		b.misses[law.Span] = miss{near, why}
	}
}

// NearestMiss says how the nearest attempt to use a law ended, or returns "".
func (b *Book) NearestMiss(law ir.Span) string { return b.misses[law].why }

// Cites reports whether a declaration is among them.
func (all Citations) Cites(declaration ir.Span) bool {
	for _, c := range all {
		if c.law != nil && c.law.Span == declaration || c.indexed != nil && c.indexed.Span == declaration || c.summary != nil && c.summary.Span == declaration {
			return true
		}
	}
	return false
}
