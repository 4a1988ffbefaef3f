package main

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wanted is what testdata/generate.py writes.
type wanted struct {
	Texts map[string][]int
	Runs  map[string]struct {
		Prompt []int
		Steps  []struct {
			Token int
			Logit float64
		}
	}
}

func readWanted(t *testing.T) (want wanted) {
	if err := json.Unmarshal(must(os.ReadFile("testdata/want.json")), &want); err != nil {
		t.Fatal(err)
	}
	return want
}

// need skips a test without a file. CI has the tokenizer, but not the pretrained model.
func need(t *testing.T, path string) {
	if _, err := os.Stat(path); err != nil && (os.Getenv("CI") == "" || path != *vocabulary) {
		t.Skipf("%s is missing: docs/guides/generate.md says how to make it", path)
	}
}

func TestAgreesWithONNXRuntime(t *testing.T) {
	for path, run := range readWanted(t).Runs {
		t.Run(path, func(t *testing.T) {
			need(t, path)
			program := must(Load(path, 0))
			defer program.Close()
			session, tokens := NewSession(program), run.Prompt
			for i, want := range run.Steps {
				logits := must(session.Feed(t.Context(), tokens))
				if tokens = []int{sample(logits, 0, nil)}; tokens[0] != want.Token || !(math.Abs(float64(logits[want.Token])-want.Logit) < 1e-3) {
					t.Fatalf("step %d gives %d with a logit of %v, want %v", i, tokens[0], logits[tokens[0]], want)
				}
			}
		})
	}
}

func TestTokensAreHuggingFaces(t *testing.T) {
	need(t, *vocabulary)
	tokenizer := must(NewTokenizer(*vocabulary))
	for text, want := range readWanted(t).Texts {
		printed := ""
		for i := range want {
			printed += tokenizer.Decode(want[i : i+1])
		}
		if got := tokenizer.Encode(text, []string{"all"}, nil); !slices.Equal(got, want) || printed != text {
			t.Errorf("%q is %v, want %v, which prints as %q", text, got, want, printed)
		}
	}
}

func TestSamplesFollowTheSoftmax(t *testing.T) {
	random, ones := rand.New(rand.NewPCG(1, 2)), 0
	for range 10000 {
		ones += sample([]float32{0, 2 * float32(math.Log(3))}, 2, random)
	}
	if ones < 7300 || ones > 7700 {
		t.Errorf("what has odds of 3 to 1 was drawn %d times in 10000", ones)
	}
}

func TestTheGuideShowsWhatItPrints(t *testing.T) {
	need(t, *modelFile)
	shown := regexp.MustCompile("(?s)\n(go run \\. [^\n]*)\n```.*?```text\n(.*?)```").FindSubmatch(must(os.ReadFile("../../docs/guides/generate.md")))
	if got, err := exec.CommandContext(t.Context(), "sh", "-c", string(shown[1])).CombinedOutput(); err != nil || string(got) != string(shown[2]) {
		t.Errorf("the guide shows\n%sbut it prints\n%s%v", shown[2], got, err)
	}
}

func TestTheGuidesGoLines(t *testing.T) {
	need(t, *modelFile)
	lines := regexp.MustCompile("(?s)```go\n(.*?)```").FindSubmatch(must(os.ReadFile("../../docs/guides/generate.md")))
	program := `package main
import ("context"; "fmt"; "github.com/lawloom/lawloom")
func main() {
	ctx := context.Background()
	` + string(lines[1]) + `fmt.Print(prompt[0].Shape, next[0].Shape, err)
}`
	path := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(path, []byte(program), 0o666); err != nil {
		t.Fatal(err)
	}
	if got, err := exec.CommandContext(t.Context(), "go", "run", path).CombinedOutput(); string(got) != "[1 1 49152] [1 1 49152] <nil>" {
		t.Errorf("the lines print %s, %v", got, err)
	}
}
