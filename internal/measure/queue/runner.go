package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
)

// quietBeats is how long a coordinator goes without a result before it says that it is waiting.
const quietBeats = 15

// A runner is the coordinator of one kind of machine.
type runner struct {
	*Queue
	workers *roster
	machine machine
	demand  Demand
	prefix  string // of the subjects of its jobs

	bundles map[*driver.Request]*bundle // of the latest batch
	sent    int                         // how many jobs have had a number

	mu    sync.Mutex
	batch *batch // the latest
}

func newRunner(workers *roster, m machine, d Demand) (*runner, error) {
	id := rand.Text()
	r := &runner{Queue: workers.queue, workers: workers, machine: m, demand: d, batch: &batch{}}
	r.prefix = jobsSubject + "." + m.kind() + "." + id + "."
	_, err := r.conn.Subscribe(reportsSubject+"."+id+".*", r.hear)
	return r, err
}

// Machine implements [measure.Runner].
func (r *runner) Machine() ir.Target { return ir.Target(r.machine) }

// Width implements [measure.Runner]. It follows the workers as they come and go.
func (r *runner) Width() int { return max(r.workers.count()[r.machine], 1) }

// Run implements [measure.Runner].
func (r *runner) Run(ctx context.Context, jobs []measure.Job) ([]costpolicy.Measurement, error) {
	if len(jobs) == 0 || ctx.Err() != nil {
		return nil, ctx.Err()
	}
	b, err := r.newBatch(jobs)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	r.batch = b
	r.mu.Unlock()
	if err := r.await(ctx, b); err != nil {
		r.withdraw(ctx, b)
		return nil, err
	}
	return b.measurements, nil
}

func (r *runner) newBatch(jobs []measure.Job) (*batch, error) {
	b := &batch{pending: map[string]*task{}, measurements: make([]costpolicy.Measurement, len(jobs)), over: make(chan struct{})}
	bundles := map[*driver.Request]*bundle{}
	for i, j := range jobs {
		if j.Program == nil {
			return nil, errors.New("the job has no program")
		}
		p := cmp.Or(bundles[j.Program], r.bundles[j.Program])
		if p == nil {
			var err error
			if p, err = pack(j.Program); err != nil {
				return nil, diag.Rendered(diag.Render(err))
			}
		}
		bundles[j.Program] = p
		r.sent++
		t := &task{position: i, number: strconv.Itoa(r.sent), bundle: p}
		t.job = job{version, p.program, j.Baseline, j.Plan, j.Rounds, r.demand.Timeout.Seconds()}
		b.tasks, b.pending[t.number] = append(b.tasks, t), t
	}
	r.bundles = bundles
	return b, nil
}

// await sends a batch, and watches over it on every beat until it is over.
func (r *runner) await(ctx context.Context, b *batch) error {
	beats := time.NewTicker(r.beat)
	defer beats.Stop()
	var since time.Time // when the present trouble began
	left, quiet := len(b.tasks), 0
	for trouble := r.send(ctx, b.tasks); ; trouble = r.mend(ctx, b) {
		if err := cmp.Or(ctx.Err(), r.closed()); err != nil {
			return err
		} else if errors.Is(trouble, nats.ErrMaxPayload) {
			return trouble
		}
		if !r.conn.IsConnected() || r.workers.count()[r.machine] == 0 {
			trouble = r.workers.absent(r.machine.String())
		}
		switch {
		case trouble == nil:
			since = time.Time{}
		case since.IsZero():
			since = time.Now()
			r.log.Printf("%s; waiting up to %v", messageOf(trouble), r.demand.Wait)
		case time.Since(since) >= r.demand.Wait:
			return trouble
		}
		select {
		case <-b.over:
			return b.err
		case <-ctx.Done():
			return ctx.Err()
		case <-beats.C:
		}
		now := len(r.pending(b))
		if quiet++; now < left {
			left, quiet = now, 0
		} else if quiet%quietBeats == 0 {
			r.log.Printf("still waiting for %s on %s", english.Plural(left, "job", ""), r.machine)
		}
	}
}

func messageOf(err error) string {
	if d, ok := errors.AsType[*diag.Diagnostic](err); ok {
		return d.Message
	}
	return err.Error()
}

func (r *runner) pending(b *batch) map[string]*task {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(b.pending)
}

// send publishes jobs in order, each after its files.
func (r *runner) send(ctx context.Context, tasks []*task) error {
	for _, t := range tasks {
		if err := r.upload(ctx, t.bundle); err != nil {
			return err
		}
		if _, err := r.js.Publish(ctx, r.prefix+t.number, encode(t.job)); err != nil {
			return fmt.Errorf("cannot queue a job at %s: %w", r.hosts, err)
		}
	}
	return nil
}

// mend sends again the jobs that have neither a result nor a place in the queue.
func (r *runner) mend(ctx context.Context, b *batch) error {
	stream, err := r.stream(ctx)
	var info *jetstream.StreamInfo
	if err == nil {
		info, err = stream.Info(ctx, jetstream.WithSubjectFilter(r.prefix+"*"))
	}
	if err != nil {
		return fmt.Errorf("cannot read the queue at %s: %w", r.hosts, err)
	}
	// A result comes before its job leaves the queue, so results are looked at second.
	r.mu.Lock()
	lost := b.lost(func(t *task) bool { return info.State.Subjects[r.prefix+t.number] > 0 })
	r.mu.Unlock()
	return r.send(ctx, lost)
}

// withdraw takes a batch out of the queue. Workers drop whatever this misses.
func (r *runner) withdraw(ctx context.Context, b *batch) {
	r.mu.Lock()
	clear(b.pending)
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTime)
	defer cancel()
	if stream, err := r.stream(ctx); err == nil {
		_ = stream.Purge(ctx, jetstream.WithPurgeSubject(r.prefix+"*"))
	}
}

// hear takes a worker's report, and answers it.
func (r *runner) hear(msg *nats.Msg) {
	number := msg.Subject[strings.LastIndex(msg.Subject, ".")+1:]
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.batch
	t := b.pending[number]
	if t != nil {
		if b.err = b.record(t, msg.Data, r.machine.Model); b.err != nil {
			clear(b.pending)
		}
	}
	_ = msg.Respond(encode(answer{version, b.pending[number] != nil})) // a worker that hears nothing asks again or lets go
	if t != nil && len(b.pending) == 0 {
		close(b.over)
	}
}
