package lsp

import (
	"slices"
	"strings"
	"sync"

	"github.com/lawloom/lawloom/grammar"
)

// A meaning is what a token refers to. At most one of its fields is set.
type meaning struct {
	declaration *declaration
	variable    *variable
	function    string // by its first name
	file        *source
	word        string // of the language itself
}

// meaning says what token i of a declaration in the document refers to.
func (w *workspace) meaning(doc *document, d *declaration, i int) meaning {
	text := d.at(i)
	switch {
	case d.function(i) != "":
		return meaning{function: d.function(i)}
	case i == d.body-1 && d.keyword == "import":
		return meaning{file: w.source(d.imported(text))}
	case i == d.body-1 && d.keyword != "version" && d.keyword != "operator":
		return meaning{declaration: d}
	case i < d.body:
		return meaning{word: text}
	}
	if v := d.variable(i); v != nil && d.at(i+1) != "(" {
		return meaning{variable: v}
	}
	if found := w.declared(doc, d, text, d.sortsAt(i)); found != nil {
		return meaning{declaration: found}
	}
	return meaning{word: text}
}

// variable returns the variable that token i names, or nil.
func (d *declaration) variable(i int) *variable {
	name := d.at(i)
	side, part, dotted := strings.Cut(name, ".")
	for _, v := range d.variables() {
		if v.text == name || dotted && v.state && v.text == part && (side == "left" || side == "right") {
			return &v
		}
	}
	for _, v := range slices.Backward(d.indices(d.variables())) {
		if v.text == name && v.start <= d.tokens[i].start {
			return &v
		}
	}
	return nil
}

// sortsAt returns the keywords of the declarations that token i could name.
func (d *declaration) sortsAt(i int) []string {
	switch {
	case d.hasTerms() && d.at(i+1) == "(":
		return []string{"function"}
	case d.at(i-1) == "drift":
		return []string{"contract"}
	case d.keyword == "policy" && d.at(i-1) == "for", (d.keyword == "class" || d.keyword == "pattern") && d.at(i+1) != "(" && d.at(i-2) != "bounded" && d.at(i-2) != "cheaper":
		return []string{"class", "pattern"}
	}
	return nil
}

// declared finds a name as the loader does, where a later declaration hides an earlier one.
// Failing that, it takes one that comes too late, which is probably what was meant.
func (w *workspace) declared(doc *document, from *declaration, name string, sorts []string) (found *declaration) {
	if sorts == nil {
		return nil
	}
	for _, s := range slices.Concat(w.prelude(doc), w.withImports(doc.path)) {
		for _, d := range s.outline() {
			inTime := s != from.source || d.start() < from.start()
			if d.name.text == name && slices.Contains(sorts, d.keyword) && (inTime || found == nil) {
				found = d
			}
		}
	}
	return found
}

// operators gives the function that each symbol applies.
var operators = map[string]string{
	"+": "add", "-": "sub", "*": "mul", "/": "div", "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge", "and": "and", "or": "or",
}

// function returns the first name of the function that token i applies or speaks of, or "".
func (d *declaration) function(i int) string {
	text, inTerm := d.at(i), d.hasTerms() && i >= d.body
	switch {
	case text == "":
		return ""
	case inTerm && text == "-" && !d.endsOperand(i-1):
		return "neg"
	case inTerm && operators[text] != "":
		return operators[text]
	case inTerm && d.at(i+1) == "(", d.keyword == "operator" && i == d.body-1,
		d.at(i-1) == "(" && d.at(i-2) == "folds", d.at(i-1) == "," && d.at(i-4) == "folds":
		return firstName(text)
	}
	return ""
}

func (d *declaration) endsOperand(i int) bool {
	text := d.at(i)
	return text == ")" || text == "]" || strings.ContainsAny(text, "0123456789") || d.tokens[i].isName() && !slices.Contains(connectives, text)
}

var firstNames sync.Map

// firstName returns "add" for addf, and "" for what is no function. It asks the resolver, which has the only list.
func firstName(name string) string {
	if known, ok := firstNames.Load(name); ok {
		return known.(string)
	}
	first := ""
	if f, err := grammar.Parse("", []byte("operator "+name+": float is increasing")); err == nil {
		_ = f.Resolve(grammar.Scope{}) // the fact need not suit the function
		first = f.Decls[0].Operator.Function
	}
	firstNames.Store(name, first)
	return first
}

// about returns the operator declarations of a function, and the laws that apply it, the document's own first.
func (w *workspace) about(doc *document, function string) (facts, laws []*declaration) {
	sources := slices.Concat(w.prelude(doc), w.withImports(append(w.usedWith(doc), doc.path)...))
	for _, s := range slices.Backward(sources) {
		for _, d := range s.outline() {
			switch {
			case !d.applies(function):
			case d.keyword == "operator":
				facts = append(facts, d)
			case d.keyword == "law":
				laws = append(laws, d)
			}
		}
	}
	return facts, laws
}

func (d *declaration) applies(function string) bool {
	for i := range d.tokens {
		if d.function(i) == function {
			return true
		}
	}
	return false
}
