package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/nats-io/nats.go"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
)

// A Demand is what a coordinator wants of workers.
type Demand struct {
	Model   string        // of their CPU, or "" for any
	Wait    time.Duration // for a worker or the server, at the start and whenever there is none
	Timeout time.Duration // for each round of a job
}

// Runners returns a runner for each kind of machine that has a worker now. Those most like
// this machine come first, and then those with the most workers. They last until [Queue.Close].
func (q *Queue) Runners(ctx context.Context, d Demand) ([]measure.Runner, error) {
	workers := &roster{queue: q, seen: map[string]sighting{}}
	if _, err := q.conn.Subscribe(workersSubject, workers.hear); err != nil {
		return nil, err
	}
	machines, err := workers.await(ctx, d)
	if err != nil {
		return nil, err
	}
	runners := make([]measure.Runner, len(machines))
	for i, m := range machines {
		if runners[i], err = newRunner(workers, m, d); err != nil {
			return nil, err
		}
	}
	return runners, nil
}

// A roster knows the workers from their heartbeats.
type roster struct {
	queue *Queue

	mu      sync.Mutex
	seen    map[string]sighting // by id
	ignored error               // what was wrong with the latest bad heartbeat
}

type sighting struct {
	machine machine
	at      time.Time
}

func (r *roster) hear(msg *nats.Msg) {
	h, err := decode[heartbeat](msg.Data)
	if err == nil && !h.Machine.isValid() {
		err = errors.New("its machine is not fully described")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err != nil:
		if r.ignored == nil {
			r.queue.log.Printf("ignoring a worker: %s", printable(err.Error()))
		}
		r.ignored = err
	case h.Leaving:
		delete(r.seen, h.ID)
	default:
		r.seen[h.ID] = sighting{h.Machine, time.Now()}
	}
}

// count returns how many live workers there are on each kind of machine.
func (r *roster) count() map[machine]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.seen, func(_ string, s sighting) bool { return time.Since(s.at) > deadBeats*r.queue.beat })
	counts := map[machine]int{}
	for _, s := range r.seen {
		counts[s.machine]++
	}
	return counts
}

// await calls the roll until a wanted worker answers, and returns the wanted machines, the best first.
func (r *roster) await(ctx context.Context, d Demand) ([]machine, error) {
	q, start := r.queue, time.Now()
	for round := 0; ; round++ {
		_ = q.conn.Publish(rollCallSubject, nil) // without a connection, the next round tries again
		pause(ctx, q.beat/4)
		if err := cmp.Or(ctx.Err(), q.closed()); err != nil {
			return nil, err
		}
		if machines := r.choose(d.Model); len(machines) > 0 {
			return machines, nil
		}
		if time.Since(start) >= d.Wait {
			return nil, r.absent(d.Model)
		} else if round == 0 {
			q.log.Printf("%s; waiting up to %v", r.absent(d.Model).Message, d.Wait)
		}
	}
}

func (r *roster) choose(model string) []machine {
	counts, host := r.count(), machine(ir.Host())
	maps.DeleteFunc(counts, func(m machine, _ int) bool { return model != "" && !strings.EqualFold(m.Model, model) })
	distance := func(m machine) int { return slices.Index([]bool{m == host, m.Model == host.Model, true}, true) }
	return slices.SortedFunc(maps.Keys(counts), func(a, b machine) int {
		return cmp.Or(distance(a)-distance(b), counts[b]-counts[a], strings.Compare(a.kind(), b.kind()))
	})
}

// absent says that there is no worker of a model, or of any, and what there is instead.
func (r *roster) absent(model string) *diag.Diagnostic {
	q := r.queue
	if !q.conn.IsConnected() {
		return diag.Errorf(diag.Span{}, "cannot reach %s", q.hosts)
	}
	message := "no worker is connected to " + q.hosts
	if model != "" {
		message = fmt.Sprintf("no worker of the kind %s is connected to %s", model, q.hosts)
	}
	var others []string
	for m := range r.count() {
		others = append(others, m.String())
	}
	if slices.Sort(others); len(others) > 0 {
		message += ", only of " + english.WordSeries(others, "and")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ignored != nil {
		message += "; one is ignored because " + printable(r.ignored.Error())
	}
	return diag.Errorf(diag.Span{}, "%s", message).WithHint("start one with lawloom worker --nats URL")
}

func (m machine) String() string {
	return fmt.Sprintf("%s (%s, %s)", m.Model, m.ISA, english.Plural(m.Threads, "thread", ""))
}
