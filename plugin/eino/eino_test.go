package eino_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cloudwego/eino/callbacks"
	"github.com/cloudwego/eino/components/document"
	"github.com/cloudwego/eino/components/embedding"
	"github.com/cloudwego/eino/components/indexer"
	"github.com/cloudwego/eino/components/retriever"
	"github.com/cloudwego/eino/compose"
	parentindexer "github.com/cloudwego/eino/flow/indexer/parent"
	parentretriever "github.com/cloudwego/eino/flow/retriever/parent"
	"github.com/cloudwego/eino/schema"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
	"github.com/bisectdb/bisectdb/plugin/eino"
	"github.com/bisectdb/bisectdb/plugin/internal/wordvec"
)

const query = "football game"

func news() []*schema.Document {
	return []*schema.Document{
		{ID: "football", Content: "football team wins championship", MetaData: map[string]any{"year": 2019}},
		{ID: "tennis", Content: "tennis champion wins final", MetaData: map[string]any{"year": 2024}},
		{ID: "banks", Content: "banks cut interest rates", MetaData: map[string]any{"year": 2024}},
	}
}

type embedderFunc func(context.Context, []string) ([][]float64, error)

func (f embedderFunc) EmbedStrings(ctx context.Context, texts []string, _ ...embedding.Option) ([][]float64, error) {
	return f(ctx, texts)
}

func open(t *testing.T, dir string) (*adapter.DB, *eino.Indexer, *eino.Retriever) {
	db := must(adapter.Open(dir))
	t.Cleanup(func() { db.Close() })
	return db, must(eino.NewIndexer(t.Context(), &eino.IndexerConfig{DB: db, Embedding: words{}})),
		must(eino.NewRetriever(t.Context(), &eino.RetrieverConfig{DB: db, Embedding: words{}}))
}

func idsOf(docs []*schema.Document) string {
	var ids []string
	for _, doc := range docs {
		ids = append(ids, doc.ID)
	}
	return strings.Join(ids, " ")
}

func expect(t *testing.T, r retriever.Retriever, want string, opts ...retriever.Option) []*schema.Document {
	t.Helper()
	docs, err := r.Retrieve(t.Context(), query, opts...)
	if err != nil || idsOf(docs) != want {
		t.Fatalf("got %q, %v; want %q", idsOf(docs), err, want)
	}
	return docs
}

// recorder notes each callback that our components or an embedder make.
func recorder(events *[]string) callbacks.Handler {
	note := func(ctx context.Context, info *callbacks.RunInfo, payload any) context.Context {
		switch p := payload.(type) {
		case *indexer.CallbackInput:
			payload = "start " + idsOf(p.Docs)
		case *indexer.CallbackOutput:
			payload = "end " + strings.Join(p.IDs, " ")
		case *retriever.CallbackInput:
			payload = fmt.Sprint("start ", p.Query, " ", p.TopK, " ", p.Filter)
		case *retriever.CallbackOutput:
			payload = "end " + idsOf(p.Docs)
		}
		if info.Component != compose.ComponentOfGraph {
			*events = append(*events, fmt.Sprintf("%s%s: %v", info.Type, info.Component, payload))
		}
		return ctx
	}
	return callbacks.NewHandlerBuilder().
		OnStartFn(func(ctx context.Context, info *callbacks.RunInfo, in callbacks.CallbackInput) context.Context {
			return note(ctx, info, in)
		}).
		OnEndFn(func(ctx context.Context, info *callbacks.RunInfo, out callbacks.CallbackOutput) context.Context {
			return note(ctx, info, out)
		}).
		OnErrorFn(func(ctx context.Context, info *callbacks.RunInfo, _ error) context.Context {
			return note(ctx, info, "error")
		}).Build()
}

// compile makes a graph of the one node that add adds.
func compile[In, Out any](t *testing.T, add func(*compose.Graph[In, Out]) error) compose.Runnable[In, Out] {
	g := compose.NewGraph[In, Out]()
	if err := errors.Join(add(g), g.AddEdge(compose.START, "node"), g.AddEdge("node", compose.END)); err != nil {
		t.Fatal(err)
	}
	return must(g.Compile(t.Context()))
}

