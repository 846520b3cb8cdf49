package eino

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/cloudwego/eino/components"
	"github.com/cloudwego/eino/components/embedding"
	"github.com/cloudwego/eino/components/retriever"
	"github.com/cloudwego/eino/schema"

	"github.com/bisectdb/bisectdb/plugin"
	"github.com/bisectdb/bisectdb/plugin/internal/binding"
)

// RetrieverConfig configures [NewRetriever]. Only DB is required, and a call's options override the
// rest.
type RetrieverConfig struct {
	// DB is usually an *adapter.DB, and stays the caller's to close.
	DB plugin.Provider
	// Index is the collection to search. The default is "default".
	Index string
	// Embedding must be the model that the documents were stored with.
	Embedding embedding.Embedder
	// TopK is the most documents to return. The default is 5.
	TopK int
	// ScoreThreshold, if set, leaves out documents that score below it.
	ScoreThreshold *float64
}

// A Retriever is a [retriever.Retriever].
type Retriever struct {
	component
	topK      int
	threshold *float64
}

var _ retriever.Retriever = (*Retriever)(nil)

// NewRetriever returns a retriever.
func NewRetriever(_ context.Context, config *RetrieverConfig) (*Retriever, error) {
	c := valueOf(config)
	collections, err := binding.NewCollections(c.DB, c.Index, "")
	if err != nil {
		return nil, err
	}
	return &Retriever{component{collections, c.Embedding}, cmp.Or(c.TopK, 5), c.ScoreThreshold}, nil
}

// WithFilter limits a call to the documents that match a typed filter. A document must also match
// the call's other filters, DSLInfo and sub-index, if it has them.
func WithFilter(filter plugin.Filter) retriever.Option {
	return retriever.WrapImplSpecificOptFn(func(filters *[]plugin.Filter) { *filters = append(*filters, filter) })
}

// Retrieve returns the documents nearest to the query, exactly, best first. DSLInfo is a filter in
// the form of [plugin.FilterFromMap], and applies before the nearest are taken.
func (r *Retriever) Retrieve(ctx context.Context, query string, opts ...retriever.Option) ([]*schema.Document, error) {
	o := retriever.GetCommonOptions(&retriever.Options{TopK: &r.topK, ScoreThreshold: r.threshold, Embedding: r.embedding}, opts...)
	filters := *retriever.GetImplSpecificOptions[[]plugin.Filter](nil, opts...)
	input := &retriever.CallbackInput{Query: query, TopK: *o.TopK, ScoreThreshold: o.ScoreThreshold}
	if len(o.DSLInfo) > 0 {
		filter, err := plugin.FilterFromMap(o.DSLInfo) // the filter keeps its error for the search to report
		if filters = append(filters, filter); err == nil {
			form, _ := json.Marshal(o.DSLInfo) // for display alone
			input.Filter = string(form)
		}
	}
	if name := valueOf(o.SubIndex); name != "" {
		filters = append(filters, plugin.Contains(subIndexesKey, name))
	}
	output, err := reported(ctx, components.ComponentOfRetriever, input, func(ctx context.Context) (output retriever.CallbackOutput, err error) {
		output.Docs, err = r.retrieve(ctx, query, plugin.And(filters...), o)
		return output, err
	})
	return output.Docs, err
}

func (r *Retriever) retrieve(ctx context.Context, query string, filter plugin.Filter, o *retriever.Options) ([]*schema.Document, error) {
	if o.Embedding == nil {
		return nil, errors.New("no embedder: set Embedding in the config, or pass WithEmbedding to the call")
	}
	if math.IsNaN(valueOf(o.ScoreThreshold)) {
		return nil, fmt.Errorf("%w: the score threshold is NaN", plugin.ErrBadQuery)
	}
	results, err := r.collections.Search(ctx, valueOf(o.Index), query, *o.TopK, filter, adapt(o.Embedding))
	if err != nil {
		return nil, err
	}
	docs := make([]*schema.Document, 0, len(results))
	for _, result := range results {
		if o.ScoreThreshold != nil && result.Score < *o.ScoreThreshold {
			break
		}
		docs = append(docs, documentOf(result))
	}
	return docs, nil
}
