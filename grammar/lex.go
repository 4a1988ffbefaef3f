package grammar

import (
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"
)

const (
	tokenName lexer.TokenType = iota + 1
	tokenNumber
	tokenString
	tokenComment
	tokenSymbol // anything else: the parser refuses those that it does not know
)

// pairs are the symbols of two characters. Those that the language lacks are
// here to be named whole in an error.
var pairs = []string{"==", "!=", "<=", ">=", "&&", "||", "**", "//", "/*", "->", "=>", "<<", ">>"}

// scan cuts text into tokens. It never fails, so that one stray character does
// not hide the errors after it.
func scan(text string) []lexer.Token {
	tokens := make([]lexer.Token, 0, len(text)/3)
	for offset, line := 0, 1; offset < len(text); {
		rest := text[offset:]
		r, size := utf8.DecodeRuneInString(rest)
		if unicode.IsSpace(r) || r == '\ufeff' {
			if r == '\n' || r == '\r' && !strings.HasPrefix(rest, "\r\n") {
				line++
			}
			offset += size
			continue
		}
		kind, size := firstToken(rest)
		tokens = append(tokens, lexer.Token{Type: kind, Value: rest[:size], Pos: lexer.Position{Offset: offset, Line: line}})
		offset += size
	}
	return tokens
}

func firstToken(text string) (kind lexer.TokenType, size int) {
	switch c := text[0]; {
	case c == '#':
		return tokenComment, 1 + lengthUntil(text[1:], "\r\n")
	case isDigit(c) || c == '.' && len(text) > 1 && isDigit(text[1]):
		return tokenNumber, wordLength(text, true)
	case isLetter(c):
		return tokenName, wordLength(text, false)
	case c == '"':
		if end := 1 + lengthUntil(text[1:], "\"\r\n"); strings.HasPrefix(text[end:], `"`) {
			return tokenString, end + 1
		}
	}
	for _, pair := range pairs {
		if strings.HasPrefix(text, pair) {
			return tokenSymbol, len(pair)
		}
	}
	_, size = utf8.DecodeRuneInString(text)
	return tokenSymbol, size
}

// wordLength measures a name such as left.sum, or a number such as 1e-5 or 4MiB.
func wordLength(text string, number bool) int {
	for i := 1; i < len(text); i++ {
		c := text[i]
		exponentSign := number && (c == '+' || c == '-') && (text[i-1] == 'e' || text[i-1] == 'E')
		if !isLetter(c) && !isDigit(c) && c != '.' && !exponentSign {
			return i
		}
	}
	return len(text)
}

func lengthUntil(text, stops string) int {
	if i := strings.IndexAny(text, stops); i >= 0 {
		return i
	}
	return len(text)
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' }

func endOf(t lexer.Token) int { return t.Pos.Offset + len(t.Value) }

// definition is the [lexer.Definition] of scan.
type definition struct{}

func (definition) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{
		"EOF": lexer.EOF, "Name": tokenName, "Number": tokenNumber, "String": tokenString, "Comment": tokenComment, "Symbol": tokenSymbol,
	}
}

func (definition) Lex(_ string, r io.Reader) (lexer.Lexer, error) {
	text, err := io.ReadAll(r)
	return &stream{tokens: scan(string(text))}, err
}

// A stream is a [lexer.Lexer] over tokens. Its end lies just after the last one.
type stream struct {
	tokens []lexer.Token
	end    lexer.Position
}

func (s *stream) Next() (lexer.Token, error) {
	if len(s.tokens) == 0 {
		return lexer.EOFToken(s.end), nil
	}
	t := s.tokens[0]
	s.tokens, s.end = s.tokens[1:], lexer.Position{Offset: endOf(t), Line: t.Pos.Line}
	return t, nil
}
