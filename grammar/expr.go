package grammar

import (
	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// A Form is the way in which an [Expr] is written.
type Form uint8

// The forms of an expression.
const (
	Number   Form = iota // 1.5
	Name                 // a, left.a or inf
	Call                 // f(a, b)
	Negation             // -a
	Infix                // a + b
	Brackets             // (a)
	Element              // x[i, j]
	Fold                 // sum(i < n, i != 0: x[i]), whose last operand is its term
)

// A Kind is a family of types.
type Kind uint8

// The kinds. An expression of numbers alone has none until its context gives it one.
const (
	Float Kind = iota + 1
	Int
	Bool
	Index // an affine term in indices and sizes, where one is needed. Elsewhere those count as numbers
)

// String returns the name of the type that stands for the whole kind.
func (k Kind) String() string { return [...]string{"number", "float", "int", "bool", indexType}[k] }

// An Expr is a term of a law or a summary, or the formula of a class.
type Expr struct {
	Form Form
	Word Word // the number, the name, the function or the operator
	Args []*Expr

	// Resolve sets these in terms.
	Kind     Kind
	Function string    // the first name of what is applied: "add" for a + b and for addf(a, b)
	Named    *Function // what a call applies, if that is not built in
	Binds    bool      // whether it is the range of a new index, as i < n

	start, end int
}

// infixes gives how tightly each operator binds, and the function that it
// applies in a term. All group to the left.
var infixes = map[string]struct {
	binds    int
	function string
}{
	"then": {1, ""}, "beside": {2, ""}, "within": {3, ""},
	"|": {4, ""}, "or": {4, "or"},
	"&": {5, ""}, "and": {5, "and"},
	"==": {6, "eq"}, "!=": {6, "ne"}, "<": {6, "lt"}, "<=": {6, "le"}, ">": {6, "gt"}, ">=": {6, "ge"},
	"+": {7, "add"}, "-": {7, "sub"},
	"*": {8, "mul"}, "/": {8, "div"},
}

// Parse reads an expression by precedence climbing. It is a [participle.Parseable].
func (e *Expr) Parse(lex *lexer.PeekingLexer) error {
	if t := lex.Peek(); t.Type != tokenName && t.Type != tokenNumber && t.Value != "-" && t.Value != "(" {
		return participle.NextMatch
	}
	parsed, err := parseInfix(lex, 1)
	if err == nil {
		*e = *parsed
	}
	return err
}

func parseInfix(lex *lexer.PeekingLexer, binds int) (*Expr, error) {
	left, err := parseOperand(lex)
	for err == nil && infixes[lex.Peek().Value].binds >= binds {
		op := wordOf(lex.Next())
		var right *Expr
		if right, err = parseInfix(lex, infixes[op.Text].binds+1); err == nil {
			left = &Expr{Form: Infix, Word: op, Args: []*Expr{left, right}, start: left.start, end: right.end}
		}
	}
	return left, err
}

func parseOperand(lex *lexer.PeekingLexer) (*Expr, error) {
	t := lex.Next()
	e := &Expr{Word: wordOf(t), start: t.Pos.Offset, end: endOf(*t)}
	switch {
	case t.Type == tokenNumber:
		e.Form = Number
	case t.Type == tokenName && lex.Peek().Value == "(":
		e.Form = Call
		lex.Next()
		return e, e.parseArgs(lex, ")")
	case t.Type == tokenName && lex.Peek().Value == "[":
		e.Form = Element
		lex.Next()
		return e, e.parseArgs(lex, "]")
	case t.Type == tokenName:
		e.Form = Name
	case t.Value == "(":
		e.Form = Brackets
		return e, e.parseArgs(lex, ")")
	case t.Value == "-":
		operand, err := parseOperand(lex)
		if err != nil {
			return nil, err
		}
		e.Form, e.Args, e.end = Negation, []*Expr{operand}, operand.end
	default:
		return nil, &participle.UnexpectedTokenError{Unexpected: *t}
	}
	return e, nil
}

// parseArgs reads from after an opening bracket through the closing one.
func (e *Expr) parseArgs(lex *lexer.PeekingLexer, closing string) error {
	for {
		arg, err := parseInfix(lex, 1)
		if err != nil {
			return err
		}
		e.Args = append(e.Args, arg)
		switch t := lex.Next(); {
		case t.Value == closing:
			e.end = endOf(*t)
			return nil
		case t.Value == ":" && e.Form == Call:
			e.Form = Fold
		case t.Value != "," || e.Form != Call && e.Form != Element:
			return &participle.UnexpectedTokenError{Unexpected: *t}
		}
	}
}

// walk visits e, if it is not nil, and all that is in it.
func (e *Expr) walk(visit func(*Expr)) {
	if e == nil {
		return
	}
	visit(e)
	for _, arg := range e.Args {
		arg.walk(visit)
	}
}

func wordOf(t *lexer.Token) Word { return Word{t.Pos, t.Value} }