func TestGraphsBeforeAndAfterReopening(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	var events []string
	record := compose.WithCallbacks(recorder(&events))
	db, x, r := open(t, dir)
	write := compile(t, func(g *compose.Graph[[]*schema.Document, []string]) error { return g.AddIndexerNode("node", x) })
	must(write.Invoke(ctx, news(), record, compose.WithIndexerOption(indexer.WithIndex("news"))))
	for range 2 {
		read := compile(t, func(g *compose.Graph[string, []*schema.Document]) error { return g.AddRetrieverNode("node", r) })
		options := compose.WithRetrieverOption(retriever.WithIndex("news"), retriever.WithTopK(1), retriever.WithDSLInfo(map[string]any{"year": 2024}))
		if docs := must(read.Invoke(ctx, query, record, options)); idsOf(docs) != "tennis" || docs[0].Content != news()[1].Content {
			t.Fatalf("got %v", docs)
		}
		db.Close()
		if _, err := read.Invoke(ctx, query, record); !errors.Is(err, plugin.ErrClosed) {
			t.Fatalf("after Close: %v", err)
		}
		db, _, r = open(t, dir)
	}
	stored := []string{"BisectDBIndexer: start football tennis banks", "BisectDBIndexer: end football tennis banks"}
	retrieved := []string{
		`BisectDBRetriever: start football game 1 {"year":2024}`, "BisectDBRetriever: end tennis",
		"BisectDBRetriever: start football game 5 ", "BisectDBRetriever: error",
	}
	if want := slices.Concat(stored, retrieved, retrieved); !slices.Equal(events, want) {
		t.Fatalf("callbacks were %q, want %q", events, want)
	}
}

func TestCallbacksOutsideAGraph(t *testing.T) {
	_, x, _ := open(t, t.TempDir())
	var events []string
	ctx := callbacks.InitCallbacks(t.Context(), nil, recorder(&events))
	_, err := x.Store(ctx, news()[:1], indexer.WithEmbedding(embedderFunc(func(ctx context.Context, _ []string) ([][]float64, error) {
		callbacks.OnStart(ctx, "start")
		return nil, errors.New("service down")
	})))
	want := []string{"BisectDBIndexer: start football", "Embedding: start", "BisectDBIndexer: error"}
	if err == nil || !slices.Equal(events, want) {
		t.Fatalf("error %v and callbacks %q, want %q", err, events, want)
	}
}

// sentences splits as Eino's splitters do, leaving each chunk its document's ID.
type sentences struct{}

func (sentences) Transform(_ context.Context, docs []*schema.Document, _ ...document.TransformerOption) (chunks []*schema.Document, _ error) {
	for _, doc := range docs {
		for sentence := range strings.SplitSeq(doc.Content, ".") {
			chunks = append(chunks, &schema.Document{ID: doc.ID, Content: sentence})
		}
	}
	return chunks, nil
}

func TestParentIndexerAndRetriever(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	db, x, _ := open(t, dir)
	parents := map[string]*schema.Document{
		"money": {ID: "money", Content: "banks cut rates. stock market falls"},
		"sport": {ID: "sport", Content: "tennis champion. football team"},
	}
	docs := []*schema.Document{parents["money"], parents["sport"]}
	if _, err := x.Store(ctx, must(sentences{}.Transform(ctx, docs))); !errors.Is(err, plugin.ErrBadRecord) {
		t.Fatalf("chunks that share an ID: %v", err)
	}
	must(must(parentindexer.NewIndexer(ctx, &parentindexer.Config{
		Indexer: x, Transformer: sentences{}, ParentIDKey: "parent",
		SubIDGenerator: func(_ context.Context, parent string, _ int) ([]string, error) {
			return []string{parent + "1", parent + "2"}, nil
		},
	})).Store(ctx, docs))
	db.Close()

	_, _, r := open(t, dir)
	whole := must(parentretriever.NewRetriever(ctx, &parentretriever.Config{
		Retriever: r, ParentIDKey: "parent",
		OrigDocGetter: func(_ context.Context, ids []string) (docs []*schema.Document, _ error) {
			for _, id := range ids {
				docs = append(docs, parents[id])
			}
			return docs, nil
		},
	}))
	expect(t, r, "sport2 sport1", retriever.WithTopK(2))
	expect(t, whole, "sport", retriever.WithTopK(2))
	expect(t, whole, "sport money")
}

func TestTenThousandDocumentsInOneCall(t *testing.T) {
	_, x, r := open(t, t.TempDir())
	var docs []*schema.Document
	for _, text := range must(wordvec.Texts(10_000)) {
		docs = append(docs, &schema.Document{Content: text})
	}
	ids := must(x.Store(t.Context(), docs, indexer.WithEmbedding(embedderFunc(func(ctx context.Context, texts []string) ([][]float64, error) {
		if len(texts) > 10 {
			return nil, errors.New("too many texts in a request")
		}
		return wordvec.Embed[float64](ctx, texts)
	}))))
	if all := must(r.Retrieve(t.Context(), query, retriever.WithTopK(20_000))); len(all) != len(docs) {
		t.Fatalf("%d documents are stored", len(all))
	}
	for i := 0; i < len(docs); i += 101 {
		if found := must(r.Retrieve(t.Context(), docs[i].Content)); len(found) != 5 || found[0].ID != ids[i] || found[0].Score() != 1 {
			t.Fatalf("%q with ID %s found %v", docs[i].Content, ids[i], found)
		}
	}
}

