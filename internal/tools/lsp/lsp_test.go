package lsp

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/lawloom/lawloom/grammar"
)

func useCache(t *testing.T) string {
	cache := t.TempDir()
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, cache)
	}
	return cache
}

func TestDiagnosticsFollowEdits(t *testing.T) {
	t.Parallel()
	e := start(t, t.TempDir(), Options{})
	for i, newline := range []string{"\n", "\r\n", "\r"} {
		name := []string{"a b#é.laws", "untitled:Untitled-1", "c.laws"}[i]
		e.write(name, strings.Join([]string{
			"# 𝛼 and 😀", `import "😀" ≤`, "law square(a: float): sqrt(a * a) = a", "operator max: float is asociative",
			"law unit(a: float): a * 1 + a = 2 * a",
		}, newline))
		found := e.await(name, `2 «≤»`, `3 «square» law square is false for a = -1.*\nhint: it holds when a >= 0`, `4 «asociative».*did you mean`, `5 «unit».*never applied`)
		if found[1].Severity != protocol.DiagnosticSeverityError || found[3].Severity != protocol.DiagnosticSeverityWarning {
			t.Errorf("wrong severities: %+v", found)
		}
		e.write(name, newline+"law square(a: float): sqrt(a * a) = abs(a)")
		e.await(name)
	}
}

func TestOldVersionsAreNeverPublishedAfterNewOnes(t *testing.T) {
	t.Parallel()
	e := start(t, t.TempDir(), Options{})
	var slow strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&slow, "law l%d(a, b: float): tanh(a * b + %[1]d) = tanh(a) + erf(b)\n", i)
	}
	e.write("a.laws", "law first(a: int): a = a + 1\n")
	e.await("a.laws", "1 «first»")
	e.write("a.laws", "\nlaw first(a: int): a = a + 1\n"+slow.String())
	e.await("a.laws", "2 «first»") // remembered, while minutes of checking remain
	if got := e.hover("a.laws", "law l(‸a: f32): a = a\n"+slow.String()); !strings.Contains(got, "a: f32") {
		t.Errorf("hover gives %q", got)
	}
	for i := range 100 {
		e.write("a.laws", fmt.Sprintf("law typed(a: i32): a = a + %d", i+1))
	}
	for latest := int32(0); ; {
		p := <-e.published
		version, _ := p.Version.Get()
		if version < latest {
			t.Fatalf("version %d came after %d", version, latest)
		}
		if latest = version; version == e.versions["a.laws"] && len(p.Diagnostics) > 0 {
			if message := fmt.Sprint(p.Diagnostics[0].Message); !strings.Contains(message, "is 100") {
				t.Errorf("the last version has the diagnostic %q", message)
			}
			return
		}
	}
}

func TestImports(t *testing.T) {
	t.Parallel()
	e := start(t, folderOf(t, map[string]string{
		"lib/b.laws": "import \"c.laws\"\nclass fine = mergeable", "lib/c.laws": "\ufefflaw wrong(a: int): a = 0\nclass x = y",
	}), Options{})
	e.write("a.laws", "import \"lib\"\nimport \"lib/b.laws\"\nimport \"none.laws\"\nclass mine = fine")
	found := e.await("a.laws", `1 «"lib"».*not a regular file`, `3 «"none.laws"» cannot read`, `2 «"lib/b.laws"» c.laws:1: law wrong is false.*and 1 more`)
	if at := found[2].RelatedInformation[0].Location; at.URI != e.id("lib/c.laws").URI || at.Range.Start.Character != 4 {
		t.Errorf("the error is said to be at %+v", at)
	}

	e.write("a.laws", "import \"lib/b.laws\"\nclass mine = fine")
	e.write("lib/b.laws", "class renamed = mergeable")
	e.await("a.laws", "2 «fine» unknown")
	e.write("lib/b.laws", "import \"../a.laws\"\nclass fine = mergeable")
	e.await("lib/b.laws", "1 .*cycle")

	check(t, os.WriteFile(filepath.Join(e.folder, "lib", "c.laws"), nil, 0o666))
	check(t, e.server.DidClose(t.Context(), &protocol.DidCloseTextDocumentParams{TextDocument: e.id("lib/b.laws")}))
	e.await("a.laws")
}

