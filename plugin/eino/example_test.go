package eino_test

import (
	"context"
	"fmt"

	"github.com/cloudwego/eino/components/embedding"
	"github.com/cloudwego/eino/components/retriever"
	"github.com/cloudwego/eino/schema"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin/eino"
	"github.com/bisectdb/bisectdb/plugin/internal/wordvec"
)

func Example() {
	ctx := context.Background()
	db := must(adapter.Open("", adapter.InMemory())) // or adapter.Open(dir)
	defer db.Close()
	writer := must(eino.NewIndexer(ctx, &eino.IndexerConfig{DB: db, Embedding: words{}}))
	reader := must(eino.NewRetriever(ctx, &eino.RetrieverConfig{DB: db, Embedding: words{}, TopK: 2}))

	must(writer.Store(ctx, []*schema.Document{
		{ID: "a", Content: "Football team wins championship", MetaData: map[string]any{"year": 2019}},
		{ID: "b", Content: "Tennis champion wins final", MetaData: map[string]any{"year": 2024}},
		{ID: "c", Content: "Banks cut interest rates", MetaData: map[string]any{"year": 2024}},
	}))

	for _, doc := range must(reader.Retrieve(ctx, "football game", retriever.WithDSLInfo(map[string]any{"year": 2024}))) {
		fmt.Printf("%s %.2f %s\n", doc.ID, doc.Score(), doc.Content)
	}
	// Output:
	// b 0.67 Tennis champion wins final
	// c 0.35 Banks cut interest rates
}

// words stands for any embedder.
type words struct{}

func (words) EmbedStrings(ctx context.Context, texts []string, _ ...embedding.Option) ([][]float64, error) {
	return wordvec.Embed[float64](ctx, texts)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
