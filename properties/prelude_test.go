package properties

import (
	"slices"
	"testing"

	"github.com/lawloom/lawloom/grammar"
	"github.com/lawloom/lawloom/internal/diag"
)

func TestPreludeIsTrue(t *testing.T) {
	t.Parallel()
	l := loadPrelude()
	want := len(l.theory.Laws) + len(l.theory.Facts) + len(l.theory.Summaries)
	if testing.Short() { // only the facts over the reals, which are few and quick
		l.statements = slices.DeleteFunc(l.statements, func(s statement) bool { return s.law != nil || s.inductive || s.exact })
		want = len(l.statements)
	}
	if got := len(l.check(false)); got != want || got == 0 {
		t.Errorf("%d of %d statements were checked", got, want)
	}
	if err := l.err(); err != nil {
		t.Error(diag.Render(err))
	}
}

func TestPreludeIsFormatted(t *testing.T) {
	for _, f := range loadPrelude().sources {
		if text, _ := grammar.Format(f.Name, []byte(f.Text)); string(text) != f.Text {
			t.Errorf("run lawloom fmt -w on %s", f.Name)
		}
	}
}

func BenchmarkPrelude(b *testing.B) {
	for b.Loop() {
		loadPrelude()
	}
}
