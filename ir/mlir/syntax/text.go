package syntax

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir/build"
)

// Mentions returns the names of the values that op itself may use, as in %7 or
// %18#1. For an opaque op that is every name in its text outside the ops that
// were found in it, so a tool that rewrites definitions misses no use.
func (op *Op) Mentions() (names []string) {
	if !op.Opaque {
		for _, v := range op.Operands {
			names = append(names, v.Name)
		}
		return names
	}
	for _, site := range op.names() {
		names = append(names, site.File.Text[site.Start:site.End])
	}
	return names
}

// Symbols returns the names of the functions and globals that op itself may refer to.
func (op *Op) Symbols() (names []string) {
	var visit func(Attr)
	visit = func(a Attr) {
		switch a := a.(type) {
		case Symbol:
			names = append(names, strings.Split(string(a), "::")...)
		case List:
			for _, item := range a {
				visit(item)
			}
		case Dict:
			for _, entry := range a {
				visit(entry.Value)
			}
		}
	}
	if visit(op.Attrs); op.Opaque {
		for _, site := range op.marked('@') {
			s := newScanner(site)
			_ = build.Catch(func() { visit(s.symbol()) }) // a lone @ names nothing
		}
	}
	return names
}

// names finds every name of a value after the op's own, outside the ops that it holds.
func (op *Op) names() []diag.Span { return op.marked('%') }

// marked is names for those with any sigil.
func (op *Op) marked(sigil byte) (sites []diag.Span) {
	scan := func(start, end int) {
		for s := newScanner(op.Span.File.Span(start, end)); !s.done(); {
			if s.peek() != sigil {
				s.skipToken()
				continue
			}
			first := s.pos
			s.advance(s.run(s.pos+1, func(c byte) bool { return isNameByte(c) || c == '#' }) - s.pos)
			if s.end == first+1 && s.at(`"`) {
				s.skipToken()
			}
			sites = append(sites, s.since(first))
		}
	}
	start := op.NameSpan.End
	for child := range op.Children {
		scan(start, max(start, child.Span.Start))
		start = child.Span.End
	}
	scan(start, op.Span.End)
	return sites
}

// tokens returns the words and signs after the op's name. All that is in brackets is one token.
func (op *Op) tokens() []diag.Span { return tokensOf(op.Span.File.Span(op.NameSpan.End, op.Span.End)) }

func tokensOf(text diag.Span) (tokens []diag.Span) {
	for s := newScanner(text); !s.done(); {
		start := s.pos
		switch c := s.peek(); {
		case strings.IndexByte("([{<", c) >= 0:
			s.skipGroup()
		case c == '%' || c == '#':
			s.advance(s.run(s.pos+1, isNameByte) - s.pos)
		default:
			s.skipToken()
		}
		tokens = append(tokens, s.since(start))
	}
	return tokens
}

// A Site is where an op's discardable attributes go.
type Site struct {
	// Span is the inside of the dictionary that the op has. If it has none, it
	// is empty, and the attributes go between Open and Close.
	Span        diag.Span
	Open, Close string
}

// AttributeSite finds the site of a Linalg op. Each family of custom forms has its own.
func (op *Op) AttributeSite() (site Site, ok bool) {
	var tokens []diag.Span
	if op.Opaque || build.Catch(func() { tokens = op.tokens() }) != nil {
		return site, false
	}
	file := op.Span.File
	word := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return ""
		}
		return file.Text[tokens[i].Start:tokens[i].End]
	}
	find := func(words ...string) int {
		return slices.IndexFunc(tokens, func(t diag.Span) bool { return slices.Contains(words, file.Text[t.Start:t.End]) })
	}
	// at returns the site that is token i if that is a dictionary, and otherwise lies after token before.
	at := func(i, before int, keyword string) (Site, bool) {
		if strings.HasPrefix(word(i), "{") && !newScanner(tokens[i]).startsRegion() {
			return Site{Span: file.Span(tokens[i].Start+1, tokens[i].End-1)}, true
		}
		end := op.NameSpan.End
		if before >= 0 {
			end = tokens[min(before, len(tokens)-1)].End
		}
		return Site{file.Span(end, end), " " + keyword + "{", "}"}, true
	}
	first, last := find("ins", "outs"), max(find("ins"), find("outs"))+1
	switch name := strings.TrimPrefix(op.Name, "linalg."); {
	case file.Text[op.NameSpan.Start] == '"', name == "pack", name == "unpack", strings.HasPrefix(word(0), "("):
		return at(find(":")-1, find(":")-1, "")
	case name == "generic" && word(last+1) == "attrs":
		return at(last+3, last, "")
	case name == "generic":
		return at(0, last, "attrs = ")
	case name == "reduce", name == "transpose", name == "broadcast":
		return at(last+4, last+3, "")
	case name == "map":
		return at(last+1, last, "")
	case name == "softmax", strings.HasPrefix(name, "winograd"):
		return at(0, -1, "")
	}
	return at(first-1, first-1, "")
}