func TestOptions(t *testing.T) {
	t.Parallel()
	folder := folderOf(t, map[string]string{"team.laws": "class shared = mergeable\noperator atan: float is increasing"})
	team := filepath.Join(folder, "team.laws")
	e := start(t, folder, Options{Laws: []string{team}, NoPrelude: true})
	e.write("a.laws", "class a = online_reducible\nclass shared = streamable")
	e.await("a.laws", "1 «online_reducible» unknown", "2 «shared».*declared twice")
	if _, got := e.definitions("a.laws", "law l(a: float): ‸atan(exp(a)) > 0"); got != "team.laws:2 «atan»" {
		t.Errorf("atan is defined at %s", got)
	}
	if got := e.hover("a.laws", "law l(a: float): atan(‸exp(a)) > 0"); strings.Contains(got, "exp_of_sum") {
		t.Errorf("hover shows the prelude:\n%s", got)
	}
	e.write("team.laws", "class shared = mergeable")
	e.await("team.laws")

	if err := Serve(t.Context(), nil, nil, Options{Laws: []string{team + "x"}}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

const topTwo = "summary top(x: f32, i: i64) {\n  state best = -inf, at: i64 = -1\n  step best = max(best, x), at = i\n  merge best = "

func TestHover(t *testing.T) {
	t.Parallel()
	e := start(t, folderOf(t, map[string]string{"b.laws": "# Small <b>states</b>.\nclass small = bounded(state) # ```\n  & mergeable\ncontract tight { drift 1e-5 }"}), Options{})
	for marked, want := range map[string]string{
		"law l(a, b: f16, n: int): ‸b + ":                                "b: f16.*A variable of law l",
		"law l(a, b: f16, n: int): fpowi(a, n‸":                          "n: int",
		"law l(x: f32[n, m], a: f32): ‸x[":                               `x: f32\[n, m]`,
		"law l(x: f32[n], a: f32): sum(i < n: x[‸i":                      "i: index",
		"law l(x: f32[n], a: f32): ‸sum(i < n":                           "adds up a term",
		"# Twice.\nfunction f(a: float) = a + a\nlaw l(a: float): ‸f(a)": "function f.*Twice",
		"law l(a, b‸":                                      "```laws\nb\n```",
		"law l(pi: f16): ‸pi":                              "pi: f16",
		"law l(a: f16): ‸pi":                               "radians",
		"law l(law: f16): 1 +\n‸law == 1":                  "law: f16",
		"# 😀\r\nlaw l(a: float): \"😀😀\" ex‸p(":             `operator exp: float is increasing.*law exp_of_sum`,
		"law l(a: float): ‸maximumf(a, a) = a":             "`max`.*propagates NaN.*more laws",
		"law l(a: float): a‸-1":                            "`sub`",
		"law l(a: float): a * ‸-1":                         "`neg`",
		"class c = folds(min, ‸addf)":                      "`add`",
		topTwo + "max(left.‸at":                            "at: i64.*earlier piece",
		topTwo + "right.best‸":                             "best: f32.*later piece",
		"pattern p = ‸online_reducible then":               "class online_reducible = mergeable.*One pass.*From the prelude",
		"import \"b.laws\"\npolicy p for ‸small {":         "^````laws\nclass small.*mergeable\n````\n\nSmall \\\\<b\\\\>.*From b.laws",
		"import \"b.‸laws\"":                               "1 class and 1 contract",
		"operator max: float is exact ‸idempotent,":        `f\(a, a\) = a`,
		"law l(a: float): a = a  # ‸exp(a)\nlaw m(): true": "^$",
		"law l(a: float): ‸nothing(a)":                     "^$",
		"‸":                                                "^$",
	} {
		if got := e.hover("a.laws", marked); !regexp.MustCompile("(?s)" + want).MatchString(got) {
			t.Errorf("%s\ngives %q, want %q", marked, got, want)
		}
	}
}

func TestHoverGivesVerdicts(t *testing.T) {
	t.Parallel()
	e := start(t, t.TempDir(), Options{})
	const text = "law undo(a: float): log(exp(a)) = a\noperator sub: float is commutative, identity 0"
	e.write("a.laws", text)
	e.await("a.laws", "2 «commutative»", "2 «identity»", "1 «undo» law undo loses accuracy from right to left: in f32 for a = ")
	for at, want := range map[protocol.Position]string{
		{Line: 0, Character: 5}:  `\*\*proved\*\* by normal forms\n\nIt needs a guard.*\n\nIt loses accuracy`,
		{Line: 1, Character: 25}: `\*\*refuted\*\*[^\n]*commutative[^\n]* for a = [^\n]*$`,
	} {
		hover, err := e.server.Hover(t.Context(), &protocol.HoverParams{
			TextDocumentPositionParams: protocol.TextDocumentPositionParams{TextDocument: e.id("a.laws"), Position: at},
		})
		check(t, err)
		if got := hover.Contents.(*protocol.MarkupContent).Value; !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("hover at %v gives %q, want %q", at, got, want)
		}
	}
}

func TestDefinition(t *testing.T) {
	cache := useCache(t)
	e := start(t, folderOf(t, map[string]string{"b.laws": "import \"c.laws\"", "c.laws": "\ufeffcontract tight { drift 0 }\r\nclass tight = mergeable"}), Options{})
	for marked, want := range map[string]string{
		"law l(a: int): a = a\nlaw m(b,\n  a: int): (‸a +":                                 "^a.laws:3 «a»$",
		topTwo + "max(left.best, right.‸at":                                                "^a.laws:2 «at»$",
		"import \"b.laws\"\npolicy p for tight { drift ‸tight":                             "^c.laws:1 «tight»$",
		"import \"b.laws\"\npolicy p for ‸tight { drift tight":                             "^c.laws:2 «tight»$",
		"law l(x: f32[n]):\nsum(i < n: x[i]) =\nsum(i < n: x[‸i":                           "^a.laws:3 «i»$",
		"law l(x: f32[n]):\nsum(i < ‸n":                                                    "^a.laws:1 «n»$",
		"function f(a: float) = a\nlaw l(a: float): ‸f(a)":                                 "^a.laws:1 «f»$",
		"import ‸\"b.laws\"":                                                               "^b.laws:1 «»$",
		"class c = ‸tile_local &":                                                          `^classes.laws:\d+ «tile_local»$`,
		"class tile_local = ‸tile_local":                                                   `^classes.laws:\d+ «tile_local»$`,
		"class tile_local = (\nclass c = ‸tile_local":                                      "^a.laws:1 «tile_local»$",
		"class c = ‸late\nclass late = mergeable":                                          "^a.laws:2 «late»$",
		"law l(a: float): ‸tanh(a)":                                                        `^operators.laws:\d+ «tanh»$`,
		"law l(a: float): ‸acosh(a)\nlaw other(a: float): acosh(cosh(a)) = abs(a)":         "^a.laws:2 «other»$",
		"import \"a.laws\"\nimport \"none.laws\"\nclass c = ‸nothing\nlaw nothing(): true": "^$",
	} {
		if _, got := e.definitions("a.laws", marked); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s\nleads to %s, want %s", marked, got, want)
		}
	}

	paths, _ := e.definitions("a.laws", "class c = ‸tile_local")
	check(t, os.Chmod(paths[0], 0o666))
	check(t, os.WriteFile(paths[0], []byte("damaged"), 0o666))
	e.definitions("a.laws", "class c = ‸tile_local")
	got, _ := os.ReadFile(paths[0])
	want, _ := os.ReadFile("../../../properties/prelude/classes.laws")
	if !strings.HasPrefix(paths[0], cache) || string(got) != string(want) {
		t.Errorf("%s is not a copy of the prelude in the cache", paths[0])
	}
}

