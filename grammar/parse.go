package grammar

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
	"github.com/dustin/go-humanize"
	"github.com/hashicorp/go-multierror"

	"github.com/lawloom/lawloom/internal/diag"
)

// The grammar needs no lookahead, so an error is at the very token that cannot go on.
var declParser = sync.OnceValue(func() *participle.Parser[Decl] {
	return participle.MustBuild[Decl](participle.Lexer(definition{}), participle.UseLookahead(0))
})

// Parse reads a law file. The file is never nil: beside an error, which is a
// [multierror.Error] of every syntax error, it holds the other declarations.
func Parse(name string, text []byte) (*File, error) {
	f := &File{Source: &diag.File{Name: name, Text: string(text)}, unread: map[string]bool{}}
	if err := f.readable(); err != nil {
		return f, multierror.Append(nil, err)
	}
	f.tokens = scan(f.Source.Text)
	code := slices.DeleteFunc(slices.Clone(f.tokens), func(t lexer.Token) bool { return t.Type == tokenComment })
	if err := f.knownVersion(code); err != nil {
		return f, multierror.Append(nil, err)
	}
	errs := new(multierror.Error)
	for len(code) > 0 {
		if errs.Len() == maxErrors {
			return f, multierror.Append(errs, f.tooManyErrors(code[0].Pos))
		}
		piece := code[:nextDecl(code)]
		used, err := f.parseDecl(piece)
		if err != nil {
			errs = multierror.Append(errs, err)
			for _, t := range piece {
				f.unread[t.Value] = true
			}
		}
		code = code[used:]
	}
	return f, errs.ErrorOrNil()
}

func (f *File) tooManyErrors(at lexer.Position) *diag.Diagnostic {
	return diag.Errorf(f.Span(Word{Pos: at}), "too many errors").WithHint("the rest of the file was not read")
}

func (f *File) readable() *diag.Diagnostic {
	start := f.Source.Span(0, 0)
	switch {
	case len(f.Source.Text) > MaxFileBytes:
		return diag.Errorf(start, "the file is larger than %s", humanize.IBytes(MaxFileBytes)).
			WithHint("split it into files that import one another")
	case strings.Contains(f.Source.Text, "\x00"):
		return diag.Errorf(start, "the file is not UTF-8 text").WithHint("save it as UTF-8")
	}
	return nil
}

// knownVersion refuses a file of another version before its syntax can confuse.
func (f *File) knownVersion(code []lexer.Token) *diag.Diagnostic {
	if len(code) < 2 || code[0].Value != "version" || code[1].Type != tokenNumber {
		return nil
	}
	if n, err := strconv.Atoi(code[1].Value); err == nil && 1 <= n && n <= Version {
		return nil
	}
	return diag.Errorf(f.Span(wordOf(&code[1])), "unknown version %s of the law language", code[1].Value).
		WithHint("this lawloom reads files up to version %d", Version)
}

// nextDecl returns the index of the token that starts the second declaration:
// a keyword that is first on its line, before what could not follow a variable.
func nextDecl(code []lexer.Token) int {
	for i := 1; i+1 < len(code); i++ {
		t, next := code[i], code[i+1]
		followsName := next.Type == tokenSymbol || infixes[next.Value].binds > 0 || slices.Contains([]string{"when", "step", "merge"}, next.Value)
		if t.Pos.Line == code[i-1].Pos.Line || followsName || i <= 2 && isModifier(code[i-1].Value) {
			continue
		}
		if t.Value == "function" && (i+2 == len(code) || code[i+2].Value != "(") { // it is a name in files that are older than the keyword
			continue
		}
		if isKeyword(t.Value) || isModifier(t.Value) && (isKeyword(next.Value) || next.Value == "ordered") {
			return i
		}
	}
	return len(code)
}

func isKeyword(word string) bool  { return examples[word] != "" }
func isModifier(word string) bool { return word == "exact" || word == "ordered" }

// parseDecl adds the declaration that the tokens start with, and returns how
// many of them it is done with. It leaves those of a following line that cannot
// continue it, as when the next keyword is misspelt.
func (f *File) parseDecl(tokens []lexer.Token) (used int, _ *diag.Diagnostic) {
	if err := f.withinLimits(tokens); err != nil {
		return len(tokens), err
	}
	decl, stop := parseTokens(tokens)
	if decl != nil && (stop == len(tokens) || tokens[stop].Type == tokenName && tokens[stop].Pos.Line > tokens[stop-1].Pos.Line) {
		f.Decls = append(f.Decls, decl)
		return stop, nil
	}
	return len(tokens), f.syntaxError(tokens, stop)
}

// parseTokens returns the declaration that the tokens start with, or nil, and
// the index of the token at which it ended or went wrong.
func parseTokens(tokens []lexer.Token) (decl *Decl, stop int) {
	lex, _ := lexer.Upgrade(&stream{tokens: tokens}) // a stream never fails
	decl, err := declParser().ParseFromLexer(lex, participle.AllowTrailing(true))
	if failure, ok := errors.AsType[participle.Error](err); ok {
		at := failure.Position().Offset
		stop, _ = slices.BinarySearchFunc(tokens, at, func(t lexer.Token, at int) int { return t.Pos.Offset - at })
		return nil, stop
	}
	return decl, lex.Cursor()
}

func (f *File) withinLimits(tokens []lexer.Token) *diag.Diagnostic {
	depth := 0
	for i, t := range tokens {
		depth += nesting(t)
		switch {
		case depth > maxNesting:
			return diag.Errorf(f.Span(wordOf(&t)), "brackets are nested more than %d deep", maxNesting).WithHint("state it as several smaller laws")
		case i == maxTokens:
			return diag.Errorf(f.Span(wordOf(&t)), "a declaration has more than %d words and symbols", maxTokens).WithHint("state it as several smaller ones")
		}
	}
	return nil
}

// nesting returns 1 for an opening bracket, -1 for a closing one, and otherwise 0.
func nesting(t lexer.Token) int {
	switch t.Value {
	case "(", "[":
		return 1
	case ")", "]":
		return -1
	}
	return 0
}
