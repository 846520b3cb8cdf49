package adapter

import (
	"context"
	"errors"
	"testing"

	"github.com/bisectdb/bisectdb/plugin"
)

func TestACancelledLoadStoresItsBatchAndSkipsTheTraining(t *testing.T) {
	db, err := Open("", InMemory())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	c, err := db.Collection("default")
	if err != nil {
		t.Fatal(err)
	}
	_, err = c.Upsert(t.Context(), plugin.Record{ID: "first", Vector: []float32{-1}})
	_, searchErr := c.Search(t.Context(), plugin.Query{Vector: []float32{0}, K: 1})
	if err := errors.Join(err, searchErr); err != nil || !c.current.indexed {
		t.Fatalf("no index to start from: %v", err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	loaded, err := c.Load(ctx, Source{Records: func(yield func(plugin.Record, error) bool) {
		for i := 0; yield(plugin.Record{Vector: []float32{float32(i)}}, nil); i++ {
			if i == loadRecords-1 {
				cancel()
			}
		}
	}})
	if !errors.Is(err, context.Canceled) || loaded.Stored != loadRecords {
		t.Fatalf("loaded %+v, %v", loaded, err)
	}
	if err := c.inTurn(t.Context(), func(context.Context) error {
		if c.current.indexed {
			t.Error("the index was trained after the load was cancelled")
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	matches, err := c.Search(t.Context(), plugin.Query{Vector: []float32{4321}, K: 1})
	if err != nil || len(matches) != 1 || matches[0].ID != "4321" {
		t.Errorf("found %v, %v", matches, err)
	}
}
