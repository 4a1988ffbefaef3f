package try

import (
	"strings"
	"unicode"

	"github.com/lawloom/lawloom/realize"
)

// Language describes the steps, for a reader who has seen no other page.
var Language = `A schedule is a list of steps, one on each line or separated by semicolons. It starts from the program as written, which
runs on one thread, one element at a time. The compiler checks every step, so a schedule can be slow but not wrong.

A stage is named after its first result, such as %x, and steps do not renumber its loops d0, d1, ... A kernel listed as
"a loop nest" has statements such as %x:s0 instead, and dN is the loop at depth N as the earlier steps have left it. A NAME
is either. The groups come in this order:

` + realize.Usage()

const stepsName = "<steps>"

// Printable shortens text from outside to one line that a terminal shows as it is.
func Printable(text string) string {
	const longest = 1000
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}
