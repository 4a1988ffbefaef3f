// Command generate answers a prompt with a small language model, one token at a time.
//
// export.py writes the model. See docs/guides/generate.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
)

// The model was tuned on chats in this form, and ends its turn with the same mark.
const (
	endOfTurn = "<|im_end|>"
	chat      = "<|im_start|>user\n%s" + endOfTurn + "\n<|im_start|>assistant\n"
)

var (
	modelFile   = flag.String("model", "model/model_q8.onnx", "the ONNX `file`")
	vocabulary  = flag.String("tokenizer", "model/tokenizer.json", "the tokenizer's `file`")
	most        = flag.Int("tokens", 500, "the most tokens to make")
	temperature = flag.Float64("temperature", 0, "how freely to sample; 0 takes the likeliest token")
	seed        = flag.Uint64("seed", 0, "the seed of the sampling")
	threads     = flag.Int("threads", 0, "how many threads to use (default: one for each CPU)")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 1 {
		log.Fatal("usage: generate [FLAGS] PROMPT")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := answer(ctx, flag.Arg(0))
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func answer(ctx context.Context, prompt string) error {
	tokenizer, err := NewTokenizer(*vocabulary)
	if err != nil {
		return err
	}
	program, err := Load(*modelFile, *threads)
	if err != nil {
		return err
	}
	defer program.Close()
	session := NewSession(program)
	defer session.Close()

	defer fmt.Println()
	tokens, random := tokenizer.Encode(fmt.Sprintf(chat, prompt), []string{"all"}, nil), rand.New(rand.NewPCG(*seed, 0))
	for range *most {
		logits, err := session.Feed(ctx, tokens)
		if err != nil {
			return err
		}
		tokens = append(tokens[:0], sample(logits, *temperature, random))
		text := tokenizer.Decode(tokens)
		if text == endOfTurn {
			break
		}
		fmt.Print(text)
	}
	return nil
}
