package lsp

import (
	"regexp"
	"slices"
	"strings"
)

// The parser keeps nothing of a declaration that has an error, and the one that
// is being typed nearly always has. So navigation reads only words, and asks of
// their neighbours what they are.

// A token is a word, a number, a string or a symbol.
type token struct {
	text  string
	start int
}

func (t token) end() int     { return t.start + len(t.text) }
func (t token) isName() bool { return t.text != "" && namePattern.MatchString(t.text[:1]) }

var (
	namePattern  = regexp.MustCompile(`[A-Za-z_]`)
	shaped       = regexp.MustCompile(`^[\w.]+(?:\[[^]\r\n]*])?`) // a type
	tokenPattern = regexp.MustCompile(`#[^\r\n]*|"[^"\r\n]*"|\.?\d(?:[eE][+-]|[\w.])*|[A-Za-z_][\w.]*|[=!<>]=|[^\s\p{Z}\x{feff}]`)

	keywords  = []string{"version", "import", "function", "law", "operator", "summary", "class", "pattern", "contract", "policy"}
	modifiers = []string{"exact", "ordered"}
	// connectives can follow a variable, and so show that a keyword before them is one.
	connectives = []string{"when", "step", "merge", "and", "or", "then", "beside", "within"}
)

// A declaration is the tokens from one keyword up to the next, whether or not they parse.
type declaration struct {
	*source
	keyword string // or "" for what comes before the first
	name    token
	tokens  []token
	body    int // the index of the token after the name
}

// at returns the text of a token, or "" past either end.
func (d *declaration) at(i int) string {
	if i < 0 || i >= len(d.tokens) {
		return ""
	}
	return d.tokens[i].text
}

func (d *declaration) start() int { return d.tokens[0].start }
func (d *declaration) end() int   { return d.tokens[len(d.tokens)-1].end() }

func (s *source) declarations() (all []*declaration) {
	var tokens []token
	for _, at := range tokenPattern.FindAllStringIndex(s.text, -1) {
		if s.text[at[0]] != '#' {
			tokens = append(tokens, token{s.text[at[0]:at[1]], at[0]})
		}
	}
	for i := 0; i < len(tokens); {
		d := &declaration{source: s, body: header(tokens[i:])}
		if d.body > 0 {
			d.keyword, d.name = tokens[i+d.body-2].text, tokens[i+d.body-1]
		}
		end := i + max(d.body, 1)
		for end < len(tokens) && (s.line(tokens[end].start) == s.line(tokens[end-1].start) || header(tokens[end:]) == 0) {
			end++
		}
		d.tokens, all, i = tokens[i:end], append(all, d), end
	}
	return all
}

// header returns how many tokens make up modifiers, a keyword and a name, or 0 if they start otherwise.
func header(tokens []token) int {
	i := 0
	for i < min(len(modifiers), len(tokens)) && slices.Contains(modifiers, tokens[i].text) {
		i++
	}
	if i+1 >= len(tokens) || !slices.Contains(keywords, tokens[i].text) {
		return 0
	}
	name := tokens[i+1]
	switch {
	case !name.isName() && !strings.ContainsAny(name.text, `"0123456789`):
		return 0
	case tokens[i].text == "function" && (i+2 == len(tokens) || tokens[i+2].text != "("):
		return 0
	case slices.Contains(connectives, name.text) && (i+2 == len(tokens) || tokens[i+2].text != ":"): // but not "operator and: int"
		return 0
	case header(tokens[i+1:min(i+5, len(tokens))]) > 0 && !slices.Contains(modifiers, name.text): // a keyword alone, before the next declaration
		return 0
	}
	return i + 2
}

// tokenAt returns the declaration and the index of the token under an offset.
// A cursor just after a word is on that word, unless it is on another token that has a meaning.
func (s *source) tokenAt(offset int) (*declaration, int) {
	for _, d := range s.outline() {
		if offset < d.start() || offset > d.end() {
			continue
		}
		on := slices.IndexFunc(d.tokens, func(t token) bool { return t.start <= offset && offset < t.end() })
		after := slices.IndexFunc(d.tokens, func(t token) bool { return t.end() == offset && t.isName() })
		if after >= 0 && d.function(on) == "" {
			return d, after
		}
		if on >= 0 {
			return d, on
		}
	}
	return nil, 0
}

// comment returns the comment lines just above a declaration, without their marks.
func (d *declaration) comment() string {
	var lines []string
	for line := d.line(d.start()); line > 0; line-- {
		text, isComment := strings.CutPrefix(strings.TrimSpace(d.text[d.lines[line-1]:d.lines[line]]), "#")
		if !isComment {
			break
		}
		lines = append(lines, strings.TrimSpace(text))
	}
	slices.Reverse(lines)
	return strings.Join(lines, " ")
}

// A variable is a name that a law, a function or a summary declares.
type variable struct {
	token
	typ   string // or "" if it is not typed yet
	state bool
}

func (d *declaration) hasTerms() bool {
	return d.keyword == "law" || d.keyword == "summary" || d.keyword == "function"
}

// inSubscript reports whether token i is between square brackets.
func (d *declaration) inSubscript(i int) bool {
	for i > 0 && d.at(i) != "[" && d.at(i) != "]" {
		i--
	}
	return d.at(i) == "["
}

// indices returns the names that are none of some variables, and that are in a shape, start a range or are assigned at.
func (d *declaration) indices(variables []variable) (all []variable) {
	header := slices.IndexFunc(d.tokens, func(t token) bool { return t.text == ")" })
	for i := d.body; i < len(d.tokens) && d.hasTerms(); i++ {
		t := d.tokens[i]
		named := func(v variable) bool { return v.text == t.text }
		ranges := (d.at(i+1) == "<" || d.at(i+1) == "<=") && slices.Contains([]string{"(", "[", ",", "for"}, d.at(i-1))
		first := d.inSubscript(i) && (i < header || d.keyword == "summary") && !slices.ContainsFunc(all, named)
		if t.isName() && d.at(i+1) != "(" && (ranges || first) && glossary[t.text] == "" && !slices.ContainsFunc(variables, named) {
			all = append(all, variable{token: t, typ: "index"})
		}
	}
	return all
}

// variables returns those in the brackets after the name, and the parts of a summary's state.
func (d *declaration) variables() (all []variable) {
	if !d.hasTerms() || d.at(d.body) != "(" {
		return nil
	}
	i, untyped := d.body+1, 0
	for ; i < len(d.tokens) && d.at(i) != ")"; i++ {
		switch {
		case !d.tokens[i].isName() || d.inSubscript(i):
		case d.at(i-1) == ":":
			for ; untyped < len(all); untyped++ {
				all[untyped].typ = shaped.FindString(d.text[d.tokens[i].start:])
			}
		default:
			all = append(all, variable{token: d.tokens[i]})
		}
	}
	if d.at(i+1) != "{" || d.at(i+2) != "state" {
		return all
	}
	for i += 3; i < len(d.tokens); i++ {
		switch {
		case !d.tokens[i].isName() || d.inSubscript(i):
		case d.at(i-1) == "," || d.at(i-2) == "{":
			part := variable{token: d.tokens[i], state: true}
			if d.at(i+1) == ":" {
				part.typ = d.at(i + 2)
			} else if len(all) > 0 {
				part.typ = all[0].typ
			}
			all = append(all, part)
		case d.at(i) == "step" || d.at(i) == "merge":
			return all
		}
	}
	return all
}
