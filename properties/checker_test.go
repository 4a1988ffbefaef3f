package properties

import (
	"context"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/internal/diag"
)

func checkerOf(files map[string]string) *Checker {
	return &Checker{ReadFile: func(path string) ([]byte, error) {
		if text, ok := files[path]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}}
}

func outline(verdicts []Verdict, err error) (text string) {
	for _, v := range verdicts {
		text += strings.Join([]string{v.Span.String(), v.Subject, string(v.Status), v.Detail, v.Guard, v.Note, "\n"}, " ")
	}
	if err != nil {
		text += diag.Render(err)
	}
	return text
}

func TestCheckerFollowsEveryEdit(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	c := checkerOf(files)
	for _, text := range []string{
		"law l(a, b: float): a * b / b = a",
		"\nlaw l(a, b: float): a * b / b = a",
		"exact law l(a, b: float): a * b / b = a",
		"law l(a, b: i8): a * b / b = a",
		"law l(a, b: float): a = a * b / b",
		"law l(x, y: float): x = x * y / y",
		"law l(a, b: float): a = a * b / b when b != 0",
		"operator max: int is identity 0",
		"operator max: int is identity lowest",
		"operator abs: float is range [0, inf)",
		"operator abs: float is range (0, inf)",
		"summary s(x: i8) { state v = 0 step v = select(x == 0, v, x) merge v = select(right.v == 0, left.v, right.v) }",
		"ordered summary s(x: i8) { state v = 0 step v = select(x == 0, v, x) merge v = select(right.v == 0, left.v, right.v) }",
		"ordered summary s(x: i8) { state v = 0 step v = select(x == 0, v, x) merge v = right.v }",
	} {
		files["a.laws"] = text
		got, want := outline(c.Check(t.Context(), nil, "a.laws")), outline(Check(nil, "a.laws", []byte(text)))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-afresh +remembered):\n%s", text, diff)
		}
	}
}

func TestEndedCheckGivesWhatIsKnown(t *testing.T) {
	files := map[string]string{"a.laws": "law old(a: int): a = a + 1\n"}
	c := checkerOf(files)
	var counts [][2]int
	c.Progress = func(done, total int) { counts = append(counts, [2]int{done, total}) }
	_, _ = c.Check(t.Context(), nil, "a.laws")

	files["a.laws"] = "import \"a.laws\"\nlaw new(a: int): a = a + 2\n" + files["a.laws"]
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	got := outline(c.Check(ended, nil, "a.laws"))
	if !strings.Contains(got, "a.laws:3:5: error: law old is false") || !strings.Contains(got, "cycle") || strings.Contains(got, "law new") {
		t.Errorf("want the cycle and the old verdict at its new place, and no other:\n%s", got)
	}
	if diff := cmp.Diff([][2]int{{1, 1}, {1, 2}}, counts); diff != "" {
		t.Errorf("progress (-want +got):\n%s", diff)
	}
}

func TestLawsThatAreNeverAppliedGetANote(t *testing.T) {
	t.Parallel()
	for law, want := range map[string]string{
		"sin(a) * sin(a) + cos(a) * cos(a) = 1":       "",
		"tanh(a - b) * cosh(a - b) = 1 * sinh(a - b)": "",
		"exp(a) * exp(b) / exp(b) = exp(a)":           "",
		"exp(a + b - b) = exp(a + c - c)":             "no side has both",
		"exp(a) * exp(b) = exp(a + b)":                "",
		"(a - b) * c = a * c - b * c":                 "",
		"a * b / b = a":                               "ring laws",
		"exp(a) > 0":                                  "",
	} {
		verdicts, err := Check(nil, "a.laws", []byte("law l(a, b, c: float): "+law))
		if err != nil {
			t.Fatal(err)
		}
		if note := verdicts[0].Note; !strings.Contains(note, want) || want == "" && note != "" {
			t.Errorf("%s has the note %q, want %q", law, note, want)
		}
	}
	for _, law := range Prelude().Laws {
		if note := law.Note; note != "" {
			t.Errorf("the prelude's %s is %s", law.Name, note)
		}
	}
}
