// Command embeddings says how near in meaning some sentences are to a query.
//
// It runs the published ONNX file of all-MiniLM-L6-v2. See docs/guides/models.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
)

func main() {
	model := flag.String("model", "model/model.onnx", "the ONNX `file`")
	vocabulary := flag.String("tokenizer", "model/tokenizer.json", "the tokenizer's `file`")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() < 2 {
		log.Fatal("usage: embeddings [-model FILE] [-tokenizer FILE] QUERY SENTENCE...")
	}
	if err := compare(*model, *vocabulary, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func compare(model, vocabulary string, sentences []string) error {
	embedder, err := NewEmbedder(model, vocabulary)
	if err != nil {
		return err
	}
	defer embedder.Close()
	vectors, err := embedder.Embed(context.Background(), sentences)
	if err != nil {
		return err
	}
	for i := 1; i < len(sentences); i++ {
		fmt.Printf("%5.2f  %s\n", dot(vectors[0], vectors[i]), sentences[i])
	}
	return nil
}
