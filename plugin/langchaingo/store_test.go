package langchaingo_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tmc/langchaingo/chains"
	"github.com/tmc/langchaingo/embeddings"
	"github.com/tmc/langchaingo/llms"
	"github.com/tmc/langchaingo/schema"
	"github.com/tmc/langchaingo/textsplitter"
	"github.com/tmc/langchaingo/vectorstores"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
	"github.com/bisectdb/bisectdb/plugin/internal/wordvec"
	"github.com/bisectdb/bisectdb/plugin/langchaingo"
)

const (
	football = "football team wins championship"
	tennis   = "tennis champion wins final"
	banks    = "banks cut interest rates"
)

var news = []schema.Document{
	{PageContent: football, Metadata: map[string]any{"topic": "sport", "year": 2019}},
	{PageContent: tennis, Metadata: map[string]any{"topic": "sport", "year": 2024}},
	{PageContent: banks, Metadata: map[string]any{"topic": "money", "year": 2024}},
}

func embedderOf(embed embeddings.EmbedderClientFunc) embeddings.Embedder {
	return must(embeddings.NewEmbedder(embed))
}

func open(t *testing.T, dir string, opts ...langchaingo.Option) (*adapter.DB, *langchaingo.Store) {
	db := must(adapter.Open(dir))
	t.Cleanup(func() { db.Close() })
	return db, must(langchaingo.New(db, append(opts, langchaingo.WithEmbedder(embedderOf(wordvec.Embed[float32])))...))
}

// expect wants a search for the three documents nearest to "football game" to give these texts.
func expect(t *testing.T, store *langchaingo.Store, want []string, options ...vectorstores.Option) []schema.Document {
	t.Helper()
	docs, err := store.SimilaritySearch(t.Context(), "football game", 3, options...)
	if err != nil || !slices.EqualFunc(docs, want, func(doc schema.Document, text string) bool { return doc.PageContent == text }) {
		t.Fatalf("got %v, %v; want %q", docs, err, want)
	}
	return docs
}

// echo is a model that answers with its prompt.
type echo struct{ llms.Model }

func (echo) GenerateContent(_ context.Context, messages []llms.MessageContent, _ ...llms.CallOption) (*llms.ContentResponse, error) {
	return &llms.ContentResponse{Choices: []*llms.ContentChoice{{Content: messages[0].Parts[0].(llms.TextContent).Text}}}, nil
}

func TestRetrievalChainBeforeAndAfterReopening(t *testing.T) {
	dir := t.TempDir()
	for session := range 2 {
		db, store := open(t, dir)
		if session == 0 {
			must(store.AddDocuments(t.Context(), news))
		}
		retriever := vectorstores.ToRetriever(store, 1, vectorstores.WithFilters(map[string]any{"year": 2024}))
		prompt := must(chains.Run(t.Context(), chains.NewRetrievalQAFromLLM(echo{}, retriever), "football game"))
		if !strings.Contains(prompt, tennis) || strings.Contains(prompt, football) || strings.Contains(prompt, banks) {
			t.Fatalf("session %d: the model was asked %q", session, prompt)
		}
		got := expect(t, store, []string{football, tennis, banks})[0].Metadata
		if want := (map[string]any{"topic": "sport", "year": int64(2019)}); !reflect.DeepEqual(got, want) {
			t.Fatalf("metadata is %v, want %v", got, want)
		}
		db.Close()
	}
}

func TestTenThousandDocumentsInOneCall(t *testing.T) {
	db, store := open(t, t.TempDir(), langchaingo.WithIDKey("id"))
	texts := must(wordvec.Texts(10_000))
	ids := must(store.AddDocuments(t.Context(), must(textsplitter.CreateDocuments(textsplitter.NewRecursiveCharacter(), texts, nil))))
	if count := must(must(db.Collection("default")).Count(t.Context(), plugin.Filter{})); count != len(texts) || len(ids) != count {
		t.Fatalf("%d records and %d IDs", count, len(ids))
	}
	for i := 0; i < len(texts); i += 101 {
		if doc := must(store.SimilaritySearch(t.Context(), texts[i], 1))[0]; doc.Metadata["id"] != ids[i] || doc.Score != 1 {
			t.Fatalf("%q with ID %s found %v", texts[i], ids[i], doc)
		}
	}
}

