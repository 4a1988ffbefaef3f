package main

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/lawloom/lawloom"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func needModel(t *testing.T, name string) (path string) {
	path = "model/" + name + ".onnx"
	if _, err := os.Stat(path); err != nil && os.Getenv("CI") == "" {
		t.Skipf("%s is missing: docs/guides/models.md says how to download it", path)
	}
	return path
}

// The vectors wanted are those of testdata/generate.py.
func TestAgreesWithONNXRuntime(t *testing.T) {
	var sentences []string
	if err := json.Unmarshal(must(os.ReadFile("testdata/sentences.json")), &sentences); err != nil {
		t.Fatal(err)
	}
	wants := must(lawloom.ReadArrays("testdata/want.safetensors"))
	row := func(name string, i int) []float32 {
		width := wants[name].Shape[1]
		return lawloom.Elements[float32](wants[name])[i*width:][:width]
	}
	check := func(t *testing.T, name string, batches []int, tolerance func(sentence int) float64) {
		embedder := must(NewEmbedder(needModel(t, name), "model/tokenizer.json"))
		defer embedder.Close()
		for _, batch := range batches {
			vectors := must(embedder.Embed(t.Context(), sentences[:batch]))
			for i := range batch {
				off := distance(vectors[i], row(name, i))
				if t.Logf("sentence %d of %d is off by %.1e", i, batch, off); !(off <= tolerance(i)) {
					t.Errorf("that is beyond %.1e", tolerance(i))
				}
			}
		}
	}
	t.Run("f32", func(t *testing.T) {
		check(t, "model", []int{1, 4, len(sentences)}, func(int) float64 { return 2e-5 })
	})
	// A last bit can move a quantized activation by a whole step, so runtimes differ by a part of what quantizing itself costs.
	t.Run("quantized", func(t *testing.T) {
		check(t, "model_quantized", []int{len(sentences)}, func(i int) float64 { return 0.75 * distance(row("model", i), row("model_quantized", i)) })
	})
}

func distance(a, b []float32) (d float64) {
	for i := range b {
		d = math.Hypot(d, float64(a[i]-b[i]))
	}
	return d
}

func TestThePagesShowWhatItPrints(t *testing.T) {
	needModel(t, "model")
	for _, page := range []string{"../../README.md", "../../docs/guides/models.md"} {
		shown := regexp.MustCompile("(?s)\n(go run \\. [^\n]*)\n```.*?```text\n(.*?)```").FindSubmatch(must(os.ReadFile(page)))
		if shown == nil {
			t.Fatalf("%s does not run the example", page)
		}
		if got, err := exec.CommandContext(t.Context(), "sh", "-c", string(shown[1])).CombinedOutput(); err != nil || string(got) != string(shown[2]) {
			t.Errorf("%s shows\n%sbut it prints\n%s%v", page, shown[2], got, err)
		}
	}
}

func TestThePagesGoLines(t *testing.T) {
	needModel(t, "model")
	lines := regexp.MustCompile("(?s)```go\n(.*?)```(?:\n\n```text\n(.*?)```)?")
	readme, guide := lines.FindSubmatch(must(os.ReadFile("../../README.md"))), lines.FindSubmatch(must(os.ReadFile("../../docs/guides/models.md")))
	program := `package main
import ("context"; "fmt"; "github.com/lawloom/lawloom")
func main() {
	ctx, batch, length := context.Background(), 1, 2
	ids, mask, types := []int64{101, 102}, []int64{1, 1}, []int64{0, 0}
	{` + string(guide[1]) + `fmt.Println(err) }
	{` + string(readme[1]) + `fmt.Println(len(states), err) }
}`
	path := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(path, []byte(program), 0o666); err != nil {
		t.Fatal(err)
	}
	got, err := exec.CommandContext(t.Context(), "go", "run", path).CombinedOutput()
	if want := string(guide[2]) + "<nil>\n768 <nil>\n"; err != nil || string(got) != want {
		t.Errorf("the lines print\n%s%v\nwant\n%s", got, err, want)
	}
}
