package report

import (
	"slices"

	"github.com/lawloom/lawloom/properties"
)

// A class is an entry of the legend.
type class struct {
	Name, Formula string
	Pattern       bool
	Own           bool // whether it is the user's
	Colour        int  // in the style sheet's palette
}

// The palette has a colour for each class of the prelude, and then some that the user's share.
const preludeColours, userColours = 8, 4

// classesOf lists the classes in the order in which they claim an op's colour: the user's, and then the prelude's.
func classesOf(theory *properties.Theory) []class {
	var own, builtIn []class
	for _, c := range theory.Classes {
		entry := class{Name: c.Name, Formula: c.Formula.String(), Pattern: c.Pattern}
		if at := slices.Index(properties.Prelude().Classes, c); at >= 0 {
			entry.Colour = at % preludeColours
			builtIn = append(builtIn, entry)
		} else {
			entry.Own, entry.Colour = true, preludeColours+len(own)%userColours
			own = append(own, entry)
		}
	}
	return append(own, builtIn...)
}

// classesNamed returns the places of some classes in the legend, in order.
func (p *Page) classesNamed(names []string) (places []int) {
	for i, c := range p.Classes {
		if slices.Contains(names, c.Name) {
			places = append(places, i)
		}
	}
	return places
}
