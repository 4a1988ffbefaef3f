package properties

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/diag"
)

func TestNarrowFailuresAreFound(t *testing.T) {
	text, err := os.ReadFile("testdata/narrow.txt")
	if err != nil {
		t.Fatal(err)
	}
	choice := regexp.MustCompile(`\{(.*?)\|(.*?)\}`)
	for i, line := range strings.Split(string(text), "\n") {
		if !choice.MatchString(line) || strings.HasPrefix(line, "#") || testing.Short() && i%32 != 4 {
			continue
		}
		t.Run("", func(t *testing.T) {
			t.Parallel()
			for group, isFalse := range map[string]bool{"$1": true, "$2": false} {
				statement, l := choice.ReplaceAllString(line, group), newLoader(nil)
				if l.root("x.laws", []byte(statement)); l.err() != nil {
					t.Fatal(diag.Render(l.err()))
				}
				v := l.statements[0].judge()
				if isFalse && !strings.HasPrefix(v.Detail, "is false") || !isFalse && v.Status == Refuted {
					t.Errorf("%s is %s: %s", statement, v.Status, v.Detail)
				}
			}
		})
	}
}

func TestASmallDomainIsAProof(t *testing.T) {
	verdicts, err := Check(nil, "x.laws", []byte("law l(a: i32): a / 255 = shr(a * 257 + 257, 16) when a >= 0, a < 65535"))
	if err != nil || verdicts[0].Status != Proved || verdicts[0].Detail != "exhaustively" {
		t.Errorf("got %+v, %v", verdicts, err)
	}
}
