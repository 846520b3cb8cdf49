package adapter

import (
	"context"
	"errors"
	"testing"

	"github.com/bisectdb/bisectdb/plugin"
)

func TestACancelledLoadStoresItsBatchAndSkipsTheTraining(t *testing.T) {
	_, c := openDefault(t, t.TempDir())
	must(c.Upsert(t.Context(), plugin.Record{ID: "first", Vector: []float32{-1}}))
	expectNearest(t, c, plugin.Query{Vector: []float32{0}, K: 1}, "first")
	if !c.current.indexed {
		t.Fatal("no index to start from")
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
	noError(t, c.inTurn(t.Context(), func(context.Context) error {
		if c.current.indexed {
			t.Error("the index was trained after the load was cancelled")
		}
		return nil
	}))
	expectNearest(t, c, plugin.Query{Vector: []float32{4321}, K: 1}, "4321")
}
