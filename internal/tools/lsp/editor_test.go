package lsp

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
)

// An editor is the library's client, connected to a server by pipes. It has a folder of its own.
type editor struct {
	protocol.UnimplementedClient
	*testing.T
	server    protocol.Server
	conn      jsonrpc2.Conn
	folder    string
	texts     map[string]string
	versions  map[string]int32
	published chan *protocol.PublishDiagnosticsParams
	served    chan error
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func folderOf(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o777))
		check(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666))
	}
	return folder
}

func connect(t *testing.T, folder string, options Options) *editor {
	e := &editor{
		T: t, folder: folder, texts: map[string]string{}, versions: map[string]int32{},
		published: make(chan *protocol.PublishDiagnosticsParams, 10000), served: make(chan error, 1),
	}
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	go func() { e.served <- Serve(context.Background(), serverIn, serverOut, options) }()
	e.conn = jsonrpc2.NewConn(jsonrpc2.NewStream(struct {
		io.Reader
		io.WriteCloser
	}{clientIn, clientOut}), jsonrpc2.WithCodec(codec{}))
	e.conn.Go(t.Context(), protocol.ClientHandler(e, jsonrpc2.MethodNotFoundHandler)) // in order, which NewClient is not
	e.server = protocol.ServerDispatcher(e.conn)
	t.Cleanup(func() { clientOut.Close(); serverOut.Close() })
	return e
}

func start(t *testing.T, folder string, options Options) *editor {
	e := connect(t, folder, options)
	_, err := e.server.Initialize(t.Context(), &protocol.InitializeParams{})
	check(t, err)
	check(t, e.server.Initialized(t.Context(), &protocol.InitializedParams{}))
	return e
}

func (e *editor) PublishDiagnostics(_ context.Context, p *protocol.PublishDiagnosticsParams) error {
	e.published <- p
	return nil
}

func (e *editor) id(name string) protocol.TextDocumentIdentifier {
	if strings.HasPrefix(name, "untitled:") {
		return protocol.TextDocumentIdentifier{URI: uri.MustParse(name)}
	}
	return protocol.TextDocumentIdentifier{URI: uri.File(filepath.Join(e.folder, name))}
}

// write opens a document or changes it.
func (e *editor) write(name, text string) {
	e.Helper()
	e.texts[name] = text
	if e.versions[name]++; e.versions[name] == 1 {
		check(e, e.server.DidOpen(e.Context(), &protocol.DidOpenTextDocumentParams{
			TextDocument: protocol.TextDocumentItem{URI: e.id(name).URI, LanguageID: "laws", Version: 1, Text: text},
		}))
		return
	}
	check(e, e.server.DidChange(e.Context(), &protocol.DidChangeTextDocumentParams{
		TextDocument:   protocol.VersionedTextDocumentIdentifier{TextDocumentIdentifier: e.id(name), Version: e.versions[name]},
		ContentChanges: []protocol.TextDocumentContentChangeEvent{&protocol.TextDocumentContentChangeWholeDocument{Text: text}},
	}))
}

var lineEnd = regexp.MustCompile(`\r\n|\r|\n`)

// point writes a document, and returns the position that ‸ marks in it.
func (e *editor) point(name, marked string) protocol.TextDocumentPositionParams {
	before, after, _ := strings.Cut(marked, "‸")
	e.write(name, before+after)
	lines := lineEnd.Split(before, -1)
	at := protocol.Position{Line: uint32(len(lines) - 1), Character: uint32(len(utf16.Encode([]rune(lines[len(lines)-1]))))}
	return protocol.TextDocumentPositionParams{TextDocument: e.id(name), Position: at}
}

// offsetIn finds a position by another method than the server's.
func offsetIn(text string, p protocol.Position) int {
	start := 0
	if p.Line > 0 {
		start = lineEnd.FindAllStringIndex(text, -1)[p.Line-1][1]
	}
	return start + len(string(utf16.Decode(utf16.Encode([]rune(text[start:]))[:p.Character])))
}

// show gives a range as its line, from 1, and the text in it.
func show(text string, r protocol.Range) string {
	return fmt.Sprintf("%d «%s»", r.Start.Line+1, text[offsetIn(text, r.Start):offsetIn(text, r.End)])
}

// await waits for diagnostics of the document's latest version that match the patterns, one each.
func (e *editor) await(name string, patterns ...string) []protocol.Diagnostic {
	e.Helper()
	want := regexp.MustCompile(`^(?s:` + strings.Join(append(patterns, ""), "[^\x00]*\x00") + `)$`)
	got := ""
	for giveUp := time.After(time.Minute); ; {
		select {
		case p := <-e.published:
			if version, _ := p.Version.Get(); p.URI != e.id(name).URI || version != e.versions[name] {
				continue
			}
			got = ""
			for _, d := range p.Diagnostics {
				got += fmt.Sprintf("%s %s\x00", show(e.texts[name], d.Range), d.Message)
			}
			if want.MatchString(got) {
				return p.Diagnostics
			}
		case <-giveUp:
			e.Fatalf("the last diagnostics of %s were %q, want %q", name, got, patterns)
		}
	}
}

func (e *editor) hover(name, marked string) string {
	e.Helper()
	hover, err := e.server.Hover(e.Context(), &protocol.HoverParams{TextDocumentPositionParams: e.point(name, marked)})
	if check(e, err); hover == nil {
		return ""
	}
	return hover.Contents.(*protocol.MarkupContent).Value
}

// definitions returns the files, and the text of each range with its file's name.
func (e *editor) definitions(name, marked string) (paths []string, shown string) {
	e.Helper()
	result, err := e.server.Definition(e.Context(), &protocol.DefinitionParams{TextDocumentPositionParams: e.point(name, marked)})
	check(e, err)
	locations, _ := result.(protocol.LocationSlice)
	var parts []string
	for _, at := range locations {
		path := at.URI.FsPath()
		text, open := e.texts[filepath.Base(path)]
		if !open {
			saved, err := os.ReadFile(path)
			check(e, err)
			text = strings.TrimPrefix(string(saved), "\ufeff")
		}
		paths, parts = append(paths, path), append(parts, filepath.Base(path)+":"+show(text, at.Range))
	}
	return paths, strings.Join(parts, ", ")
}
