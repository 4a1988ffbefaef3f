package properties

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/internal/diag"
)

var update = flag.Bool("update", false, "rewrite the wanted output")

func checkFile(t *testing.T, name string) ([]Verdict, error) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return Check(nil, name, text)
}

func TestTrueStatementsAreAccepted(t *testing.T) {
	if testing.Short() {
		t.Skip("it checks a long file")
	}
	t.Parallel()
	verdicts, err := checkFile(t, "true.laws")
	if err != nil || len(verdicts) == 0 {
		t.Fatal(diag.Render(err))
	}
	for _, v := range verdicts {
		line := strings.Split(v.Span.File.Text, "\n")[v.Span.Line()-1]
		if !strings.HasSuffix(line, "# "+string(v.Status)) {
			t.Errorf("%s is %s %s:\n%s", v.Subject, v.Status, v.Detail, line)
		}
	}
}

func TestFalseStatementsAreRefuted(t *testing.T) {
	if testing.Short() {
		t.Skip("it checks a long file")
	}
	t.Parallel()
	verdicts, err := checkFile(t, "false.laws")
	for _, v := range verdicts {
		if v.Status != Refuted {
			t.Errorf("%s is %s %s", v.Subject, v.Status, v.Detail)
		}
	}
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(diag.Render(err))), func(line string) bool {
		return !strings.HasPrefix(line, "false.laws:") && !strings.HasPrefix(line, "hint:")
	})
	got := strings.Join(lines, "")
	if *update {
		if err := os.WriteFile("testdata/false.want", []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile("testdata/false.want")
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestOverflowGivesAGuardAndNoRefutation(t *testing.T) {
	verdicts, err := Check(nil, "x.laws", []byte("law a(a: float): log(exp(a)) = a\nlaw b(a: float): -(-a) = a"))
	if err != nil {
		t.Fatal(diag.Render(err))
	}
	if !strings.Contains(verdicts[0].Guard, "only the right side is finite") || verdicts[1].Guard != "" {
		t.Errorf("the guards are %q and %q, want one for the first law only", verdicts[0].Guard, verdicts[1].Guard)
	}
}

// FuzzCheck looks for panics and for checks that do not end.
func FuzzCheck(f *testing.F) {
	for _, seed := range []string{
		"law l(a, b: float): pow(a, b) / 3 = exp(b * log(a)) when a > 0.5 or b == -inf",
		"law l(a: f16, n: i8, p: bool): select(p, fpowi(a, n / 2), nan) <= maxnum(a, 1e4)",
		"exact law l(a: i8): rem(a, lowest) = shl(a, 9)",
		"operator min: i8, f16 is exact range (-1e9, 7.5], identity 3, decreasing",
		"ordered summary s(x: f32) { state a = inf step a = a / x merge a = left.a - right.a }",
		"contract c { drift 0 }\npattern p = folds(max) then tile_local\npolicy q for p { drift c, memory 1kB }",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "import") {
			t.Skip("it would read files")
		}
		verdicts, err := Check(Prelude(), "x.laws", []byte(text))
		if err == nil && slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.Status == Refuted }) {
			t.Error("a refutation is not an error")
		}
	})
}
