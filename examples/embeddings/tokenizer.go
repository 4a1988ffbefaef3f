package main

import (
	"strings"
	"unicode"

	"github.com/sugarme/tokenizer"
	"github.com/sugarme/tokenizer/pretrained"
	"golang.org/x/text/unicode/norm"
)

// A Tokenizer splits text as Hugging Face's does.
type Tokenizer struct{ pieces *tokenizer.Tokenizer }

// NewTokenizer reads a tokenizer.json.
func NewTokenizer(path string) (*Tokenizer, error) {
	pieces, err := pretrained.FromFile(path)
	if err != nil {
		return nil, err
	}
	pieces.WithPadding(nil) // the file asks for 128 tokens, however short the text
	return &Tokenizer{pieces}, nil
}

// Encode returns the ids of a text's tokens, up to the file's limit.
func (t *Tokenizer) Encode(text string) ([]int, error) {
	encoding, err := t.pieces.EncodeSingle(plain(text), true)
	if err != nil {
		return nil, err
	}
	return encoding.Ids, nil
}

// plain does the part of BERT's normalization that the library leaves out: it
// strips accents and unseen characters, and makes every kind of space a blank.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n' || r == '\r' || unicode.Is(unicode.Z, r):
			return ' '
		case r == unicode.ReplacementChar || unicode.In(r, unicode.Mn, unicode.Cc, unicode.Cf, unicode.Co):
			return -1
		}
		return r
	}, norm.NFD.String(text))
}
