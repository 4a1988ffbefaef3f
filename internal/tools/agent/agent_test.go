package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/sashabaranov/go-openai"

	"github.com/lawloom/lawloom/internal/tools/try"
)

// A judge takes "take N" for a schedule of N seconds. The default plan takes 10, and
// "lucky" takes 1 only when it is anonymous.
type judge struct {
	anonymous bool
	tried     []string
}

func (*judge) Show(_ context.Context, _ *string, stage string) (string, *try.Answer, error) {
	return "the " + stage + "\n", nil, nil
}

func (*judge) Default(context.Context) (*try.Answer, error) { return measured("default", 10), nil }

func (j *judge) Try(_ context.Context, steps string) (*try.Answer, error) {
	j.tried = append(j.tried, steps)
	var seconds float64
	switch _, err := fmt.Sscanf(steps, "take %g", &seconds); {
	case steps == "lucky" && j.anonymous:
		seconds = 1
	case steps == "lucky":
		seconds = 11
	case err != nil:
		return &try.Answer{Verdict: try.Illegal, Reason: "a dependence goes backwards"}, nil
	}
	return measured(steps, seconds), nil
}

func measured(plan string, seconds float64) *try.Answer {
	return &try.Answer{Verdict: try.Measured, Reason: fmt.Sprint(seconds, " s"), Seconds: seconds, SpeedupOverDefault: 10 / seconds, Plan: plan, Notes: []string{"on a CPU"}}
}

func finish(content string, reason openai.FinishReason) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(openai.ChatCompletionResponse{
			Choices: []openai.ChatCompletionChoice{{Message: openai.ChatCompletionMessage{Content: content}, FinishReason: reason}},
			Usage:   openai.Usage{TotalTokens: 5},
		})
	}
}

func say(content string) http.HandlerFunc   { return finish(content, openai.FinishReasonStop) }
func propose(steps string) http.HandlerFunc { return say("<schedule>" + steps + "</schedule>") }

func respond(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func apiError(kind, code, message string) string {
	return fmt.Sprintf(`{"error": {"type": %q, "code": %q, "message": %q}}`, kind, code, message)
}

var analysis, done = say("It is a stencil."), say("<done/>")

const key = "made-up-key"

// A scene is a search against a server that follows a script.
type scene struct {
	Search
	judge    judge
	mutex    sync.Mutex
	requests [][]openai.ChatCompletionMessage
	saved    []string
	waits    []time.Duration
	log      strings.Builder
}

func stage(t *testing.T, script ...http.HandlerFunc) *scene {
	s := &scene{judge: judge{anonymous: true}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request openai.ChatCompletionRequest
		body, _ := io.ReadAll(r.Body)
		if err := json.Unmarshal(body, &request); err != nil || request.Model != "m" || r.URL.Path != "/v1/chat/completions" || r.Header.Get("Authorization") != "Bearer "+key {
			t.Errorf("a bad request for %s: %s", r.URL, body)
		}
		for i, m := range request.Messages[1:] {
			if m.Content == "" || m.Role != []string{"user", "assistant"}[i%2] {
				t.Errorf("message %d is out of turn, or empty: %+v", i+1, m)
			}
		}
		s.mutex.Lock()
		s.requests = append(s.requests, request.Messages)
		count := len(s.requests)
		s.mutex.Unlock()
		if count <= len(script) {
			script[count-1](w, r)
		} else {
			w.WriteHeader(http.StatusGone)
		}
	}))
	t.Cleanup(func() {
		if server.Close(); len(s.requests) != len(script) {
			t.Errorf("there were %d requests, and not %d:\n%s", len(s.requests), len(script), &s.log)
		}
	})
	s.Search = Search{
		Named: &judge{}, Anonymous: &s.judge, Runs: 1, Turns: 10, Log: &s.log,
		Save: func(plan string) error { s.saved = append(s.saved, plan); return nil },
	}
	s.chat, _ = newChat(Server{Endpoint: server.URL + "/v1/", Model: "m", Key: key}, &s.log)
	s.chat.sleep = func(_ context.Context, d time.Duration) error { s.waits = append(s.waits, d); return nil }
	return s
}

func (s *scene) play(t *testing.T, saved ...string) Result {
	t.Helper()
	result, err := s.Run(t.Context())
	if diff := cmp.Diff(saved, s.saved); err != nil || diff != "" {
		t.Errorf("error %v, and plans saved (-want +got):\n%s", err, diff)
	}
	return result
}

// asked checks the last message of a request.
func (s *scene) asked(t *testing.T, request int, want string) {
	t.Helper()
	if messages := s.requests[request]; !strings.Contains(messages[len(messages)-1].Content, want) {
		t.Errorf("request %d ends with %q, want %q", request, messages[len(messages)-1].Content, want)
	}
}

