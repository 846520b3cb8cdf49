// Package benchkit serves the benchmarks that compare ways of making one search: it gives them
// their vectors, and reports their times as ratios.
package benchkit

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/bisectdb/bisectdb/codec/flatfile"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
)

// Vectors reads the files, such as a pair of .npy, that BISECTDB_BASE and BISECTDB_QUERY name. With
// neither set it makes 100,000 vectors and 500 queries of 128 numbers, in 200 clusters.
func Vectors(b *testing.B) (base, queries [][]float32) {
	basePath, queryPath := os.Getenv("BISECTDB_BASE"), os.Getenv("BISECTDB_QUERY")
	if basePath != "" || queryPath != "" {
		base, baseErr := ReadVectors(basePath)
		queries, queryErr := ReadVectors(queryPath)
		if err := errors.Join(baseErr, queryErr); err != nil {
			b.Fatalf("BISECTDB_BASE and BISECTDB_QUERY must each name a file of vectors: %v", err)
		}
		return base, queries
	}
	rng := rand.New(rand.NewPCG(1, 1))
	noise := oracle.Shapes[0].Vectors(rng, 128)
	centres, all := make([][]float32, 200), make([][]float32, 100_500)
	for i := range centres {
		centres[i] = noise()
	}
	for i := range all {
		all[i] = noise()
		for j, x := range centres[rng.IntN(len(centres))] {
			all[i][j] += x
		}
	}
	return all[:100_000], all[100_000:]
}

// ReadVectors reads the vectors of a file in any format, of which there must be some.
func ReadVectors(path string) (vectors [][]float32, err error) {
	file, err := flatfile.Open(path, flatfile.Options{})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for record, err := range file.Records() {
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, record.Vector)
	}
	if len(vectors) == 0 {
		return nil, fmt.Errorf("%s has no vectors", path)
	}
	return vectors, nil
}

// A Contender is one way to answer a query, which it is given by number.
type Contender struct {
	Name   string
	Search func(query int) error
}

// Compare reports the first contender's time for a search, and the others' as ratios to it. In each
// iteration every contender answers every query. They take turns, so that noise falls on all alike,
// and are on different queries at any moment, so that none warms the caches for another.
func Compare(b *testing.B, queries int, contenders ...Contender) {
	round := func(spent []time.Duration) {
		for q := range queries {
			for i, c := range contenders {
				start := time.Now()
				if err := c.Search((q + i*queries/len(contenders)) % queries); err != nil {
					b.Fatalf("%s: %v", c.Name, err)
				}
				spent[i] += time.Since(start)
			}
		}
	}
	spent := make([]time.Duration, len(contenders))
	round(spent) // reads the indexes
	clear(spent)
	for b.Loop() {
		round(spent)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(spent[0].Microseconds())/float64(b.N*queries), "µs/"+contenders[0].Name)
	for i, c := range contenders[1:] {
		b.ReportMetric(float64(spent[i+1])/float64(spent[0]), c.Name+"/"+contenders[0].Name)
	}
}
