package corpus_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
)

func TestUpstreamAcceptsThePrograms(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var texts []string
	for _, sample := range corpus.Samples() {
		for range 1 + *programs/25 {
			texts = append(texts, sample.At(sample.RandomSizes(rng)...).Text)
		}
	}
	for seed := range 3 * *programs {
		texts = append(texts, corpus.Random(seed).Text)
	}
	if _, err := upstream.Opt(t, strings.Join(texts, "// -----\n"), "--split-input-file"); err != nil {
		t.Error(err)
	}
}