func TestConversation(t *testing.T) {
	s := stage(t, propose("take 1"), propose("reverse"), propose("take 8"), say("Hmm."), propose(" take  8 ;"), done, propose("take 5"), done)
	s.Nudges = 1
	result := s.play(t, "default", "take 8", "take 5")
	for request, want := range []string{"First analyse", askFirst, "illegal: a dependence goes backwards", "1.25 times", askForm, "proposed this before", askMore, "measured: 5 s"} {
		s.asked(t, request, want)
	}
	// What comes with the analysis is not tried, and nothing is tried twice.
	if !slices.Equal(s.judge.tried, []string{"reverse", "take 8", "take 5"}) {
		t.Errorf("tried %q", s.judge.tried)
	}
	if !result.Improved || result.Tokens != 40 || result.Verdicts[try.Measured] != 2 {
		t.Errorf("the result is %+v", result)
	}
}

func TestBestOfRuns(t *testing.T) {
	s := stage(t, analysis, propose("take 7"), analysis, propose("take 3"), analysis, propose("take 4"))
	s.Runs, s.Turns = 3, 1
	s.play(t, "default", "take 7", "take 3")
	if diff := cmp.Diff(s.requests[0], s.requests[4]); diff != "" {
		t.Errorf("a later run does not start afresh:\n%s", diff)
	}
}

func TestOnlyARepeatedWinBeatsTheDefault(t *testing.T) {
	if stage(t, analysis, propose("take 12"), propose("lucky"), done).play(t, "default").Improved {
		t.Error("the plan counts as improved")
	}
}

func TestRepliesOfNoUse(t *testing.T) {
	cut := finish("<schedule>take 1</schedule> or rather <schedule>ta", openai.FinishReasonLength)
	s := stage(t, say(""), respond(200, `{"choices": []}`), analysis, cut, cut, propose("take 6"),
		finish("<schedule>take 2</schedule>", openai.FinishReasonContentFilter), respond(200, `{"choices": [{"message": {"content": null, "refusal": "no"}}]}`), say("Hmm."),
		analysis, done)
	s.Runs = 2
	s.play(t, "default", "take 6")
	s.asked(t, 5, askFirst+askShorter)
}

func TestAnAnalysisMayBeCutOff(t *testing.T) {
	stage(t, finish("It is a stencil, which is a sten", openai.FinishReasonLength), propose("take 6"), done).play(t, "default", "take 6")
}

var (
	fullAtOpenAI = respond(400, apiError("invalid_request_error", "context_length_exceeded", "too long"))
	fullAtLlama  = respond(400, `{"error": {"code": 400, "type": "exceed_context_size_error", "message": "too long", "n_ctx": 2048}}`)
)

func TestAFullContextIsShortened(t *testing.T) {
	filledMidway := respond(200, `{"choices": [{"message": {"content": "<sche"}, "finish_reason": "length"}], "usage": {"completion_tokens": 2}}`)
	for name, full := range map[string]http.HandlerFunc{"OpenAI": fullAtOpenAI, "llama.cpp": fullAtLlama, "during a reply": filledMidway} {
		t.Run(name, func(t *testing.T) {
			s := stage(t, analysis, propose("take 5"), propose("take 7"), propose("take 8"), full, full, propose("take 2"), done)
			s.play(t, "default", "take 5", "take 2")
			for i, want := range []int{10, 6, 4} {
				if got := len(s.requests[4+i]); got != want {
					t.Errorf("request %d has %d messages, want %d", 4+i, got, want)
				}
			}
			s.asked(t, 6, "measured: 8 s")
			if task := s.requests[6][1].Content; !strings.Contains(task, "<program>") || !strings.Contains(task, "take 5") || strings.Contains(task, askAnalysis) {
				t.Errorf("the task has become %q", task)
			}
		})
	}
}

func TestAContextThatStaysFullEndsOnlyItsRun(t *testing.T) {
	s := stage(t, analysis, fullAtLlama, fullAtLlama, analysis, propose("take 2"), done)
	s.Runs = 2
	s.play(t, "default", "take 2")
}

func TestTheEndpointKeepsItsQuery(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { say(r.Host+r.RequestURI)(w, r) }))
	defer server.Close()
	for endpoint, want := range map[string]string{
		"":                          "/chat/completions",
		"?a=1":                      "/chat/completions?a=1",
		"/v1?api-version=2024-10":   "/v1/chat/completions?api-version=2024-10",
		"/a%2Fb/?to=c%26d&e=/#part": "/a%2Fb/chat/completions?to=c%26d&e=/",
	} {
		c, _ := newChat(Server{Endpoint: server.URL + endpoint, Model: "m"}, io.Discard)
		if got, err := c.complete(t.Context(), nil); err != nil || "http://"+got.Message.Content != server.URL+want {
			t.Errorf("%q is asked at %q (%v), want %q", endpoint, got.Message.Content, err, want)
		}
	}
}

