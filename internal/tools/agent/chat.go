package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"

	"github.com/lawloom/lawloom/internal/tools/try"
)

// A Server is a model behind an OpenAI-compatible API.
type Server struct {
	Endpoint  string // the URL that /chat/completions follows
	Model     string
	Key       string        // "" to send none
	Timeout   time.Duration // for each request
	MaxTokens int           // of each reply, or 0 for the server's own limit
}

const (
	attempts     = 6
	firstWait    = time.Second
	longestWait  = 10 * time.Minute
	largestReply = 16 << 20
)

var errTooLong = errors.New("the conversation does not fit the model's context")

var errRedirect = errors.New("the endpoint redirects there, and redirects are not followed")

// A chat sends conversations to a server.
type chat struct {
	Server
	client *openai.Client
	log    io.Writer
	sleep  func(context.Context, time.Duration) error
	tokens int
	// Ollama knows the limit on a reply only by its older name, max_tokens, and
	// OpenAI refuses that beside the newer. So it is sent until it is refused.
	olderLimit int
}

func newChat(s Server, log io.Writer) (*chat, error) {
	u, err := url.Parse(s.Endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("the endpoint is not an http or https URL")
	}
	u.Path = cmp.Or(u.Path, "/") // or else the joined path is relative
	config := openai.DefaultConfig(s.Key)
	config.BaseURL = "" // direct has the URL
	config.HTTPClient = direct{u.JoinPath("chat/completions"), &http.Client{
		Timeout: s.Timeout,
		// The program goes to the endpoint that the user named, and to no other.
		CheckRedirect: func(*http.Request, []*http.Request) error { return errRedirect },
	}}
	return &chat{Server: s, client: openai.NewClientWithConfig(config), log: log, sleep: sleep, olderLimit: s.MaxTokens}, nil
}

// direct is a client for one URL, which may have a query: the library would append
// its path to that. It reads no more of a response than a reply can be.
type direct struct {
	url    *url.URL
	client *http.Client
}

func (d direct) Do(request *http.Request) (*http.Response, error) {
	request.URL, request.Host = d.url, d.url.Host
	response, err := d.client.Do(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, largestReply)
	}
	return response, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// A completion is the model's next message, which is empty if the server gave none.
type completion struct {
	openai.ChatCompletionChoice
	tokens int
}

func (c *chat) complete(ctx context.Context, messages []openai.ChatCompletionMessage) (completion, error) {
	var none completion
	request := openai.ChatCompletionRequest{Model: c.Model, Messages: messages, MaxCompletionTokens: c.MaxTokens}
	request.MaxTokens = c.olderLimit //nolint:staticcheck // deprecated by OpenAI alone
	for attempt := 1; ; attempt++ {
		response, err := c.client.CreateChatCompletion(ctx, request)
		if err == nil {
			c.tokens += response.Usage.TotalTokens
			return completion{append(response.Choices, none.ChatCompletionChoice)[0], response.Usage.CompletionTokens}, nil
		}
		f := failureOf(err)
		// Exponential backoff with jitter, and never sooner than the server asks.
		backoff := firstWait << (attempt - 1)
		wait := max(backoff+rand.N(backoff/2), retryAfter(response.Header()))
		switch {
		case ctx.Err() != nil:
			return none, ctx.Err()
		case f.tooLong():
			return none, fmt.Errorf("%w: %s", errTooLong, c.quote(f.text))
		case c.olderLimit > 0 && (f.malformed() || errors.Is(err, openai.ErrReasoningModelMaxTokensDeprecated)):
			c.olderLimit = 0
			return c.complete(ctx, messages)
		case !f.passes() || errors.Is(err, errRedirect):
			return none, fmt.Errorf("the server refused: %s", c.quote(f.text))
		case attempt == attempts:
			return none, fmt.Errorf("no reply in %d attempts: %s", attempts, c.quote(f.text))
		case wait > longestWait:
			return none, fmt.Errorf("the server asks to wait for %v: %s", wait.Round(time.Second), c.quote(f.text))
		}
		fmt.Fprintf(c.log, "%s; trying again in %v\n", c.quote(f.text), wait.Round(100*time.Millisecond))
		if err := c.sleep(ctx, wait); err != nil {
			return none, err
		}
	}
}

// quote makes a server's words fit to print. Some repeat the key that they refuse.
func (c *chat) quote(text string) string {
	if c.Key != "" {
		text = strings.ReplaceAll(text, c.Key, "<key>")
	}
	return try.Printable(text)
}

// A failure is a request without a reply.
type failure struct {
	status int      // 0 if no whole response came
	codes  []string // the error's type and code
	text   string
}

func failureOf(err error) failure {
	if e, ok := errors.AsType[*openai.RequestError](err); ok {
		return failure{status: e.HTTPStatusCode, text: strings.TrimSpace(e.HTTPStatus + ": " + string(e.Body))}
	}
	if e, ok := errors.AsType[*openai.APIError](err); ok {
		return failure{e.HTTPStatusCode, []string{e.Type, fmt.Sprint(e.Code)}, e.HTTPStatus + ": " + e.Message}
	}
	return failure{text: err.Error()}
}

// tooLong reports whether the prompt exceeds the context, in the words of OpenAI or of llama.cpp.
func (f failure) tooLong() bool {
	return slices.Contains(f.codes, "context_length_exceeded") || slices.Contains(f.codes, "exceed_context_size_error")
}

func (f failure) malformed() bool {
	return f.status == http.StatusBadRequest || f.status == http.StatusUnprocessableEntity
}

// passes reports whether the same request may succeed later. A quota that is
// spent has the status of a rate limit, and does not come back by waiting.
func (f failure) passes() bool {
	switch f.status {
	case 0, http.StatusRequestTimeout, http.StatusConflict:
		return true
	case http.StatusTooManyRequests:
		return !slices.Contains(f.codes, "insufficient_quota")
	}
	return f.status >= http.StatusInternalServerError
}

// retryAfter returns how long a response asks to wait, in seconds or until a date.
func retryAfter(h http.Header) time.Duration {
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return 0
}
