// Package queue measures plans on other machines, through a NATS JetStream work queue.
//
// [Connect] gives a [Queue]. A coordinator asks it for [Queue.Runners], one for
// each kind of machine that has a worker, and a worker calls [Queue.Work].
//
// The coordinator alone knows what is still to be measured, and the server holds a copy:
//
//  1. The coordinator publishes each job under a subject of its own.
//  2. A worker pulls one, and asks the coordinator whether it is wanted. So the jobs
//     of a coordinator that has gone are dropped, and so is a second copy of a job.
//  3. While it measures, the worker tells the server so on every beat. If it dies, the
//     server delivers the job again. The coordinator counts the starts, and gives up.
//  4. The worker reports to the coordinator, which keeps the first result for each job
//     and confirms it. Only then does the worker remove the job from the queue.
//  5. So a job that has left the queue and has no result was lost: it expired, the
//     server forgot it, or a worker could not get through. The coordinator looks for
//     those on every beat, and publishes them again.
package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	streamName = "LAWLOOM_JOBS"
	bucketName = "LAWLOOM_FILES"

	jobsSubject     = "lawloom.jobs"    // .KIND.COORDINATOR.NUMBER, of which the last two are the job's id
	reportsSubject  = "lawloom.reports" // .COORDINATOR.NUMBER
	workersSubject  = "lawloom.workers"
	rollCallSubject = "lawloom.rollcall"

	// defaultBeat lets many workers load a server only lightly, and a dead one be missed within seconds.
	defaultBeat = 2 * time.Second
	// deadBeats is for how many beats a worker is silent before it counts as dead.
	deadBeats = 5
	// lifetime is how long the server keeps jobs, files and the consumers of absent workers.
	lifetime = time.Hour
	// requestTime is how long the server may take to answer.
	requestTime = 5 * time.Second
)

// A Server says where a NATS server is, and how to get in. Only the URL is needed.
type Server struct {
	URL           string // or several, with commas
	Credentials   string // the path of a file with a user's JWT and seed
	CA, Cert, Key string // the paths of PEM files

	beat time.Duration // which tests shorten
}

// A Queue is a connection to a server.
type Queue struct {
	conn  *nats.Conn
	js    jetstream.JetStream
	hosts string // the URL without its secrets
	beat  time.Duration
	log   *log.Logger
}

// Connect connects, and makes the stream and the bucket if the server lacks
// them. It reconnects for as long as it takes, and writes such news to notes.
func Connect(ctx context.Context, s Server, notes io.Writer) (*Queue, error) {
	hosts, err := hostsOf(s.URL)
	if err != nil {
		return nil, err
	} else if (s.Cert == "") != (s.Key == "") {
		return nil, errors.New("a client certificate and its key must be given together")
	}
	q := &Queue{hosts: hosts, beat: cmp.Or(s.beat, defaultBeat), log: log.New(notes, "note: ", 0)}
	if q.conn, err = nats.Connect(s.URL, q.options(s)...); err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", hosts, err)
	}
	if q.js, err = jetstream.New(q.conn, jetstream.WithDefaultTimeout(requestTime)); err == nil {
		if _, err = q.stream(ctx); err == nil {
			_, err = q.bucket(ctx)
		}
	}
	if err != nil {
		q.Close()
		return nil, fmt.Errorf("cannot use JetStream at %s: %w", hosts, err)
	}
	return q, nil
}

func (q *Queue) options(s Server) []nats.Option {
	options := []nats.Option{
		nats.Name("lawloom"), nats.Timeout(requestTime), nats.NoCallbacksAfterClientClose(),
		nats.MaxReconnects(-1), nats.ReconnectWait(q.beat / 4), nats.PingInterval(max(deadBeats*q.beat, requestTime)),
		nats.ReconnectBufSize(-1), // a message that cannot be sent now would be stale later
		nats.DisconnectErrHandler(func(*nats.Conn, error) { q.log.Printf("lost the connection to %s", q.hosts) }),
		nats.ReconnectHandler(func(*nats.Conn) { q.log.Printf("connected to %s again", q.hosts) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { q.log.Print(printable(err.Error())) }),
	}
	if s.Credentials != "" {
		options = append(options, nats.UserCredentials(s.Credentials))
	}
	if s.CA != "" {
		options = append(options, nats.RootCAs(s.CA))
	}
	if s.Cert != "" {
		options = append(options, nats.ClientCert(s.Cert, s.Key))
	}
	return options
}

// hostsOf returns a list of URLs without their users, passwords and tokens. It
// refuses what the client would quote in an error, or replace by its default.
func hostsOf(list string) (string, error) {
	var hosts []string
	for text := range strings.SplitSeq(list, ",") {
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) || u.Hostname() == "" ||
			strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return "", errors.New("the NATS URL is not like nats://HOST:PORT or tls://USER:PASSWORD@HOST:PORT, with any punctuation in the password percent-encoded")
		}
		hosts = append(hosts, u.Scheme+"://"+u.Host)
	}
	return strings.Join(hosts, ","), nil
}

// Close sends what is buffered, and disconnects.
func (q *Queue) Close() { q.conn.Close() }

// closed returns why the connection has ended for good, as it does when credentials expire, or nil.
func (q *Queue) closed() error {
	if !q.conn.IsClosed() {
		return nil
	}
	return fmt.Errorf("the connection to %s has ended: %w", q.hosts, cmp.Or(q.conn.LastError(), nats.ErrConnectionClosed))
}

// stream returns the work queue. One that exists keeps its settings, such as its replicas.
func (q *Queue) stream(ctx context.Context) (jetstream.Stream, error) {
	stream, err := q.js.Stream(ctx, streamName)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	return q.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: streamName, Subjects: []string{jobsSubject + ".>"}, Retention: jetstream.WorkQueuePolicy, MaxAge: lifetime,
	})
}

// bucket returns the store of large files.
func (q *Queue) bucket(ctx context.Context) (jetstream.ObjectStore, error) {
	bucket, err := q.js.ObjectStore(ctx, bucketName)
	if !errors.Is(err, jetstream.ErrBucketNotFound) {
		return bucket, err
	}
	return q.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: bucketName, TTL: lifetime})
}

// pause waits, unless the context ends first.
func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
