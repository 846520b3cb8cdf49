package bisect

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/bisectdb/bisectdb/codec/flatfile"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

func TestTableMeasuresUnderHalfOfThePapersShare(t *testing.T) {
	dir := os.Getenv("BISECTDB_TESTDATA")
	if dir == "" {
		t.Skip("BISECTDB_TESTDATA is not set")
	}
	for name, most := range map[string]float64{"sonar": 0.28, "musk": 0.145, "mfeat": 0.05} {
		t.Run(name, func(t *testing.T) {
			vectors := readVectors(t, filepath.Join(dir, "uci", name+".csv"))
			rand.New(rand.NewPCG(*seed, 0)).Shuffle(len(vectors), func(i, j int) { vectors[i], vectors[j] = vectors[j], vectors[i] })
			stored, queries := vectors[:len(vectors)*4/5], vectors[len(vectors)*4/5:]
			table, samples := tableOf(t, plugin.L2, stored...)
			byID, measured := map[string][]float32{}, 0
			for _, sample := range samples {
				byID[sample.ID] = sample.Vector
			}
			for _, q := range queries {
				var stats plugin.Stats
				hits, err := table.Snapshot().Search(t.Context(), samples, Query{Vector: q, K: 1, Stats: &stats})
				if err == nil {
					err = oracle.Check(plugin.L2, byID, plugin.Query{Vector: q, K: 1}, []plugin.Match{{ID: hits[0][0].ID, Distance: hits[0][0].Distance}})
				}
				if err != nil {
					t.Fatal(err)
				}
				measured += stats.Distances
			}
			share := float64(measured) / float64(len(stored)*len(queries))
			if t.Logf("measured %.3f of the samples", share); share > most {
				t.Errorf("that is over %v", most)
			}
		})
	}
}

func readVectors(t *testing.T, path string) (vectors [][]float32) {
	file, err := flatfile.Open(path, flatfile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for record, err := range file.Records() {
		if err != nil {
			t.Fatal(err)
		}
		vectors = append(vectors, record.Vector)
	}
	return vectors
}