func TestScores(t *testing.T) {
	v := must(wordvec.Embed[float32](t.Context(), []string{"football game", football}))
	for metric, want := range map[plugin.Metric]float64{
		"":         1 - oracle.Distance(plugin.Cosine, v[0], v[1]),
		plugin.Dot: -oracle.Distance(plugin.Dot, v[0], v[1]),
		plugin.L2:  1 / (1 + oracle.Distance(plugin.L2, v[0], v[1])),
	} {
		db, writer := open(t, t.TempDir(), langchaingo.WithMetric(metric))
		must(writer.AddDocuments(t.Context(), news[:1]))
		reader := must(langchaingo.New(db)) // scores by the collection's metric, not by its own default
		got := expect(t, reader, []string{football}, vectorstores.WithEmbedder(embedderOf(wordvec.Embed[float32])))[0].Score
		if math.Abs(float64(got)/want-1) > 1e-6 {
			t.Errorf("metric %q: score %v, want %v", metric, got, want)
		}
	}
}

func TestScoreThreshold(t *testing.T) {
	_, store := open(t, t.TempDir())
	must(store.AddDocuments(t.Context(), news))
	second := expect(t, store, []string{football, tennis, banks})[1].Score
	expect(t, store, []string{football, tennis}, vectorstores.WithScoreThreshold(second))
	expect(t, store, []string{football}, vectorstores.WithScoreThreshold(math.Nextafter32(second, 1)))
	expect(t, store, nil, vectorstores.WithScoreThreshold(1))

	// A threshold of 0 is none, so negative scores pass.
	opposite := embedderOf(func(ctx context.Context, texts []string) ([][]float32, error) {
		vectors, err := wordvec.Embed[float32](ctx, texts)
		for i := range vectors[0] {
			vectors[0][i] *= -1
		}
		return vectors, err
	})
	expect(t, store, []string{banks, tennis, football}, vectorstores.WithEmbedder(opposite), vectorstores.WithScoreThreshold(0))
}

func TestFilterForms(t *testing.T) {
	_, store := open(t, t.TempDir())
	must(store.AddDocuments(t.Context(), news))
	for _, filter := range []any{
		plugin.Equal("topic", "money"),
		`{"topic": {"$ne": "sport"}}`,
		map[string]string{"topic": "money"},
		map[string]any{"topic": "money", "year": 2024.0},
		map[string]any{"topic": map[string]any{"$in": []string{"money", "art"}}},
	} {
		expect(t, store, []string{banks}, vectorstores.WithFilters(filter))
	}
	expect(t, store, []string{football, tennis, banks}, vectorstores.WithFilters(map[string]any{}))
}

func TestNamespaces(t *testing.T) {
	db, store := open(t, t.TempDir(), langchaingo.WithCollectionName("news"))
	other := vectorstores.WithNameSpace("other")
	must(store.AddDocuments(t.Context(), news[:1]))
	ids := must(store.AddDocuments(t.Context(), news[1:], other))
	if names := must(db.Collections()); !slices.Equal(names, []string{"news", "other"}) {
		t.Fatalf("collections are %q", names)
	}
	if err := errors.Join(store.Delete(t.Context(), ids), store.Delete(t.Context(), ids[:1], other)); err != nil {
		t.Fatal(err)
	}
	expect(t, store, []string{football})
	expect(t, store, []string{banks}, other)
	if err := db.Drop(t.Context(), "other"); err != nil {
		t.Fatal(err)
	}
	expect(t, store, nil, other)
}

func TestDeduplicaterSkipsBeforeEmbedding(t *testing.T) {
	_, store := open(t, t.TempDir())
	var embedded []string
	spy := vectorstores.WithEmbedder(embedderOf(func(ctx context.Context, texts []string) ([][]float32, error) {
		embedded = append(embedded, texts...)
		return wordvec.Embed[float32](ctx, texts)
	}))
	skipSport := vectorstores.WithDeduplicater(func(_ context.Context, doc schema.Document) bool { return doc.Metadata["topic"] == "sport" })
	ids := append(must(store.AddDocuments(t.Context(), news, spy, skipSport)), must(store.AddDocuments(t.Context(), news[:2], spy, skipSport))...)
	if len(ids) != 1 || !slices.Equal(embedded, []string{banks}) {
		t.Fatalf("IDs %q, embedded %q", ids, embedded)
	}
	expect(t, store, []string{banks})
}

