package bisect_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/plugin"
)

func ExampleTable() {
	ctx := context.Background()
	places := bisect.Samples{
		{ID: "mill", Vector: []float32{1, 0}},
		{ID: "well", Vector: []float32{3, 4}},
		{ID: "ford", Vector: []float32{9, 9}},
	}
	table, err := bisect.NewTable(plugin.L2, 2)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := table.Add(ctx, places, places.Keys(), nil); err != nil {
		log.Fatal(err)
	}
	var stats plugin.Stats
	hits, err := table.Snapshot().Search(ctx, places, bisect.Query{Vector: []float32{0, 0}, K: 1, Stats: &stats})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hits[0][0].ID, "after measuring", stats.Distances, "of", stats.Samples)
	// Output: mill after measuring 1 of 3
}
