package main

import (
	"context"
	"runtime"
	"strconv"
	"time"

	"github.com/philippgille/chromem-go"

	"github.com/bisectdb/bisectdb/integration_test/benchkit"
)

// timeChromem returns chromem-go's microseconds a query, in memory and on one core. It ranks by
// cosine, having no other metric.
func timeChromem(basePath, queryPath string) (float64, error) {
	const k, mostQueries = 10, 20
	ctx := context.Background()
	base, err := benchkit.ReadVectors(basePath)
	if err != nil {
		return 0, err
	}
	queries, err := benchkit.ReadVectors(queryPath)
	if err != nil {
		return 0, err
	}
	collection, err := chromem.NewDB().CreateCollection("bench", nil, nil)
	if err != nil {
		return 0, err
	}
	for i, v := range base {
		if err := collection.AddDocument(ctx, chromem.Document{ID: strconv.Itoa(i), Embedding: v}); err != nil {
			return 0, err
		}
	}
	runtime.GC()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	queries = queries[:min(len(queries), mostQueries)]
	start := time.Now()
	for _, q := range queries {
		if _, err := collection.QueryEmbedding(ctx, q, k, nil, nil); err != nil {
			return 0, err
		}
	}
	return time.Since(start).Seconds() * 1e6 / float64(len(queries)), nil
}
