package eino

import (
	"maps"
	"slices"
	"strconv"

	"github.com/cloudwego/eino/schema"

	"github.com/bisectdb/bisectdb/plugin"
	"github.com/bisectdb/bisectdb/plugin/internal/binding"
)

// Eino's reserved metadata keys, which it does not export.
const (
	scoreKey        = "_score"
	denseVectorKey  = "_dense_vector"
	sparseVectorKey = "_sparse_vector"
	subIndexesKey   = "_sub_indexes"
)

// recordOf returns a document as it is stored, but for its vector, and leaves the document unchanged.
func recordOf(doc *schema.Document, subIndexes []string) plugin.Record {
	metadata := make(map[string]any, len(doc.MetaData))
	maps.Copy(metadata, doc.MetaData)
	delete(metadata, scoreKey)
	delete(metadata, denseVectorKey)
	if len(subIndexes) > 0 {
		all := slices.Concat(stringsOf(metadata[subIndexesKey]), subIndexes)
		slices.Sort(all)
		metadata[subIndexesKey] = slices.Compact(all)
	}
	if sparse := doc.SparseVector(); sparse != nil {
		weights := make(map[string]any, len(sparse)) // stored maps have string keys
		for position, weight := range sparse {
			weights[strconv.Itoa(position)] = weight
		}
		metadata[sparseVectorKey] = weights
	}
	return plugin.Record{ID: doc.ID, Text: doc.Content, Metadata: metadata}
}

// documentOf gives reserved keys the types that the document's accessors expect.
func documentOf(r binding.Result) *schema.Document {
	doc := &schema.Document{ID: r.ID, Content: r.Text, MetaData: r.Metadata}
	if names := stringsOf(r.Metadata[subIndexesKey]); names != nil {
		doc.WithSubIndexes(names)
	}
	if sparse := sparseOf(r.Metadata[sparseVectorKey]); sparse != nil {
		doc.WithSparseVector(sparse)
	}
	return doc.WithScore(r.Score)
}

// stringsOf returns nil unless the value is a list of strings.
func stringsOf(value any) []string {
	names, _ := value.([]string)
	list, _ := value.([]any)
	for _, item := range list {
		name, ok := item.(string)
		if !ok {
			return nil
		}
		names = append(names, name)
	}
	return names
}

// sparseOf returns nil unless the value is a stored sparse vector.
func sparseOf(value any) map[int]float64 {
	weights, ok := value.(map[string]any)
	if !ok {
		return nil
	}
	sparse := make(map[int]float64, len(weights))
	for key, weight := range weights {
		position, err := strconv.Atoi(key)
		if sparse[position], ok = weight.(float64); !ok || err != nil {
			return nil
		}
	}
	return sparse
}