func TestEveryServerGetsALimitThatItKnows(t *testing.T) {
	type limits struct {
		Older int `json:"max_tokens"`
		Newer int `json:"max_completion_tokens"`
	}
	both, newer := limits{9, 9}, limits{0, 9}
	for _, c := range []struct {
		model        string
		refusesOlder bool
		want         []limits // for two replies
	}{
		{"llama3", false, []limits{both, both}},
		{"deployment", true, []limits{both, newer, newer}},
		{"o3", true, []limits{newer, newer}},
	} {
		var got []limits
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var sent limits
			_ = json.NewDecoder(r.Body).Decode(&sent)
			if got = append(got, sent); c.refusesOlder && sent.Older > 0 {
				respond(400, apiError("invalid_request_error", "unsupported_parameter", "max_tokens"))(w, r)
			} else {
				done(w, r)
			}
		}))
		chat, _ := newChat(Server{Endpoint: server.URL, Model: c.model, MaxTokens: 9}, io.Discard)
		for range 2 {
			if _, err := chat.complete(t.Context(), nil); err != nil {
				t.Error(err)
			}
		}
		if server.Close(); !slices.Equal(got, c.want) {
			t.Errorf("%s gets the limits %v, want %v", c.model, got, c.want)
		}
	}
}

func TestRetries(t *testing.T) {
	limit := apiError("requests", "rate_limit_exceeded", "slow down")
	s := stage(t, respond(429, limit, "Retry-After", "42"), respond(503, "<html>"), respond(200, `{"choi`),
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		respond(429, limit, "Retry-After", "soon"), analysis,
		respond(429, limit, "Retry-After", time.Now().Add(9*time.Minute).UTC().Format(http.TimeFormat)), done)
	s.play(t, "default")
	for i, within := range [][2]time.Duration{{42, 42}, {2, 3}, {4, 6}, {8, 12}, {16, 24}, {60, 540}} {
		if s.waits[i] < within[0]*time.Second || s.waits[i] > within[1]*time.Second {
			t.Errorf("wait %d is %v", i, s.waits[i])
		}
	}
}

func TestASilentServerTimesOut(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer server.Close()
	c, _ := newChat(Server{Endpoint: server.URL, Model: "m", Timeout: 10 * time.Millisecond}, io.Discard)
	c.sleep = func(context.Context, time.Duration) error { return nil }
	if _, err := c.complete(t.Context(), nil); err == nil || !strings.HasPrefix(err.Error(), "no reply in 6 attempts") {
		t.Errorf("got %v", err)
	}
}

func TestErrorsThatEndTheSearch(t *testing.T) {
	for want, script := range map[string][]http.HandlerFunc{
		"401 Unauthorized: bad key <key> [2J":  {respond(401, `{"error": {"message": "bad key `+key+`\u001b[2J"}}`)},
		"refused: 429 Too Many Requests: none": {respond(429, apiError("insufficient_quota", "credit_balance_exhausted", "none left"))},
		"asks to wait for 24h0m0s":             {respond(429, "", "Retry-After", "86400")},
		"are not followed":                     {respond(307, "", "Location", "/elsewhere")},
		"context: 400 Bad Request: too long":   {fullAtLlama},
		"no reply in 6 attempts: 500":          slices.Repeat([]http.HandlerFunc{respond(500, "")}, attempts),
		"no reply that could be used":          slices.Repeat([]http.HandlerFunc{say(" ")}, patience),
	} {
		t.Run(want, func(t *testing.T) {
			s := stage(t, script...)
			if _, err := s.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) || s.saved != nil {
				t.Errorf("got %v, and saved %q", err, s.saved)
			}
		})
	}
}

func TestAnInterruptSaves(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := stage(t, func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() })
	if _, err := s.Run(ctx); !errors.Is(err, errInterrupted) || !slices.Equal(s.saved, []string{"default"}) {
		t.Errorf("got %v, and saved %q", err, s.saved)
	}
}

func TestParseReply(t *testing.T) {
	for reply, want := range map[string]string{
		"<schedule>a</schedule> No: <schedule>b; c // d; e\r\n</schedule> <done/>":           "b\nc",
		"Between <schedule> tags: <schedule>\n```text\nlawloom plan 1\n a\n```\n</schedule>": "a",
		"<schedule></schedule>":                         "",
		"<think><schedule>a</schedule></think><done />": "done",
		"<schedule>a": "nothing",
	} {
		got, proposed, done := parseReply(reply)
		if done {
			got = "done"
		} else if !proposed {
			got = "nothing"
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", reply, got, want)
		}
	}
}
