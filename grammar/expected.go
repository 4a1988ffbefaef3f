package grammar

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/lawloom/lawloom/internal/diag"
)

// A syntax error says what could have stood in place of the offending token.
// That is not written down a second time: each kind of token is tried there,
// and the parser says which of them it gets past.

// examples shows each declaration, by its keyword.
var examples = map[string]string{
	"version":  "version 1",
	"import":   `import "other.laws"`,
	"law":      "law name(a, b: float): a * b / b = a when b != 0",
	"function": "function mean(x: float[n]) = sum(i < n: x[i]) / n",
	"operator": "operator max: float is associative, identity -inf",
	"summary":  "summary total(x: float) { state s = 0 step s = s + x merge s = left.s + right.s }",
	"class":    "class name = mergeable & bounded(state)",
	"pattern":  "pattern name = online_reducible then contraction",
	"contract": "contract name { drift 1e-5 }",
	"policy":   "policy name { memory 4MiB, drift 1e-5, prefer recompute }",
}

// habits holds what to write for the symbols of other languages and of print.
var habits = map[string]string{
	"//": "a comment starts with #", "/*": "a comment starts with #", ";": "a declaration needs nothing at its end",
	"&&": `write "and"`, "||": `write "or"`, "!": "write not(...) of a condition; a class cannot be negated",
	"^": "write powf(a, b) or xor(a, b)", "**": "write powf(a, b)", "%": "write rem(a, b)",
	"<<": "write shl(a, b)", ">>": "write shr(a, b)", "?": "write select(condition, a, b)",
	"−": `write "-"`, "–": `write "-"`, "×": `write "*"`, "·": `write "*"`, "÷": `write "/"`, "∞": `write "inf"`,
	"≤": `write "<="`, "≥": `write ">="`, "≠": `write "!="`, "“": "write a straight quote", "'": "write a double quote",
	`"`: "close the string on the same line", "if": `a side condition starts with "when"`, "where": `a side condition starts with "when"`,
	"exact": `"exact" comes before "law", before "summary", or before each fact of an operator`,
}

var (
	keywords = []string{"law", "summary", "when", "is", "state", "step", "merge", "for", "drift"}
	symbols  = []string{"(", "=", ":", ",", ")", "]", "{", "}"}
)

// syntaxError explains why a declaration cannot go on with tokens[at].
func (f *File) syntaxError(tokens []lexer.Token, at int) *diag.Diagnostic {
	end := endOf(tokens[len(tokens)-1])
	found, span, text := "end of the declaration", f.Source.Span(end, end), ""
	if at < len(tokens) {
		text = tokens[at].Value
		found, span = strconv.Quote(text), f.Span(wordOf(&tokens[at]))
	}
	wanted, words := "a declaration", slices.Sorted(maps.Keys(examples))
	hint := "a declaration starts with " + list(words, "or")
	if at > 0 {
		var choices []string
		choices, words = expected(tokens[:at])
		wanted, hint = list(choices, "or"), "for example: "+exampleFor(tokens)
	}
	switch near := nearest(text, words); {
	case habits[text] != "":
		hint = habits[text]
	case text == "=" && slices.ContainsFunc(tokens[:at], func(t lexer.Token) bool { return t.Value == "when" }):
		hint = `a condition compares with "=="`
	case at > 0 && isKeyword(text) && !isModifier(tokens[at-1].Value):
		hint = "start each declaration on a line of its own"
	case near != "":
		hint = "did you mean " + strconv.Quote(near) + "?"
	}
	return diag.Errorf(span, "unexpected %s, expected %s", found, wanted).WithHint("%s", hint)
}

func exampleFor(tokens []lexer.Token) string {
	for _, t := range tokens {
		if example := examples[t.Value]; example != "" {
			return example
		}
	}
	return "exact " + examples["law"]
}

// expected describes what can follow the tokens, and returns the keywords among that.
func expected(before []lexer.Token) (choices, words []string) {
	accepts := func(kind lexer.TokenType, text string) bool {
		next := lexer.Token{Type: kind, Value: text, Pos: lexer.Position{Offset: endOf(before[len(before)-1])}}
		_, stop := parseTokens(append(slices.Clone(before), next))
		return stop > len(before)
	}
	name, number, operator := accepts(tokenName, "x"), accepts(tokenNumber, "1"), accepts(tokenSymbol, "*")
	expression := name && accepts(tokenSymbol, "-")
	switch {
	case expression:
		choices = append(choices, "an expression")
	case name && number:
		choices = append(choices, "a value")
	case name:
		choices = append(choices, "a name")
	case number:
		choices = append(choices, "a number")
	case operator:
		choices = append(choices, "an operator")
	case accepts(tokenString, `""`):
		choices = append(choices, "a file name in quotes")
	}
	for _, symbol := range symbols {
		if (symbol != "(" || !expression && !operator) && (symbol != ":" || !operator || !accepts(tokenSymbol, ")")) && accepts(tokenSymbol, symbol) {
			choices = append(choices, strconv.Quote(symbol))
		}
	}
	for _, word := range keywords {
		if !name && accepts(tokenName, word) {
			choices, words = append(choices, strconv.Quote(word)), append(words, word)
		}
	}
	if decl, _ := parseTokens(before); decl != nil {
		choices = append(choices, "the end of the declaration")
	}
	return choices, words
}

// list joins items as in a sentence.
func list(items []string, conjunction string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " " + conjunction + " " + items[len(items)-1]
}
