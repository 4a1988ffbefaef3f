package main

import (
	"context"
	"math"

	"github.com/lawloom/lawloom"
)

// An Embedder turns sentences into vectors of length 1, whose dot product says how alike they are.
type Embedder struct {
	tokenizer *Tokenizer
	program   *lawloom.Program
}

// NewEmbedder reads an ONNX file and its tokenizer.json.
func NewEmbedder(model, vocabulary string) (*Embedder, error) {
	tokenizer, err := NewTokenizer(vocabulary)
	if err != nil {
		return nil, err
	}
	module, err := lawloom.Open(model)
	if err != nil {
		return nil, err
	}
	program, err := module.Compile(lawloom.Options{}) // once, for every batch and length
	if err != nil {
		return nil, err
	}
	return &Embedder{tokenizer, program}, nil
}

// Close frees the model's code and threads.
func (e *Embedder) Close() error { return e.program.Close() }

// Embed returns a vector for each sentence of a batch.
func (e *Embedder) Embed(ctx context.Context, sentences []string) ([][]float32, error) {
	batch, length := len(sentences), 0
	tokens := make([][]int, batch)
	for i, sentence := range sentences {
		var err error
		if tokens[i], err = e.tokenizer.Encode(sentence); err != nil {
			return nil, err
		}
		length = max(length, len(tokens[i]))
	}
	ids, mask := make([]int64, batch*length), make([]int64, batch*length)
	for i := range tokens {
		for j, id := range tokens[i] {
			ids[i*length+j], mask[i*length+j] = int64(id), 1
		}
	}

	outputs, err := e.program.CallNamed(ctx, map[string]*lawloom.Array{
		"input_ids":      lawloom.Wrap(ids, batch, length),
		"attention_mask": lawloom.Wrap(mask, batch, length),
		"token_type_ids": lawloom.Wrap(make([]int64, batch*length), batch, length),
	})
	if err != nil {
		return nil, err
	}
	hidden := outputs["last_hidden_state"]
	states, width := lawloom.Elements[float32](hidden), hidden.Shape[2]

	vectors := make([][]float32, batch)
	for i := range vectors {
		vectors[i] = pool(states[i*length*width:][:len(tokens[i])*width], width)
	}
	return vectors, nil
}

// pool returns the mean of some rows, scaled to length 1.
func pool(rows []float32, width int) []float32 {
	sum := make([]float32, width)
	for i, x := range rows {
		sum[i%width] += x
	}
	length := float32(math.Sqrt(float64(dot(sum, sum))))
	for i := range sum {
		sum[i] /= length
	}
	return sum
}

func dot(a, b []float32) (sum float32) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
