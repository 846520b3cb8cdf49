package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec/flatfile"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
)

var uciNames = []string{"sonar", "musk", "mfeat"}

// A dataSet is samples to store, and queries that are not among them.
type dataSet struct {
	name    string
	stored  bisect.Samples
	queries [][]float32
}

// split stores the first n vectors, and keeps the rest as queries.
func split(name string, vectors [][]float32, n int) dataSet {
	set := dataSet{name: name, queries: vectors[n:]}
	for i, v := range vectors[:n] {
		set.stored = append(set.stored, bisect.Sample{ID: strconv.Itoa(i), Vector: v})
	}
	return set
}

func gaussianSet(n, queries, dimension int) dataSet {
	next, vectors := oracle.Shapes[0].Vectors(rand.New(rand.NewPCG(1, uint64(dimension))), dimension), make([][]float32, n+queries)
	for i := range vectors {
		vectors[i] = next()
	}
	return split("Gaussian", vectors, n)
}

// uciSet reads a set as it is, unscaled, and stores a random 80% of it.
func uciSet(folder, name string) (dataSet, error) {
	path := filepath.Join(folder, name+".csv")
	file, err := flatfile.Open(path, flatfile.Options{})
	if err != nil {
		return dataSet{}, err
	}
	defer file.Close()
	var vectors [][]float32
	for record, err := range file.Records() {
		if err != nil {
			return dataSet{}, err
		}
		vectors = append(vectors, record.Vector)
	}
	if len(vectors) < 5 {
		return dataSet{}, fmt.Errorf("%s has %d rows, too few to split into samples and queries", path, len(vectors))
	}
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(vectors), func(i, j int) { vectors[i], vectors[j] = vectors[j], vectors[i] })
	return split(name, vectors, len(vectors)*4/5), nil
}