func TestScoresAndThresholds(t *testing.T) {
	db, x, r := open(t, t.TempDir())
	must(x.Store(t.Context(), news()))
	v := must(wordvec.Embed[float32](t.Context(), []string{query, news()[1].Content}))
	score := expect(t, r, "football tennis banks")[1].Score()
	if want := 1 - oracle.Distance(plugin.Cosine, v[0], v[1]); math.Abs(score-want) > 1e-12 {
		t.Fatalf("score %v, want %v", score, want)
	}
	r = must(eino.NewRetriever(t.Context(), &eino.RetrieverConfig{DB: db, Embedding: words{}, ScoreThreshold: &score}))
	expect(t, r, "football tennis")
	expect(t, r, "football", retriever.WithScoreThreshold(math.Nextafter(score, 1)))
	expect(t, r, "football tennis banks", retriever.WithScoreThreshold(-1))
}

func TestFiltersSubIndexesAndDelete(t *testing.T) {
	_, x, r := open(t, t.TempDir())
	docs := news()
	docs[1].WithSubIndexes([]string{"sport"})
	must(x.Store(t.Context(), docs[:1], indexer.WithSubIndexes([]string{"sport"})))
	must(x.Store(t.Context(), docs[1:], indexer.WithSubIndexes([]string{"recent"})))
	sport, recent := retriever.WithSubIndex("sport"), retriever.WithDSLInfo(map[string]any{"year": map[string]any{"$gt": 2020}})
	expect(t, r, "football tennis", sport)
	if got := expect(t, r, "tennis", sport, recent)[0].SubIndexes(); !slices.Equal(got, []string{"recent", "sport"}) {
		t.Fatalf("sub-indexes are %q", got)
	}
	expect(t, r, "banks", recent, eino.WithFilter(plugin.Not(plugin.TextContains("tennis"))))
	expect(t, r, "", retriever.WithIndex("other"))
	if err := errors.Join(x.Delete(t.Context(), []string{"tennis"}), x.Delete(t.Context(), []string{"banks"}, indexer.WithIndex("other"))); err != nil {
		t.Fatal(err)
	}
	expect(t, r, "football banks")
}

func TestReservedKeys(t *testing.T) {
	db, _, r := open(t, t.TempDir())
	x := must(eino.NewIndexer(t.Context(), &eino.IndexerConfig{DB: db, Index: "own", Metric: plugin.L2}))
	kept := func() *schema.Document {
		return (&schema.Document{ID: "a"}).WithSparseVector(map[int]float64{7: 1}).WithExtraInfo("x").WithDSLInfo(map[string]any{"k": "v"})
	}
	given := func() *schema.Document { return kept().WithScore(9).WithDenseVector([]float64{0, 3}) }
	doc := given()
	if must(x.Store(t.Context(), []*schema.Document{doc})); !reflect.DeepEqual(doc, given()) {
		t.Errorf("the caller's document became %v", doc.MetaData)
	}
	origin := embedderFunc(func(context.Context, []string) ([][]float64, error) { return [][]float64{{0, 0}}, nil })
	if got := expect(t, r, "a", retriever.WithIndex("own"), retriever.WithEmbedding(origin))[0]; !reflect.DeepEqual(got, kept().WithScore(0.25)) {
		t.Errorf("metadata came back as %v", got.MetaData)
	}
	if stored := must(must(db.Collection("own")).Get(t.Context(), "a")).Metadata; len(stored) != 3 {
		t.Errorf("stored metadata is %v", stored)
	}
}

func TestErrors(t *testing.T) {
	ctx := t.Context()
	_, x, r := open(t, t.TempDir())
	errorOf := func(_ any, err error) error { return err }
	huge := (&schema.Document{}).WithDenseVector([]float64{1e300})
	for name, c := range map[string]struct{ got, want error }{
		"top k":         {errorOf(r.Retrieve(ctx, query, retriever.WithTopK(0))), plugin.ErrBadQuery},
		"threshold":     {errorOf(r.Retrieve(ctx, query, retriever.WithScoreThreshold(math.NaN()))), plugin.ErrBadQuery},
		"DSL":           {errorOf(r.Retrieve(ctx, query, retriever.WithDSLInfo(map[string]any{"$like": 1}))), plugin.ErrBadFilter},
		"nil document":  {errorOf(x.Store(ctx, append(news(), nil))), plugin.ErrBadRecord},
		"zero vector":   {errorOf(x.Store(ctx, append(news(), &schema.Document{}))), plugin.ErrBadVector},
		"no vector":     {errorOf(x.Store(ctx, news(), indexer.WithEmbedding(nil))), plugin.ErrBadVector},
		"beyond 32 bit": {errorOf(x.Store(ctx, []*schema.Document{huge}, indexer.WithEmbedding(nil))), plugin.ErrBadVector},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	expect(t, r, "")
	if errorOf(eino.NewIndexer(ctx, nil)) == nil || errorOf(eino.NewRetriever(ctx, nil)) == nil || errorOf(r.Retrieve(ctx, query, retriever.WithEmbedding(nil))) == nil {
		t.Error("a missing store or embedder was accepted")
	}
}