func TestEditingThePrelude(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	check(t, os.CopyFS(filepath.Join(folder, "prelude"), os.DirFS("../../../properties/prelude")))
	e := start(t, folder, Options{})
	classes, err := os.ReadFile(filepath.Join(folder, "prelude", "classes.laws"))
	check(t, err)
	e.write("prelude/classes.laws", string(classes))
	e.await("prelude/classes.laws")
	e.write("prelude/classes.laws", "class early = tile_local\n"+string(classes))
	e.await("prelude/classes.laws", "1 «tile_local».*before it is declared")
	e.write("prelude/new.laws", "class late = tile_local")
	e.await("prelude/new.laws")
	paths, _ := e.definitions("prelude/new.laws", "law l(a: float): ‸tanh(a) < 1")
	if want := []string{e.id("prelude/operators.laws").URI.FsPath()}; !slices.Equal(paths, want) {
		t.Errorf("tanh is defined in %s, want %s", paths, want)
	}
}

func TestFormatting(t *testing.T) {
	t.Parallel()
	e := start(t, t.TempDir(), Options{})
	for text, want := range map[string]string{
		"# 😀\nlaw l(a:int):a=a #😀\n# end\n":   "# 😀\nlaw l(a: int): a = a  #😀\n# end\n",
		"# 😀\r\n\r\n\r\nlaw l(a:int):a=a # 😀": "# 😀\r\n\r\nlaw l(a: int): a = a  # 😀\r\n",
		"# a\n\n\n# a\n\n\n":                  "# a\n\n# a\n",
		"law l(a: int): a = a\n":              "law l(a: int): a = a\n",
		"law l(a:int):a=":                     "law l(a:int):a=",
	} {
		e.write("a.laws", text)
		edits, err := e.server.Formatting(t.Context(), &protocol.DocumentFormattingParams{TextDocument: e.id("a.laws")})
		check(t, err)
		got := text
		for _, edit := range slices.Backward(edits) {
			got = got[:offsetIn(text, edit.Range.Start)] + edit.NewText + got[offsetIn(text, edit.Range.End):]
		}
		if got != want || text == want && len(edits) > 0 {
			t.Errorf("%q becomes %q by %d edits, want %q", text, got, len(edits), want)
		}
	}
}

