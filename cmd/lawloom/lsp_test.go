package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/internal/testkit/upstream"
)

// TestNeovim edits a file in Neovim, configured as docs/reference/language.md shows.
func TestNeovim(t *testing.T) {
	t.Parallel()
	nvim := upstream.Installed(t, "nvim")
	if exec.Command(nvim, "--clean", "--headless", "+if has('nvim-0.11') | quit | else | cquit | endif").Run() != nil && os.Getenv("CI") == "" {
		t.Skip("Neovim is older than 0.11")
	}
	page, err := os.ReadFile("../../docs/reference/language.md")
	if err != nil {
		t.Fatal(err)
	}
	session, err := filepath.Abs("testdata/neovim.lua")
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	for name, text := range map[string][]byte{
		"init.lua":  regexp.MustCompile("(?s)```lua\r?\n(.*?)```").FindSubmatch(page)[1],
		"mine.laws": []byte("import \"😀.laws\" ≤\r\nlaw square(a:float):sqrt(a*a)=a\r\nclass mine = tile_local\r\n"),
	} {
		if err := os.WriteFile(filepath.Join(home, name), text, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	editor := exec.CommandContext(ctx, nvim, "--headless", "-n", "-i", "NONE", "-u", "init.lua", "-l", session)
	editor.Dir, editor.Env = home, append(os.Environ(), "HOME="+home)
	for _, kind := range []string{"CACHE", "CONFIG", "DATA", "STATE"} {
		editor.Env = append(editor.Env, "XDG_"+kind+"_HOME="+home)
	}
	messages, err := editor.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, messages)
	}
	got, _ := os.ReadFile(filepath.Join(home, "seen"))
	const want = `diagnostic on ≤
diagnostic on square: law square is false for a = -1: the left side is 1, but the right side is -1
hover shows refuted
saved "law square(a: float): sqrt(a * a) = abs(a)\r\nclass mine = tile_local\r\n"
definition in classes.laws: class tile_local = tile_localizable
exit status 0
`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("-want +got:\n%s\n%s", diff, messages)
	}
}
