// Package langchaingo makes bisectdb a vector store of LangChainGo.
//
// Scores rise with similarity. They are the cosine similarity in a cosine collection, which is the
// kind made by default; the inner product under dot; and 1 / (1 + distance) under l2.
package langchaingo

import (
	"context"
	"errors"
	"fmt"

	"github.com/tmc/langchaingo/embeddings"
	"github.com/tmc/langchaingo/schema"
	"github.com/tmc/langchaingo/vectorstores"

	"github.com/bisectdb/bisectdb/plugin"
	"github.com/bisectdb/bisectdb/plugin/internal/binding"
)

// A Store is a [vectorstores.VectorStore]. It is safe for concurrent use.
//
// Its methods take the standard options, and ignore those that do not concern them. A namespace is
// a collection, which is made when documents are first added to it.
type Store struct {
	collections binding.Collections
	embedder    embeddings.Embedder
	idKey       string
}

var _ vectorstores.VectorStore = (*Store)(nil)

var errNoEmbedder = errors.New("no embedder: pass WithEmbedder to New or to the call")

// New returns a vector store over db, which is usually an *adapter.DB and stays the caller's to close.
func New(db plugin.Provider, opts ...Option) (*Store, error) {
	var c config
	for _, apply := range opts {
		apply(&c)
	}
	collections, err := binding.NewCollections(db, c.collection, c.metric)
	if err != nil {
		return nil, err
	}
	return &Store{collections, c.embedder, c.idKey}, nil
}

// AddDocuments embeds and stores documents, all or nothing, and returns their IDs in order. Those
// that a deduplicater skips are not embedded and get no ID.
func (s *Store) AddDocuments(ctx context.Context, docs []schema.Document, options ...vectorstores.Option) ([]string, error) {
	o := s.callOptions(options)
	if o.Embedder == nil {
		return nil, errNoEmbedder
	}
	records := make([]plugin.Record, 0, len(docs))
	for i, doc := range docs {
		if o.Deduplicater != nil && o.Deduplicater(ctx, doc) {
			continue
		}
		id, err := s.idOf(doc)
		if err != nil {
			return nil, fmt.Errorf("document at index %d: %w", i, err)
		}
		records = append(records, plugin.Record{ID: id, Text: doc.PageContent, Metadata: doc.Metadata})
	}
	return s.collections.Add(ctx, o.NameSpace, records, func() error {
		return binding.Embed(ctx, o.Embedder.EmbedDocuments, records)
	})
}

func (s *Store) idOf(doc schema.Document) (string, error) {
	value := doc.Metadata[s.idKey]
	if s.idKey == "" || value == nil {
		return "", nil
	}
	id, ok := value.(string)
	if !ok {
		return "", fmt.Errorf("%w: its ID, under %q, is of type %T and must be a string", plugin.ErrBadRecord, s.idKey, value)
	}
	return id, nil
}

// SimilaritySearch returns the documents nearest to the query, exactly, best first.
//
// A score threshold is inclusive and from 0 to 1, where 0 is none. Filters apply before the nearest
// are taken, and are a [plugin.Filter] or the form that [plugin.ParseFilter] describes, as a JSON
// string, a map[string]any or a map[string]string. A map of plain values asks that all be equal.
func (s *Store) SimilaritySearch(ctx context.Context, query string, numDocuments int, options ...vectorstores.Option) ([]schema.Document, error) {
	o := s.callOptions(options)
	if o.Embedder == nil {
		return nil, errNoEmbedder
	}
	if !(o.ScoreThreshold >= 0 && o.ScoreThreshold <= 1) {
		return nil, fmt.Errorf("%w: the score threshold is %v and must be from 0 to 1", plugin.ErrBadQuery, o.ScoreThreshold)
	}
	filter, err := filterOf(o.Filters)
	if err != nil {
		return nil, err
	}
	results, err := s.collections.Search(ctx, o.NameSpace, query, numDocuments, filter, func(ctx context.Context, texts []string) ([][]float32, error) {
		vector, err := o.Embedder.EmbedQuery(ctx, texts[0])
		return [][]float32{vector}, err
	})
	if err != nil {
		return nil, err
	}
	docs := make([]schema.Document, 0, len(results))
	for _, r := range results {
		// Rounding comes first, so that a document passes a threshold of its own reported score.
		score := float32(r.Score)
		if o.ScoreThreshold > 0 && score < o.ScoreThreshold {
			break
		}
		if s.idKey != "" {
			r.Metadata[s.idKey] = r.ID
		}
		docs = append(docs, schema.Document{PageContent: r.Text, Metadata: r.Metadata, Score: score})
	}
	return docs, nil
}

// Delete removes documents, all or nothing. IDs that are not stored are ignored.
//
// It refuses filters, which would look as if they narrowed the deletion.
func (s *Store) Delete(ctx context.Context, ids []string, options ...vectorstores.Option) error {
	o := s.callOptions(options)
	if o.Filters != nil {
		return fmt.Errorf("%w: Delete takes IDs alone; use the collection's DeleteWhere", plugin.ErrBadFilter)
	}
	return s.collections.Delete(ctx, o.NameSpace, ids)
}

func (s *Store) callOptions(options []vectorstores.Option) (o vectorstores.Options) {
	for _, apply := range options {
		apply(&o)
	}
	if o.Embedder == nil {
		o.Embedder = s.embedder
	}
	return o
}

func filterOf(filters any) (plugin.Filter, error) {
	switch f := filters.(type) {
	case nil:
		return plugin.Filter{}, nil
	case plugin.Filter:
		return f, nil
	case string:
		return plugin.ParseFilter([]byte(f))
	case map[string]any:
		return plugin.FilterFromMap(f)
	case map[string]string:
		form := make(map[string]any, len(f))
		for field, value := range f {
			form[field] = value
		}
		return plugin.FilterFromMap(form)
	default:
		return plugin.Filter{}, fmt.Errorf("%w: got %T, not a plugin.Filter, a map or a JSON string", plugin.ErrBadFilter, f)
	}
}
