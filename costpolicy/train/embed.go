package train

import (
	"context"

	"github.com/lawloom/lawloom/costpolicy/internal/embedding"
	"github.com/lawloom/lawloom/costpolicy/internal/learned"
)

// mostEmbedded is from how many programs the vocabulary is learned.
const mostEmbedded = 200

func (r *run) sameBodies(m *learned.Model) bool {
	return m.Programs >= min(len(r.log.sorted(false)), mostEmbedded)
}

// embed learns the vocabulary, from the stages of the first programs. It needs none of their times.
func (r *run) embed(ctx context.Context, m *learned.Model) ([]Curve, error) {
	records := r.log.sorted(false)
	bodies, err := inParallel(ctx, r, "embedding", min(len(records), mostEmbedded), func(i int) (embedding.Facts, error) {
		start, err := records[i].start()
		if err != nil {
			return nil, err
		}
		facts := embedding.Facts{}
		for _, v := range start.Kernels {
			for _, n := range v.Kernel.Nests {
				facts.Add(n.Body)
			}
		}
		return facts, nil
	})
	all := embedding.Facts{}
	for _, facts := range bodies {
		for fact, count := range facts {
			all[fact] += count
		}
	}
	var losses []float64
	m.Vocabulary, losses = embedding.Learn(all, source("embedding", 0))
	m.Programs = len(records)
	clear(r.read)
	return []Curve{{"training loss", losses}}, err
}
