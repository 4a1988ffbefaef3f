package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/lawloom/lawloom"
)

// Load compiles a decoder once, for prompts and single tokens and any length of its cache.
func Load(path string, threads int) (*lawloom.Program, error) {
	module, err := lawloom.Open(path)
	if err != nil {
		return nil, err
	}
	return module.Compile(lawloom.Options{State: map[string]string{"past_key_values.*": "present.*"}, Threads: threads})
}

// A Session is one text that a decoder has read so far. Any number may share a program.
type Session struct {
	*lawloom.State
	ports  []lawloom.Port
	length int

	numbers [][]int64        // room for each input
	inputs  []*lawloom.Array // which wrap that
	results []*lawloom.Array // of the last call, if that was of one token
}

// NewSession returns one that has read nothing.
func NewSession(program *lawloom.Program) *Session {
	ports := program.Inputs()
	return &Session{State: program.NewState(), ports: ports, numbers: make([][]int64, len(ports)), inputs: make([]*lawloom.Array, len(ports))}
}

// Feed reads more tokens, and returns the logits of the next. They last until the next call.
func (s *Session) Feed(ctx context.Context, tokens []int) (logits []float32, err error) {
	for i, port := range s.ports {
		if s.numbers[i], err = s.input(s.numbers[i][:0], port.Name, tokens); err != nil {
			return nil, err
		}
		s.inputs[i] = lawloom.Wrap(s.numbers[i], 1, len(s.numbers[i]))
	}
	results := s.results
	if len(tokens) == 1 && results != nil {
		err = s.CallInto(ctx, results, s.inputs...)
	} else if results, err = s.Call(ctx, s.inputs...); len(tokens) == 1 {
		s.results = results
	}
	if err != nil {
		return nil, err
	}
	s.length += len(tokens)
	all := lawloom.Elements[float32](results[0]) // some exports give a row for each token
	return all[len(all)-results[0].Shape[2]:], nil
}

// input appends the elements of one of the inputs that Hugging Face's exports have.
func (s *Session) input(numbers []int64, name string, tokens []int) ([]int64, error) {
	switch name {
	case "input_ids":
		for _, token := range tokens {
			numbers = append(numbers, int64(token))
		}
	case "position_ids":
		for i := range tokens {
			numbers = append(numbers, int64(s.length+i))
		}
	case "attention_mask":
		for range s.length + len(tokens) {
			numbers = append(numbers, 1)
		}
	default:
		return nil, fmt.Errorf("the model has an unknown input, %s", name)
	}
	return numbers, nil
}

// sample draws from the softmax of logits/temperature, as the greatest after adding Gumbel noise.
func sample(logits []float32, temperature float64, random *rand.Rand) (token int) {
	best := math.Inf(-1)
	for i, logit := range logits {
		score := float64(logit)
		if temperature > 0 {
			score -= temperature * math.Log(random.ExpFloat64())
		}
		if score > best {
			token, best = i, score
		}
	}
	return token
}
