package main

import (
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/plugin"
)

func TestASmallRunReportsAndDraws(t *testing.T) {
	p := plan{uci: t.TempDir(), pictures: t.TempDir(), sizes: []int{100, 300}, dimensions: []int{2, 10}, queries: 10}
	if err := p.run(t.Context(), new(strings.Builder)); err == nil || !strings.Contains(err.Error(), "sonar.csv") {
		t.Fatalf("an empty UCI folder gave %v", err)
	}
	file := "V1,V2,Class\n"
	for _, sample := range gaussianSet(50, 0, 2).stored {
		file += fmt.Sprintf("%v,%v,R\n", sample.Vector[0], sample.Vector[1])
	}
	for _, name := range uciNames {
		if err := os.WriteFile(filepath.Join(p.uci, name+".csv"), []byte(file), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	if err := p.run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	for _, row := range []string{"| musk | 40 | 2 |", "| Gaussian | 100 | 10 |", "| Gaussian | 300 | 2 |"} {
		if strings.Count(out.String(), row) != 2 || strings.Contains(out.String(), "NaN") {
			t.Errorf("the two tables should each have figures for %q:\n%s", row, &out)
		}
	}
	for _, name := range []string{"share-by-dimension.png", "share-by-n.png", "bisector.png"} {
		picture, err := os.Open(filepath.Join(p.pictures, name))
		if err == nil {
			_, err = png.Decode(picture)
			picture.Close()
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestTheTableMeasuresUnderHalfOfThePapersShare(t *testing.T) {
	dir := os.Getenv("BISECTDB_TESTDATA")
	if dir == "" {
		t.Skip("BISECTDB_TESTDATA is not set")
	}
	for name, most := range map[string]float64{"sonar": 0.28, "musk": 0.145, "mfeat": 0.05} {
		set, err := uciSet(filepath.Join(dir, "uci"), name)
		if err != nil {
			t.Fatal(err)
		}
		results, err := plan{}.study(t.Context(), set, len(set.stored))
		if err != nil {
			t.Fatal(err)
		}
		if share := results[0].outcomes[lowestFirst].share; share > most {
			t.Errorf("%s: measured %.3f of the samples, which is over %v", name, share, most)
		}
	}
}

func TestAWrongAnswerStopsTheRun(t *testing.T) {
	wrong := func([]float32, *plugin.Stats) (float64, error) { return 1.001, nil }
	if _, err := (plan{}).try(wrong, [][]float32{{0}}, []float64{1}); err == nil {
		t.Error("a method that missed the nearest sample was timed")
	}
}
