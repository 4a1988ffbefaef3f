package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/pkoukk/tiktoken-go"
)

// words is GPT-2's way to split a text before its bytes are merged, with each digit by itself as SmolLM2 has it.
const words = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+|\s+(?![^\s\p{N}])|\s+`

// NewTokenizer reads SmolLM2's tokenizer.json, whose tokens are numbered in the order of their merges.
func NewTokenizer(path string) (*tiktoken.Tiktoken, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Model struct{ Vocab map[string]int }
		Added []struct {
			Content string
			ID      int
		} `json:"added_tokens"`
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	ranks, special, allowed, bytes := map[string]int{}, map[string]int{}, map[string]any{}, spelledBytes()
	for _, token := range file.Added {
		special[token.Content], allowed[token.Content] = token.ID, true
	}
	for spelling, id := range file.Model.Vocab {
		var token []byte
		for _, r := range spelling {
			token = append(token, bytes[r])
		}
		ranks[string(token)] = id
	}
	merges, err := tiktoken.NewCoreBPE(ranks, special, words)
	return tiktoken.NewTiktoken(merges, &tiktoken.Encoding{}, allowed), err
}

// spelledBytes returns what each letter of the vocabulary stands for. A byte that does not print has one from 256 on.
func spelledBytes() map[rune]byte {
	bytes, spare := map[rune]byte{}, rune(256)
	for b := range rune(256) {
		if b <= ' ' || 0x7f <= b && b <= 0xa0 || b == 0xad {
			bytes[spare], spare = byte(b), spare+1
		} else {
			bytes[b] = byte(b)
		}
	}
	return bytes
}
