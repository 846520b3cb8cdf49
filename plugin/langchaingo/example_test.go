package langchaingo_test

import (
	"context"
	"fmt"

	"github.com/tmc/langchaingo/embeddings"
	"github.com/tmc/langchaingo/schema"
	"github.com/tmc/langchaingo/vectorstores"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin/internal/wordvec"
	"github.com/bisectdb/bisectdb/plugin/langchaingo"
)

func Example() {
	ctx := context.Background()
	db := must(adapter.Open("", adapter.InMemory())) // or adapter.Open(dir)
	defer db.Close()
	embedder := must(embeddings.NewEmbedder(embeddings.EmbedderClientFunc(wordvec.Embed[float32]))) // or any other
	store := must(langchaingo.New(db, langchaingo.WithEmbedder(embedder)))

	must(store.AddDocuments(ctx, []schema.Document{
		{PageContent: "Football team wins championship", Metadata: map[string]any{"year": 2019}},
		{PageContent: "Tennis champion wins final", Metadata: map[string]any{"year": 2024}},
		{PageContent: "Banks cut interest rates", Metadata: map[string]any{"year": 2024}},
	}))

	recent := vectorstores.WithFilters(`{"year": {"$gte": 2020}}`)
	for _, doc := range must(vectorstores.ToRetriever(store, 2, recent).GetRelevantDocuments(ctx, "football game")) {
		fmt.Printf("%.2f %s\n", doc.Score, doc.PageContent)
	}
	// Output:
	// 0.67 Tennis champion wins final
	// 0.35 Banks cut interest rates
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
