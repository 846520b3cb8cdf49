package bisect_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/plugin"
)

func ExampleMemory() {
	places, err := bisect.NewMemory(plugin.L2)
	if err != nil {
		log.Fatal(err)
	}
	err = places.Add(
		bisect.Sample{ID: "well", Vector: []float32{3, 4}},
		bisect.Sample{ID: "mill", Vector: []float32{1, 0}},
		bisect.Sample{ID: "ford", Vector: []float32{9, 9}},
	)
	if err != nil {
		log.Fatal(err)
	}
	hits, err := places.Search(context.Background(), bisect.Query{Vector: []float32{0, 0}, K: 2})
	if err != nil {
		log.Fatal(err)
	}
	for _, hit := range hits[0] {
		fmt.Println(hit.ID, hit.Distance)
	}
	// Output:
	// mill 1
	// well 5
}
