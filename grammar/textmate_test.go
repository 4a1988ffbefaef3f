package grammar

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTextMateGrammarHasTheParsersWords(t *testing.T) {
	text, err := os.ReadFile("../docs/editors/vscode/laws.tmLanguage.json")
	if err != nil {
		t.Fatal(err)
	}
	var textMate struct{ Patterns []struct{ Match string } }
	if err := json.Unmarshal(text, &textMate); err != nil {
		t.Fatal(err)
	}
	// What is left of a pattern without its escapes, sets and negative lookaheads is the words that it colours.
	noise := regexp.MustCompile(`\(\?![^)]*\)|\[[^]]*]|\\.`)
	word := regexp.MustCompile(`[a-z]\w+`)
	var got []string
	for _, pattern := range textMate.Patterns {
		got = append(got, word.FindAllString(noise.ReplaceAllString(pattern.Match, " "), -1)...)
	}

	want := slices.Concat(sortedKeys(facts), sortedKeys(constants), sortedKeys(typeKinds), sortedKeys(folds), []string{indexType}, atoms, bounds, preferences, drifts, []string{"prefer", "require", "left", "right"})
	for _, literal := range regexp.MustCompile(`"(\w+)"`).FindAllStringSubmatch(declParser().String(), -1) {
		want = append(want, literal[1])
	}
	want = append(want, slices.DeleteFunc(slices.Collect(maps.Keys(infixes)), func(op string) bool { return !isLetter(op[0]) })...)
	slices.Sort(got)
	slices.Sort(want)
	if diff := cmp.Diff(slices.Compact(want), slices.Compact(got)); diff != "" {
		t.Errorf("-parser +TextMate:\n%s", diff)
	}
}
