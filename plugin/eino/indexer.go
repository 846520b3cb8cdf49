package eino

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cloudwego/eino/components"
	"github.com/cloudwego/eino/components/embedding"
	"github.com/cloudwego/eino/components/indexer"
	"github.com/cloudwego/eino/schema"

	"github.com/bisectdb/bisectdb/plugin"
	"github.com/bisectdb/bisectdb/plugin/internal/binding"
)

// IndexerConfig configures [NewIndexer]. Only DB is required.
type IndexerConfig struct {
	// DB is usually an *adapter.DB, and stays the caller's to close.
	DB plugin.Provider
	// Index is the collection for calls that name none. The default is "default".
	Index string
	// Metric is that of new collections. The default is [plugin.Cosine].
	Metric plugin.Metric
	// Embedding serves the calls that bring no embedder. With neither, each document must carry
	// its DenseVector.
	Embedding embedding.Embedder
	// BatchSize is the most texts sent to the embedder at once. The default, 10, is low because
	// services limit it; a higher one makes fewer requests.
	BatchSize int
}

// An Indexer is an [indexer.Indexer].
type Indexer struct {
	component
	batchSize int
}

var _ indexer.Indexer = (*Indexer)(nil)

// NewIndexer returns an indexer.
func NewIndexer(_ context.Context, config *IndexerConfig) (*Indexer, error) {
	c := valueOf(config)
	if c.BatchSize < 0 {
		return nil, errors.New("the batch size is negative")
	}
	collections, err := binding.NewCollections(c.DB, c.Index, c.Metric)
	if err != nil {
		return nil, err
	}
	return &Indexer{component{collections, c.Embedding}, cmp.Or(c.BatchSize, 10)}, nil
}

// Store embeds and stores documents, all or nothing, and returns their IDs in order. A document
// replaces any stored one with its ID, and gets a UUID if it has none. Documents of one call must
// not share an ID.
//
// A document joins the call's sub-indexes as well as its own. Its score is not stored.
func (x *Indexer) Store(ctx context.Context, docs []*schema.Document, opts ...indexer.Option) ([]string, error) {
	o := indexer.GetCommonOptions(&indexer.Options{Embedding: x.embedding}, opts...)
	input := &indexer.CallbackInput{Docs: docs}
	output, err := reported(ctx, components.ComponentOfIndexer, input, func(ctx context.Context) (output indexer.CallbackOutput, err error) {
		output.IDs, err = x.store(ctx, docs, o)
		return output, err
	})
	return output.IDs, err
}

func (x *Indexer) store(ctx context.Context, docs []*schema.Document, o *indexer.Options) ([]string, error) {
	records := make([]plugin.Record, len(docs))
	for i, doc := range docs {
		if doc == nil {
			return nil, fmt.Errorf("%w: the document at index %d is nil", plugin.ErrBadRecord, i)
		}
		if records[i] = recordOf(doc, o.SubIndexes); o.Embedding != nil {
			continue
		}
		if records[i].Vector = narrow(doc.DenseVector()); len(records[i].Vector) == 0 {
			return nil, fmt.Errorf("%w: there is no embedder, and the document at index %d has no dense vector", plugin.ErrBadVector, i)
		}
	}
	return x.collections.Add(ctx, valueOf(o.Index), records, func() error {
		if o.Embedding == nil {
			return nil
		}
		for batch := range slices.Chunk(records, x.batchSize) {
			if err := cmp.Or(binding.Embed(ctx, adapt(o.Embedding), batch), ctx.Err()); err != nil {
				return err
			}
		}
		return nil
	})
}

// Delete removes documents from an index, all or nothing, whatever their sub-indexes. IDs that are
// not stored are ignored.
func (x *Indexer) Delete(ctx context.Context, ids []string, opts ...indexer.Option) error {
	return x.collections.Delete(ctx, valueOf(indexer.GetCommonOptions(nil, opts...).Index), ids)
}
