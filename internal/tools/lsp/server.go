// Package lsp serves law files to an editor, by the Language Server Protocol.
//
// [Serve] answers messages in the order in which they arrive. Hover and
// definition need only the words of a file, so they work while it is half
// typed. Diagnostics are those of [properties.Checker], and are found in the
// background: every edit abandons the search that was under way.
package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/lawloom/lawloom/properties"
)

// Options say what the files of a session are used with.
type Options struct {
	Version   string   // the server's, for the editor to show
	Laws      []string // files that are loaded beside every other
	NoPrelude bool
}

// Serve talks to one editor, until that says exit or closes the input.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w, err := newWorkspace(options)
	if err != nil {
		return err
	}
	conn := jsonrpc2.NewConn(jsonrpc2.NewStream(streams{io.NopCloser(in), out}), jsonrpc2.WithCodec(codec{}))
	s := &server{
		version: options.Version, workspace: w, client: protocol.ClientDispatcher(conn), exited: make(chan error, 1),
		checker: &properties.Checker{ReadFile: w.read}, session: ctx, abandon: func() {},
	}
	// protocol.NewServer would run handlers concurrently, and so could apply two edits in the wrong order.
	conn.Go(ctx, s.inTurn(protocol.ServerHandler(s, jsonrpc2.MethodNotFoundHandler)))
	select {
	case err := <-s.exited:
		return err
	case <-conn.Done():
		return conn.Err()
	}
}

type streams struct {
	io.ReadCloser
	io.Writer
}

// codec knows the protocol's union types.
type codec struct{}

func (codec) Marshal(v any) ([]byte, error)      { return protocol.Marshal(v) }
func (codec) Unmarshal(data []byte, v any) error { return protocol.Unmarshal(data, v) }

type server struct {
	protocol.UnimplementedServer
	*workspace
	version string
	client  protocol.Client
	checker *properties.Checker
	session context.Context
	exited  chan error

	// Only handlers use these, and they run one at a time.
	initialized, shutDown bool
	abandon               context.CancelFunc // ends the latest search for diagnostics

	reading, checking sync.Mutex // each is held by the search that is in that phase
	publishing        sync.Mutex // is held from seeing that a search is not abandoned until its findings are sent
}

// inTurn refuses the messages that come too early or too late.
func (s *server) inTurn(handle jsonrpc2.Handler) jsonrpc2.Handler {
	return func(ctx context.Context, request *jsonrpc2.Request) (result any, err error) {
		switch method := request.Method(); {
		case method == protocol.MethodExit:
			return nil, s.Exit(ctx)
		case s.shutDown, s.initialized && method == protocol.MethodInitialize:
			err = jsonrpc2.ErrInvalidRequest
		case !s.initialized && method != protocol.MethodInitialize:
			err = jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "the server is not initialized")
		default:
			result, err = handle(ctx, request)
		}
		if !request.IsCall() {
			return nil, nil // an error would end the connection
		}
		return result, err
	}
}

func (s *server) Initialize(context.Context, *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	s.initialized = true
	yes := protocol.Boolean(true)
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: "lawloom", Version: protocol.NewOptional(s.version)},
		Capabilities: protocol.ServerCapabilities{
			TextDocumentSync: &protocol.TextDocumentSyncOptions{OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindFull), Save: yes},
			HoverProvider:    yes, DefinitionProvider: yes, DocumentFormattingProvider: yes,
		},
	}, nil
}

func (s *server) Shutdown(context.Context) error {
	s.shutDown = true
	s.stopDiagnosing()
	return nil
}

func (s *server) Exit(context.Context) (err error) {
	if !s.shutDown {
		err = errors.New("the editor said exit before shutdown")
	}
	select {
	case s.exited <- err:
	default:
	}
	return nil
}

func (s *server) DidOpen(_ context.Context, p *protocol.DidOpenTextDocumentParams) error {
	s.edit(p.TextDocument.URI, p.TextDocument.Version, p.TextDocument.Text)
	return nil
}

func (s *server) DidChange(_ context.Context, p *protocol.DidChangeTextDocumentParams) error {
	for _, change := range p.ContentChanges {
		if whole, ok := change.(*protocol.TextDocumentContentChangeWholeDocument); ok {
			s.edit(p.TextDocument.URI, p.TextDocument.Version, whole.Text)
		}
	}
	return nil
}

func (s *server) edit(at uri.URI, version int32, text string) {
	s.stopDiagnosing()
	s.open(&document{source: newSource(pathOf(at), text), uri: at, version: version})
	s.startDiagnosing()
}

func (s *server) DidClose(ctx context.Context, p *protocol.DidCloseTextDocumentParams) error {
	s.stopDiagnosing()
	s.close(p.TextDocument.URI)
	s.startDiagnosing()
	return s.client.PublishDiagnostics(ctx, &protocol.PublishDiagnosticsParams{URI: p.TextDocument.URI, Diagnostics: []protocol.Diagnostic{}})
}

// DidSave is an occasion to read again the files that are not open.
func (s *server) DidSave(context.Context, *protocol.DidSaveTextDocumentParams) error {
	s.stopDiagnosing()
	s.startDiagnosing()
	return nil
}

func (s *server) opened(at uri.URI) (*document, error) {
	if d := s.document(at); d != nil {
		return d, nil
	}
	return nil, jsonrpc2.NewError(jsonrpc2.InvalidParams, fmt.Sprintf("%s is not open", at))
}
