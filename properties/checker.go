package properties

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
)

// A Checker checks files that keep changing, as in an editor. It remembers its
// verdicts, and so pays only for statements that it has not seen. The zero
// Checker is ready, and it is safe for concurrent use.
type Checker struct {
	// ReadFile, if it is set, gives the text of each file in place of the file system.
	ReadFile func(path string) ([]byte, error)
	// Progress, if it is set, is told of each verdict. The calls of one check do not overlap.
	Progress func(done, total int)

	known sync.Map // a Verdict without its Span, by the key of its statement
}

// Check is [Check] for files that are used together, as by [Load]. Once ctx has
// ended it begins on no new statement: those get no verdict, and are no error.
func (c *Checker) Check(ctx context.Context, base *Theory, paths ...string) ([]Verdict, error) {
	l := newLoader(base)
	l.read = c.ReadFile
	for _, path := range paths {
		l.file(path, diag.Span{})
	}
	verdicts := c.judge(ctx, l, true)
	return verdicts, l.err()
}

// judge gives verdicts on what the loader has added to its base, and reports what is refuted.
func (c *Checker) judge(ctx context.Context, l *loader, guards bool) []Verdict {
	verdicts := make([]Verdict, len(l.statements))
	var mutex sync.Mutex
	done := 0
	settle := func(i int, v Verdict) {
		mutex.Lock()
		defer mutex.Unlock()
		v.Span = l.statements[i].span
		verdicts[i] = v
		if done++; c.Progress != nil {
			c.Progress(done, len(verdicts))
		}
	}
	var wg sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i, s := range l.statements {
		key := s.key()
		if v, ok := c.known.Load(key); ok {
			settle(i, v.(Verdict))
			continue
		}
		slots <- struct{}{}
		if ctx.Err() != nil {
			<-slots
			continue
		}
		wg.Go(func() {
			defer func() { <-slots }()
			v := s.verdict(guards)
			c.known.Store(key, v)
			settle(i, v)
		})
	}
	wg.Wait()
	verdicts = slices.DeleteFunc(verdicts, func(v Verdict) bool { return v.Status == "" })
	for _, v := range verdicts {
		if v.Status == Refuted {
			l.report(diag.Errorf(v.Span, "%s %s", v.Subject, v.Detail).WithHint("%s", v.hint))
		}
	}
	return verdicts
}

// key is the same for two statements only if their verdicts are, word for word.
func (s statement) key() string {
	return fmt.Sprintf("%q %t %d %s", s.subject, s.exact, s.types, s.content)
}

// keys identifies expressions by their structure.
func keys(exprs ...*ir.Expr) (all []ir.Key) {
	for _, e := range exprs {
		if e != nil {
			all = append(all, e.Key())
		}
	}
	return all
}
