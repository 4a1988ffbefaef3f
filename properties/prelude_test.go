package properties

import (
	"testing"

	"github.com/lawloom/lawloom/grammar"
	"github.com/lawloom/lawloom/internal/diag"
)

func TestPreludeIsTrue(t *testing.T) {
	if testing.Short() {
		t.Skip("it checks every law of the prelude")
	}
	t.Parallel()
	l := loadPrelude()
	th := l.theory
	if got, want := len(l.check(false)), len(th.Laws)+len(th.Facts)+len(th.Summaries); got != want || got == 0 {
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
