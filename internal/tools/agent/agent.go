// Package agent lets a language model propose schedules, which the compiler checks and measures.
//
// A [Search] holds several conversations, each from the start. The model sees
// the program with numbers for names, analyses it, and then gets an answer to each
// schedule that it proposes. Its text is only ever parsed as steps of a plan.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/lawloom/lawloom/internal/tools/try"
)

// A Judge shows and tries the schedules of a program, as a [try.Evaluator] does.
type Judge interface {
	Show(ctx context.Context, steps *string, stage string) (string, *try.Answer, error)
	Try(ctx context.Context, steps string) (*try.Answer, error)
	Default(ctx context.Context) (*try.Answer, error)
}

// A Search looks for a plan that is faster than the default.
type Search struct {
	Server Server
	// Only what Anonymous says is sent to the server.
	Named, Anonymous Judge

	Runs   int // conversations
	Turns  int // replies in each, after the analysis
	Nudges int // how often in each a model that stops is asked to go on

	// Save is given the best plan so far: once the server has answered, after
	// each improvement, and on an interrupt.
	Save func(plan string) error
	Log  io.Writer

	chat    *chat
	opening string
	answers map[string]*try.Answer // by steps, so that none is measured twice
	result  Result
}

// A Result is the best plan of a search.
type Result struct {
	Best     *try.Answer // nil if not even the default plan was measured
	Improved bool        // whether the model proposed it
	Saved    bool
	Verdicts map[try.Verdict]int // of the different schedules proposed
	Tokens   int
}

var errInterrupted = errors.New("interrupted")

// Run holds the conversations. The result is valid beside an error.
func (s *Search) Run(ctx context.Context) (_ Result, err error) {
	if s.chat == nil {
		if s.chat, err = newChat(s.Server, s.Log); err != nil {
			return Result{}, err
		}
	}
	s.answers, s.result = map[string]*try.Answer{}, Result{Verdicts: map[try.Verdict]int{}}
	err = s.prepare(ctx)
	for run := 1; run <= s.Runs && err == nil; run++ {
		c := &conversation{Search: s, run: run, seen: map[string]bool{}}
		// A later conversation starts as short as this one did.
		if err = c.hold(ctx); errors.Is(err, errGaveUp) || errors.Is(err, errTooLong) && c.analysed {
			fmt.Fprintf(s.Log, "run %d ends: %v\n", run, err)
			err = nil
		}
	}
	switch {
	case ctx.Err() != nil && s.result.Best != nil:
		err = cmp.Or(s.save(), errInterrupted)
	case err == nil && !s.result.Saved:
		err = errors.New("the model gave no reply that could be used")
	}
	s.result.Tokens = s.chat.tokens
	return s.result, err
}

// prepare measures the default plan, and words the first message.
func (s *Search) prepare(ctx context.Context) error {
	start, err := s.Named.Default(ctx)
	if err != nil {
		return err
	} else if start.Verdict != try.Measured {
		return fmt.Errorf("there is no default plan to improve on: %s", start.Reason)
	}
	s.result.Best = start
	fmt.Fprintf(s.Log, "default plan: %s\n", against(start))

	var texts []string
	for _, view := range []struct {
		steps *string
		stage string
	}{{new(""), "normal"}, {new(""), "schedule"}, {nil, "plan"}} {
		text, refusal, err := s.Anonymous.Show(ctx, view.steps, view.stage)
		if err != nil {
			return err
		} else if refusal != nil {
			text = refusal.String()
		}
		texts = append(texts, text)
	}
	signature, _, _ := strings.Cut(texts[0], "\n")
	s.opening = opening(signature, texts[1], texts[2], start)
	return nil
}

func (s *Search) save() error {
	err := s.Save(s.result.Best.Plan)
	s.result.Saved = s.result.Saved || err == nil
	return err
}

// try answers a schedule, and keeps it if it is the best.
func (s *Search) try(ctx context.Context, steps string) (*try.Answer, error) {
	if a := s.answers[steps]; a != nil {
		return a, nil
	}
	a, err := s.Anonymous.Try(ctx, steps)
	if err != nil {
		return nil, err
	}
	s.answers[steps] = a
	s.result.Verdicts[a.Verdict]++
	if best := s.result.Best; a.Verdict != try.Measured || a.Seconds >= best.Seconds || a.Plan == best.Plan {
		return a, nil
	}
	// The least of many timings is partly luck, so a winner has to win again. This also tests the very text that is saved.
	again, err := s.Named.Try(ctx, a.Plan)
	if err != nil || again.Verdict != try.Measured || again.Seconds >= s.result.Best.Seconds {
		return a, err
	}
	s.result.Best, s.result.Improved = again, true
	return a, s.save()
}