func TestLifeOfASession(t *testing.T) {
	t.Parallel()
	refuses := func(e *editor, method string, want jsonrpc2.Code) {
		t.Helper()
		_, err := e.conn.Call(t.Context(), method, &protocol.DocumentFormattingParams{TextDocument: e.id("a.laws")}, nil)
		if failure, ok := errors.AsType[*jsonrpc2.Error](err); !ok || failure.Code != want {
			t.Errorf("%s gives %v, want the code %d", method, err, want)
		}
	}
	e := connect(t, t.TempDir(), Options{})
	refuses(e, protocol.MethodTextDocumentFormatting, jsonrpc2.ServerNotInitialized)
	check(t, e.server.Exit(t.Context()))
	if <-e.served == nil {
		t.Error("exit without shutdown is no error")
	}

	e = start(t, t.TempDir(), Options{})
	check(t, e.conn.Notify(t.Context(), protocol.MethodTextDocumentDidOpen, []int{1}))
	check(t, e.conn.Notify(t.Context(), "$/unheardOf", nil))
	refuses(e, protocol.MethodTextDocumentFormatting, jsonrpc2.InvalidParams)
	refuses(e, protocol.MethodTextDocumentRename, jsonrpc2.MethodNotFound)
	e.write("a.laws", "law")
	e.await("a.laws", "1 ")
	check(t, e.server.DidClose(t.Context(), &protocol.DidCloseTextDocumentParams{TextDocument: e.id("a.laws")}))
	if p := <-e.published; len(p.Diagnostics) > 0 {
		t.Errorf("a closed file keeps %v", p.Diagnostics)
	}
	check(t, e.server.Shutdown(t.Context()))
	refuses(e, protocol.MethodTextDocumentFormatting, jsonrpc2.InvalidRequest)
	check(t, e.server.Exit(t.Context()))
	check(t, <-e.served)

	check(t, Serve(t.Context(), strings.NewReader(""), nil, Options{}))
}

