package credentials

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/measure/queue"
	"github.com/lawloom/lawloom/internal/testkit/natsserver"
	"github.com/lawloom/lawloom/ir"
)

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

func saved(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "user.creds")
	must(0, os.WriteFile(path, data, 0o600))
	return path
}

// newUser returns the file of one who has only the permissions that docs/reference/agents.md lists.
func newUser(t *testing.T, account nkeys.KeyPair) string {
	key := must(nkeys.CreateUser())
	claims := jwt.NewUserClaims(must(key.PublicKey()))
	claims.Pub.Allow.Add("lawloom.>", "_INBOX.>", "$JS.>", "$O.LAWLOOM_FILES.>")
	claims.Sub.Allow.Add("lawloom.>", "_INBOX.>")
	return saved(t, must(jwt.FormatUserConfig(must(claims.Encode(account)), must(key.Seed()))))
}

func TestCredentials(t *testing.T) {
	operator, accounts := must(nkeys.CreateOperator()), ""
	newAccount := func(storage int64) nkeys.KeyPair {
		key := must(nkeys.CreateAccount())
		claims := jwt.NewAccountClaims(must(key.PublicKey()))
		claims.Limits.DiskStorage = storage
		accounts += fmt.Sprintf("%s: %q\n", claims.Subject, must(claims.Encode(operator)))
		return key
	}
	ours, system, noStorage := newAccount(-1), newAccount(0), newAccount(0)
	url := "nats://" + natsserver.New(t, fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {\n%s}\n",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)), must(system.PublicKey()), accounts)).Address()

	for _, c := range []struct{ credentials, want string }{
		{"", "Authorization Violation"},
		{newUser(t, must(nkeys.CreateAccount())), "Authorization Violation"},
		{filepath.Join(t.TempDir(), "absent.creds"), "absent.creds"},
		{saved(t, []byte("sesame")), "cannot connect"},
		{newUser(t, noStorage), "cannot use JetStream"},
	} {
		_, err := queue.Connect(t.Context(), queue.Server{URL: url, Credentials: c.credentials}, io.Discard)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("got the error %v, want %q", err, c.want)
		}
	}
	measureOn(t, must(queue.Connect(t.Context(), queue.Server{URL: url, Credentials: newUser(t, ours)}, io.Discard)))
}

// measureOn has a worker measure a program that is so large that it goes through the bucket.
func measureOn(t *testing.T, q *queue.Queue) {
	var working sync.WaitGroup
	t.Cleanup(func() { working.Wait(); q.Close() })
	length := func(_ context.Context, j measure.Job, _ time.Duration) (costpolicy.Measurement, error) {
		return costpolicy.Measurement{Seconds: float64(len(j.Program.Text)), BaselineSeconds: 1}, nil
	}
	machine := ir.Target{CPU: "Test", Model: "Test-1", ISA: ir.AVX2, Threads: 1, L1: 1, L2: 1, L3: 1}
	working.Go(func() { must(q.Work(t.Context(), queue.Worker{Name: "worker", Machine: machine, Measure: length})) })
	runners := must(q.Runners(t.Context(), queue.Demand{Wait: time.Minute, Timeout: time.Minute}))
	const size = 2 << 20
	ms, err := runners[0].Run(t.Context(), []measure.Job{{Program: &driver.Request{Text: make([]byte, size)}}})
	if err != nil || ms[0].Seconds != size {
		t.Errorf("got %+v, %v", ms, err)
	}
}