// errGaveUp ends a conversation with a model that says nothing of use.
var errGaveUp = errors.New("several replies in a row were of no use")

// patience is how many replies in a row may be of no use.
const patience = 3

// A conversation is one run.
type conversation struct {
	*Search
	run      int
	messages []openai.ChatCompletionMessage
	analysed bool
	seen     map[string]bool
	best     string  // the fastest steps
	fastest  float64 // their speed over the default plan's
	useless  int
}

func (c *conversation) say(role, text string) {
	c.messages = append(c.messages, openai.ChatCompletionMessage{Role: role, Content: text})
}

func (c *conversation) hold(ctx context.Context) error {
	c.say(openai.ChatMessageRoleSystem, instructions)
	c.say(openai.ChatMessageRoleUser, c.opening+askAnalysis)
	if _, err := c.listen(ctx); err != nil {
		return err
	}
	if c.analysed, c.useless = true, 0; !c.result.Saved {
		if err := c.save(); err != nil {
			return err
		}
	}
	next, nudges := askFirst, c.Nudges
	for turn := 1; turn <= c.Turns; turn++ {
		c.say(openai.ChatMessageRoleUser, next)
		reply, err := c.listen(ctx)
		if err != nil {
			return err
		}
		switch steps, proposed, done := parseReply(reply); {
		case proposed:
			if next, err = c.answer(ctx, steps, turn); err != nil {
				return err
			}
		case done && nudges == 0:
			return nil
		case done:
			next, nudges, c.useless = askMore, nudges-1, 0
		default:
			if next = askForm; c.tire() {
				return errGaveUp
			}
		}
	}
	return nil
}

// tire counts a reply of no use, and reports whether that was one too many.
func (c *conversation) tire() bool {
	c.useless++
	return c.useless >= patience
}

// shorten drops the older half of the exchanges after the task, and reports whether there was any.
func (c *conversation) shorten() bool {
	const task = 2 // messages: the instructions and the opening
	exchanges := (len(c.messages) - task) / 2
	if exchanges == 0 {
		return false
	}
	dropped := (exchanges + 1) / 2
	c.messages = slices.Delete(c.messages, task, task+2*dropped)
	c.messages[task-1].Content = c.opening + recap(c.best, c.fastest)
	fmt.Fprintf(c.Log, "run %d: the context is full, so %d of %d replies are left out\n", c.run, dropped, exchanges)
	return true
}

// listen returns the model's next reply. Only the analysis, which is not parsed,
// may have been cut off: the first part of a schedule is another schedule.
func (c *conversation) listen(ctx context.Context) (string, error) {
	for {
		choice, err := c.chat.complete(ctx, c.messages)
		if errors.Is(err, errTooLong) && c.shorten() {
			continue
		} else if err != nil {
			return "", err
		}
		fault, text := "", choice.Message.Content
		switch {
		case choice.FinishReason == openai.FinishReasonLength && (c.analysed || strings.TrimSpace(text) == ""):
			fault = "was cut off"
			// A context that fills during a reply gives no error. The reply ends short of our limit.
			if 0 < choice.tokens && choice.tokens < cmp.Or(c.chat.MaxTokens, math.MaxInt) {
				c.shorten()
			}
			if last := &c.messages[len(c.messages)-1]; !strings.HasSuffix(last.Content, askShorter) {
				last.Content += askShorter
			}
		case choice.FinishReason == openai.FinishReasonContentFilter || choice.Message.Refusal != "":
			fault = "was withheld"
		case strings.TrimSpace(text) == "":
			fault = "was empty"
		default:
			c.say(openai.ChatMessageRoleAssistant, text)
			return text, nil
		}
		if fmt.Fprintf(c.Log, "run %d: the reply %s\n", c.run, fault); c.tire() {
			return "", errGaveUp
		}
	}
}

// answer tries a schedule, and returns what to tell the model.
func (c *conversation) answer(ctx context.Context, steps string, turn int) (string, error) {
	a, err := c.try(ctx, steps)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(c.Log, "run %d, turn %d: %s: %s\n", c.run, turn, a.Verdict, a.Reason)
	repeated := c.seen[steps]
	c.seen[steps], c.useless = true, 0
	if a.SpeedupOverDefault > c.fastest {
		c.best, c.fastest = steps, a.SpeedupOverDefault
	}
	return feedback(a, repeated, c.fastest), nil
}