func lawFiles(t testing.TB) (texts []string) {
	for _, pattern := range []string{"../../../properties/*/*.laws", "../../../grammar/testdata/*.laws"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			check(t, err)
			texts = append(texts, string(text))
		}
	}
	if len(texts) == 0 {
		t.Fatal("there are no law files")
	}
	return texts
}

func TestOutlineAgreesWithTheParser(t *testing.T) {
	t.Parallel()
	for _, text := range lawFiles(t) {
		f, _ := grammar.Parse("a.laws", []byte(text))
		outline := newSource("a.laws", text).outline()
		for _, parsed := range f.Decls {
			i := slices.IndexFunc(outline, func(d *declaration) bool { return d.start() == parsed.Pos.Offset && d.keyword != "" })
			if i < 0 {
				t.Errorf("no declaration starts at %.60q", text[parsed.Pos.Offset:])
				continue
			}
			var groups []*grammar.Group
			var got, want []int
			switch {
			case parsed.Law != nil:
				groups = parsed.Law.Vars
			case parsed.Function != nil:
				groups = parsed.Function.Params
			case parsed.Summary != nil:
				groups = parsed.Summary.Inputs
				for _, state := range parsed.Summary.State {
					groups = append(groups, &grammar.Group{Names: []grammar.Word{state.Name}})
				}
			}
			for _, group := range groups {
				for _, name := range group.Names {
					want = append(want, name.Pos.Offset)
				}
			}
			for _, v := range outline[i].variables() {
				got = append(got, v.start)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s\nhas variables at %d, want %d", outline[i].quote(), got, want)
			}
		}
	}
}

func TestGlossaryHasEveryHighlightedWord(t *testing.T) {
	text, err := os.ReadFile("../../../docs/editors/vscode/laws.tmLanguage.json")
	check(t, err)
	for _, word := range regexp.MustCompile(`[|:(]([a-z]\w+)`).FindAllStringSubmatch(string(text), -1) {
		if glossary[word[1]] == "" && firstName(word[1]) == "" && word[1] != "left" && word[1] != "right" {
			t.Errorf("%s is not explained", word[1])
		}
	}
}

// FuzzTyping asks about the end of each prefix of a text, as while it is typed, and about each place in the whole.
func FuzzTyping(f *testing.F) {
	f.Add("import \"é\"\r\nexact ordered " + topTwo + "-max(left.best, 1e-5) }\rpolicy p for c { drift exact }\nclass c = folds(min, add)\nlaw\nlaw l(a: int): -a")
	f.Fuzz(func(t *testing.T, text string) {
		w := &workspace{noPrelude: true}
		ask := func(text string, offset int) {
			doc := &document{source: newSource(filepath.Join("nowhere", "a.laws"), text)}
			if d, i := doc.tokenAt(offset); d != nil && (d.keyword != "import" || !strings.ContainsAny(d.name.text, `/\`)) {
				w.describe(doc, d, i)
				for _, at := range w.definitions(doc, offset) {
					if at.source.text[at.start:at.end()] != at.token.text {
						t.Errorf("%q is not at %d of %q", at.token.text, at.start, text)
					}
				}
			}
		}
		for i := range text[:min(len(text), 400)] {
			ask(text[:i], i)
			ask(text, i)
		}
	})
}
