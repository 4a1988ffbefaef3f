package queue

import (
	"fmt"
	"time"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/diag"
)

// maxAttempts is how many workers may die in a job, or fail to fetch its files.
const maxAttempts = 3

// A batch is the account of one call of Run. Its runner's lock guards it until it is over.
type batch struct {
	tasks        []*task
	pending      map[string]*task // those with no result, by number
	measurements []costpolicy.Measurement
	err          error
	over         chan struct{}
}

type task struct {
	position int
	number   string
	bundle   *bundle
	job      job

	starts    int // since it was last sent
	misses    int // how often a worker could not fetch its files
	lacksFile bool
}

// record takes a report on a pending job. An error ends the batch.
func (b *batch) record(t *task, data []byte, model string) error {
	r, err := decode[report](data)
	if err != nil {
		return fmt.Errorf("cannot read a worker's report: %w", err)
	}
	worker, message := printable(r.Worker), printable(r.Error)
	switch m := r.Measurement; {
	case r.Model != model:
		return fmt.Errorf("worker %s has the CPU %q, and took a job for %s", worker, r.Model, model)
	case r.Event == started:
		if t.starts++; t.starts > maxAttempts {
			b.finish(t, costpolicy.Measurement{Failure: fmt.Sprintf("%d workers died while they measured it", maxAttempts)})
		}
	case r.Event == working, r.Event == noFile && t.lacksFile: // the second is a report that came twice
	case r.Event == measured && m != nil && m.Failure != "":
		b.finish(t, costpolicy.Measurement{Failure: printable(m.Failure)})
	case r.Event == measured && m != nil && m.Seconds > 0 && m.BaselineSeconds > 0:
		b.finish(t, *m)
	case r.Event == badProgram:
		return diag.Rendered(message)
	case r.Event == noFile && t.misses+1 < maxAttempts:
		t.misses, t.lacksFile = t.misses+1, true
	case r.Event == noFile, r.Event == refused:
		return fmt.Errorf("worker %s refused a job: %s", worker, message)
	default:
		return fmt.Errorf("worker %s sent a report %q that makes no sense", worker, r.Event)
	}
	return nil
}

func (b *batch) finish(t *task, m costpolicy.Measurement) {
	b.measurements[t.position] = m
	delete(b.pending, t.number)
}

// lost returns the pending jobs that are not queued, ready to be sent again.
func (b *batch) lost(isQueued func(*task) bool) (lost []*task) {
	for _, t := range b.tasks {
		if b.pending[t.number] != nil && !isQueued(t) {
			lost = append(lost, t)
			t.bundle.checked, t.bundle.damaged = time.Time{}, t.bundle.damaged || t.lacksFile
			t.starts, t.lacksFile = 0, false // a worker that dies leaves its job in the queue
		}
	}
	return lost
}
