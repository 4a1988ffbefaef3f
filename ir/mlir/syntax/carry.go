package syntax

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
)

// CarrySites finds where the text of an scf.for or an affine.for gives the
// initial value of its result number i, and every place where it spells that one's type.
func (op *Op) CarrySites(i int) (initial diag.Span, types []diag.Span) {
	body, tokens := op.Regions[0][0], op.tokens()
	if at := slices.IndexFunc(tokens, spells("iter_args")); at >= 0 {
		initial = items(tokens[at+1])[i]
		initial.Start = tokensOf(initial)[2].Start
		types = append(types, typeIn(tokens[at+3:], i))
	} else {
		operand, colon := len(op.Operands)-len(op.Results)+i, slices.IndexFunc(tokens, spells(":"))
		initial = items(tokens[0])[operand]
		argument := newScanner(op.Span.File.Span(body.Args[1+i].Span.End, op.Span.End))
		argument.expect(":")
		types = append(types, argument.skipType(), typeIn(tokens[colon+1:], operand), typeIn(tokens[colon+3:], i))
	}
	tokens = body.Ops[len(body.Ops)-1].tokens()
	return initial, append(types, typeIn(tokens[slices.IndexFunc(tokens, spells(":"))+1:], i))
}

func spells(word string) func(diag.Span) bool {
	return func(token diag.Span) bool { return token.File.Text[token.Start:token.End] == word }
}

// items returns what stands between the commas of a token in brackets.
func items(group diag.Span) []diag.Span {
	return separated(tokensOf(group.File.Span(group.Start+1, group.End-1)))
}

func separated(tokens []diag.Span) (list []diag.Span) {
	for i, token := range tokens {
		switch {
		case spells(",")(token):
		case i == 0 || spells(",")(tokens[i-1]):
			list = append(list, token)
		default:
			list[len(list)-1].End = token.End
		}
	}
	return list
}

// typeIn finds type number i of the list that some tokens start with, in parentheses or not.
func typeIn(tokens []diag.Span, i int) diag.Span {
	list := separated(tokens)
	if first := tokens[0]; first.File.Text[first.Start] == '(' {
		list = items(first)
	}
	s := newScanner(list[i])
	return s.skipType()
}

func (s *scanner) skipType() diag.Span {
	start := s.pos
	s.accept("!")
	if s.skipToken(); s.at("<") {
		s.skipGroup()
	}
	return s.since(start)
}

// UseSites finds where op itself names a value.
func (op *Op) UseSites(v *Value) []diag.Span {
	return slices.DeleteFunc(op.names(), func(site diag.Span) bool {
		return strings.TrimSuffix(site.File.Text[site.Start:site.End], "#0") != strings.TrimSuffix(v.Name, "#0")
	})
}

// combiningKind reads <add>, in any of its spellings.
func (f *customParser) combiningKind() {
	if f.accept("<") {
		f.follow("~kind")
		f.expect(">")
	} else {
		f.follow("$kind")
	}
}
