package adapter_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

func Example() {
	ctx := context.Background()
	db := must(adapter.Open("", adapter.InMemory())) // adapter.Open(dir) keeps it on disk
	defer db.Close()
	c := must(db.Collection("default"))
	must(c.Upsert(ctx,
		plugin.Record{ID: "a", Vector: []float32{0, 0}, Text: "origin"},
		plugin.Record{ID: "b", Vector: []float32{3, 4}, Text: "nearby"},
		plugin.Record{ID: "c", Vector: []float32{9, 9}, Text: "far off"},
	))
	for _, m := range must(c.Search(ctx, plugin.Query{Vector: []float32{3, 3}, K: 2})) {
		fmt.Printf("%s %.2f %s\n", m.ID, m.Distance, m.Text)
	}
	// Output:
	// b 1.00 nearby
	// a 4.24 origin
}

// must stands in for error handling.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// towns returns a store with a collection of towns on a map.
func towns() (*adapter.DB, *adapter.Collection) {
	db := must(adapter.Open("", adapter.InMemory()))
	c := must(db.Collection("towns"))
	must(c.Upsert(context.Background(),
		plugin.Record{ID: "ash", Vector: []float32{0, 0}, Metadata: map[string]any{"people": 900}},
		plugin.Record{ID: "birch", Vector: []float32{3, 4}, Metadata: map[string]any{"people": 400}},
		plugin.Record{ID: "cedar", Vector: []float32{6, 8}, Metadata: map[string]any{"people": 52_000}},
	))
	return db, c
}

func ExampleCollection_Search_filter() {
	db, c := towns()
	defer db.Close()
	q := plugin.Query{Vector: []float32{0, 0}, K: 1, Filter: plugin.Greater("people", 1000)}
	nearest := must(c.Search(context.Background(), q))[0]
	fmt.Println(nearest.ID, nearest.Distance, nearest.Metadata)
	// Output: cedar 10 map[people:52000]
}

func ExampleCollection_Search_radius() {
	db, c := towns()
	defer db.Close()
	for _, m := range must(c.Search(context.Background(), plugin.Query{ID: "birch", Radius: new(5.0)})) {
		fmt.Println(m.ID, m.Distance)
	}
	// Output:
	// ash 5
	// cedar 5
}

func ExampleCollection_Get() {
	db, c := towns()
	defer db.Close()
	_, err := c.Get(context.Background(), "elm")
	fmt.Println(errors.Is(err, plugin.ErrNotFound))
	// Output: true
}

func ExampleCollection_Records() {
	db, c := towns()
	defer db.Close()
	for record, err := range c.Records(context.Background(), plugin.Filter{}, "ash") {
		fmt.Println(must(record, err).ID)
	}
	// Output:
	// birch
	// cedar
}

func ExampleCollection_Load() {
	ctx := context.Background()
	db := must(adapter.Open("", adapter.InMemory()))
	defer db.Close()
	c := must(db.Collection("squares"))
	source := adapter.Source{Name: "squares below 1000", Records: func(yield func(plugin.Record, error) bool) {
		for i := range 1000 {
			if !yield(plugin.Record{Vector: []float32{float32(i * i)}}, nil) {
				return
			}
		}
	}}
	fmt.Println("stored", must(c.Load(ctx, source)).Stored)
	fmt.Println("stored again", must(c.Load(ctx, source)).Stored)
	fmt.Println("nearest", must(c.Search(ctx, plugin.Query{Vector: []float32{150}, K: 1}))[0].ID)
	// Output:
	// stored 1000
	// stored again 0
	// nearest 12
}

func ExampleAttach() {
	host := must(badger.Open(badger.DefaultOptions("").WithInMemory(true).WithLogger(nil)))
	defer host.Close()
	db := must(adapter.Attach(host, "vectors/"))
	defer db.Close() // before the host

	c := must(db.Collection("default"))
	fmt.Println(must(c.Upsert(context.Background(), plugin.Record{ID: "a", Vector: []float32{1, 2}})))
	// Output: [a]
}
