package properties

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/diag"
)

const aboutArrays = `function square(a: float) = a * a
function row(x: float[m, n], i: index) = sum(j < n: square(x[i, j])) / n
law rows(x: float[m, n + 1], c: bool, w: index) for i < m: row(x, i) * float(c) = max(k <= i, k != w: x[floordiv(k, 2), 0]) when all(j < n: x[0, j] > 0)
law three(a: int): sum(i < 3: i * a) = int(float(a)) * 3
summary last(x: float[2]) { state t[k < 2]: float = k, n: int = 0 step t[k] = select(k == 0, x[1], t[k - 1]), n = n + 1 merge t[k] = right.t[k], n = left.n }`

// Each file has a word or two dropped, repeated or changed. What still loads is written out at its smallest sizes.
func TestDamagedLawsAboutArraysAreErrors(t *testing.T) {
	rng, words := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`[\w.]+|[<>=!]=|\n|\S`).FindAllString(aboutArrays, -1)
	loaded, refused := 0, 0
	for range 300 {
		damaged := slices.Clone(words)
		for range 1 + rng.IntN(2) {
			at := rng.IntN(len(words))
			like := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return (w[0] >= '0' && w[0] != '<') != (words[at][0] >= '0') })
			damaged[at] = []string{"", like[rng.IntN(len(like))], like[rng.IntN(len(like))], words[rng.IntN(len(words))]}[rng.IntN(4)]
		}
		l := newLoader(nil)
		l.root("a.laws", []byte(strings.Join(damaged, " ")))
		for _, law := range l.theory.Indexed {
			if _, _, err := atSizes(law, slices.Repeat([]int{2}, len(law.Sizes))); err == nil {
				loaded++
			}
		}
		if err := l.err(); err != nil && strings.HasPrefix(diag.Render(err), "a.laws:") {
			refused++
		} else if err != nil {
			t.Errorf("%v has no place", err)
		}
	}
	if loaded == 0 || refused == 0 {
		t.Errorf("%d were loaded, and %d refused", loaded, refused)
	}
}

func TestFunctionsThatDoubleAreRefusedQuickly(t *testing.T) {
	for _, body := range []string{"F(a) + F(a + 1)", "F(F(a))", "sum(i < 9: F(a))"} {
		text := "function fx(a: float) = a * a\n"
		for name := "fx"; len(name) < 50; name += "x" {
			text += "function " + name + "x(a: float) = " + strings.ReplaceAll(body, "F", name) + "\n"
		}
		_, err := LoadText(nil, "a.laws", []byte(text+"law l(a: float): f"+strings.Repeat("x", 49)+"(a) = a"))
		if err == nil || !strings.Contains(diag.Render(err), "when written out") {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestALawThatFailsOnlyAtLargerSizesIsRefused(t *testing.T) {
	for law, want := range map[string]string{
		"(x: float[n]): sum(i < n: x[i]) = sum(i < n: x[i] * (1 + floor(i * 0.05)))": "is false for n = 22",
		"(x: float[n]): sum(i < n: x[i]) = sum(i < n: select(i / 4 < 5, x[i], 0))":   "is false for n = 22",
		"(x: float[n]): sum(i < n: x[i]) = sum(i < n: select(sqrt(i) < 5, x[i], 0))": "cannot be checked",
		"(x: float[n]): sum(i < n, j < n, i >= 6, j >= i + 6: x[i] * x[j]) = 0":      "is false for n = 14",
		"(x: float[m], n: index): sum(i < m, j < n, i >= 200, j >= 200: x[i]) = 0":   "cannot be checked",

		"(x: float[n]): sum(i < n, j < n, k < n, l < n, m < n, p < n, i < j, j < k, k < l, l < m, m < p: x[p]) = 0": "cannot be checked",
	} {
		if _, err := LoadText(nil, "a.laws", []byte("law l"+law)); err == nil || !strings.Contains(diag.Render(err), want) {
			t.Errorf("%s: %v lacks %q", law, err, want)
		}
	}
}