func TestIDs(t *testing.T) {
	withID := func(text string, id any) schema.Document {
		return schema.Document{PageContent: text, Metadata: map[string]any{"id": id}}
	}
	chunks := []schema.Document{withID(football, "a"), withID("tennis champion\nwins final", "a")}
	_, plain := open(t, t.TempDir())
	must(plain.AddDocuments(t.Context(), chunks))
	expect(t, plain, []string{football, chunks[1].PageContent}) // with the line break that the embedder removes

	_, keyed := open(t, t.TempDir(), langchaingo.WithIDKey("id"))
	for _, docs := range [][]schema.Document{chunks, {withID(banks, 7)}} {
		if _, err := keyed.AddDocuments(t.Context(), docs); !errors.Is(err, plugin.ErrBadRecord) {
			t.Fatalf("adding %v: %v", docs, err)
		}
	}
	must(keyed.AddDocuments(t.Context(), chunks[:1]))
	ids := must(keyed.AddDocuments(t.Context(), []schema.Document{withID(tennis, "a"), {PageContent: banks}}))
	docs := expect(t, keyed, []string{tennis, banks})
	if ids[0] != "a" || docs[0].Metadata["id"] != "a" || docs[1].Metadata["id"] != ids[1] {
		t.Fatalf("IDs %q, documents %v", ids, docs)
	}
}

func TestErrors(t *testing.T) {
	ctx := t.Context()
	db, store := open(t, t.TempDir())
	ids := must(store.AddDocuments(ctx, news))
	search := func(k int, options ...vectorstores.Option) error {
		_, err := store.SimilaritySearch(ctx, tennis, k, options...)
		return err
	}
	add := func(doc schema.Document, options ...vectorstores.Option) error {
		_, err := store.AddDocuments(ctx, []schema.Document{news[0], doc}, options...)
		return err
	}
	returning := func(err error, vectors ...[]float32) vectorstores.Option {
		return vectorstores.WithEmbedder(embedderOf(func(context.Context, []string) ([][]float32, error) { return vectors, err }))
	}
	errDown := errors.New("service down")
	for name, c := range map[string]struct{ got, want error }{
		"no documents":       {search(0), plugin.ErrBadQuery},
		"threshold below 0":  {search(1, vectorstores.WithScoreThreshold(-0.1)), plugin.ErrBadQuery},
		"threshold above 1":  {search(1, vectorstores.WithScoreThreshold(1.1)), plugin.ErrBadQuery},
		"threshold NaN":      {search(1, vectorstores.WithScoreThreshold(float32(math.NaN()))), plugin.ErrBadQuery},
		"filter's type":      {search(1, vectorstores.WithFilters(7)), plugin.ErrBadFilter},
		"filter's operator":  {search(1, vectorstores.WithFilters(`{"a": {"$like": 1}}`)), plugin.ErrBadFilter},
		"delete with filter": {store.Delete(ctx, ids, vectorstores.WithFilters(`{"year": 2019}`)), plugin.ErrBadFilter},
		"another model":      {search(1, returning(nil, []float32{1, 2})), plugin.ErrDimension},
		"embedding a query":  {search(1, returning(errDown)), errDown},
		"embedding texts":    {add(news[1], returning(errDown)), errDown},
		"zero vector":        {add(schema.Document{PageContent: "?"}), plugin.ErrBadVector},
		"before embedding":   {add(schema.Document{Metadata: map[string]any{"f": t.Name}}, returning(errDown)), plugin.ErrBadRecord},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	if err := add(news[1], returning(nil, []float32{1})); err == nil || !strings.Contains(err.Error(), "1 vectors for 2 texts") {
		t.Errorf("too few vectors: %v", err)
	}
	expect(t, store, []string{football, tennis, banks})

	store = must(langchaingo.New(db))
	if _, err := langchaingo.New(nil); err == nil || search(1) == nil || add(news[1]) == nil {
		t.Error("a missing store or embedder was accepted")
	}
}

func TestOnlyAddingMakesACollection(t *testing.T) {
	db, store := open(t, t.TempDir())
	expect(t, store, nil, vectorstores.WithNameSpace("mistyped"))
	if err := store.Delete(t.Context(), []string{"a"}); err != nil {
		t.Fatal(err)
	}
	if names := must(db.Collections()); len(names) > 0 {
		t.Errorf("a search and a delete made the collections %q", names)
	}
}
