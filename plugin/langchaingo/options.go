package langchaingo

import (
	"github.com/tmc/langchaingo/embeddings"

	"github.com/bisectdb/bisectdb/plugin"
)

// An Option configures [New].
type Option func(*config)

type config struct {
	embedder   embeddings.Embedder
	collection string
	metric     plugin.Metric
	idKey      string
}

// WithEmbedder sets the embedder for calls that bring none.
func WithEmbedder(embedder embeddings.Embedder) Option {
	return func(c *config) { c.embedder = embedder }
}

// WithCollectionName sets the collection for calls that name no namespace. The default is "default".
func WithCollectionName(name string) Option {
	return func(c *config) { c.collection = name }
}

// WithMetric sets the metric of new collections. The default is [plugin.Cosine]. Existing
// collections keep their own.
func WithMetric(metric plugin.Metric) Option {
	return func(c *config) { c.metric = metric }
}

// WithIDKey names the metadata key that carries IDs. A document with a string there is stored under
// that ID, replacing any that has it, and search results have their IDs there. Documents of one
// call must not share an ID.
//
// By default there is no such key, because text splitters copy a document's metadata to all its
// chunks. Each document then gets a UUID.
func WithIDKey(key string) Option {
	return func(c *config) { c.idKey = key }
}
