package binding_test

import (
	"context"
	"strconv"
	"testing"

	"github.com/cloudwego/eino/components/embedding"
	"github.com/tmc/langchaingo/embeddings"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/integration_test/benchkit"
	"github.com/bisectdb/bisectdb/plugin"
	"github.com/bisectdb/bisectdb/plugin/eino"
	"github.com/bisectdb/bisectdb/plugin/langchaingo"
)

// lookUp embeds a query's number as that query, so that no model's time is counted.
type lookUp[T any] [][]T

func (vectors lookUp[T]) EmbedStrings(_ context.Context, texts []string, _ ...embedding.Option) ([][]T, error) {
	i, err := strconv.Atoi(texts[0])
	return vectors[i : i+1], err
}

func (vectors lookUp[T]) CreateEmbedding(ctx context.Context, texts []string) ([][]T, error) {
	return vectors.EmbedStrings(ctx, texts)
}

// BenchmarkBindings compares a search through each binding with one made directly.
func BenchmarkBindings(b *testing.B) {
	const k = 10
	ctx := b.Context()
	noError := func(err error) {
		if b.Helper(); err != nil {
			b.Fatal(err)
		}
	}
	base, queries := benchkit.Vectors(b)
	db, err := adapter.Open(b.TempDir())
	noError(err)
	defer db.Close()
	c, err := db.Collection("default", adapter.WithMetric(plugin.Cosine))
	noError(err)
	_, err = c.Load(ctx, adapter.Source{Records: func(yield func(plugin.Record, error) bool) {
		for i := 0; i < len(base) && yield(plugin.Record{Vector: base[i], Text: "a passage", Metadata: map[string]any{"page": i}}, nil); {
			i++
		}
	}})
	noError(err)

	wide := make(lookUp[float64], len(queries))
	for i, q := range queries {
		for _, x := range q {
			wide[i] = append(wide[i], float64(x))
		}
	}
	retriever, err := eino.NewRetriever(ctx, &eino.RetrieverConfig{DB: db, Embedding: wide, TopK: k})
	noError(err)
	embedder, err := embeddings.NewEmbedder(lookUp[float32](queries))
	noError(err)
	store, err := langchaingo.New(db, langchaingo.WithEmbedder(embedder))
	noError(err)

	benchkit.Compare(b, len(queries),
		benchkit.Contender{Name: "direct", Search: func(q int) error {
			_, err := c.Search(ctx, plugin.Query{Vector: queries[q], K: k})
			return err
		}},
		benchkit.Contender{Name: "langchaingo", Search: func(q int) error {
			_, err := store.SimilaritySearch(ctx, strconv.Itoa(q), k)
			return err
		}},
		benchkit.Contender{Name: "eino", Search: func(q int) error {
			_, err := retriever.Retrieve(ctx, strconv.Itoa(q))
			return err
		}})
}
