package integration_test

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

// callWrites tries each kind of write on a collection of one dimension that holds "a".
func callWrites(ctx context.Context, c *adapter.Collection) map[string]error {
	return map[string]error{
		"Upsert":      errorOf(c.Upsert(ctx, point("b", 2))),
		"Load":        errorOf(c.Load(ctx, adapter.Source{Records: stream([]plugin.Record{point("b", 2)})})),
		"BuildRows":   c.BuildRows(ctx, nil),
		"SetText":     c.SetText(ctx, "a", "x"),
		"SetMetadata": c.SetMetadata(ctx, "a", map[string]any{"x": 1}),
		"DeleteWhere": errorOf(c.DeleteWhere(ctx, plugin.NotEqual("x", 2))),
		"Delete":      c.Delete(ctx, "a"),
	}
}

// callEach is callWrites, and each kind of read too.
func callEach(ctx context.Context, c *adapter.Collection) map[string]error {
	errs := callWrites(ctx, c)
	errs["Get"] = errorOf(c.Get(ctx, "a"))
	errs["Count"] = errorOf(c.Count(ctx, plugin.Filter{}))
	errs["Search"] = errorOf(c.Search(ctx, nearest(1, 0)))
	errs["SearchBatch"] = errorOf(c.SearchBatch(ctx, []plugin.Query{nearest(1, 0), nearest(1, 1)}))
	errs["Records"] = nil
	for _, err := range c.Records(ctx, plugin.Filter{}, "") {
		errs["Records"] = err
	}
	return errs
}

func TestCancelledClosedAndReadOnly(t *testing.T) {
	f := newFixture(t)
	upsert(t, f.Collection, point("a", 1))
	expectAll := func(ctx context.Context, call func(context.Context, *adapter.Collection) map[string]error, want error) {
		t.Helper()
		errs := call(ctx, f.Collection)
		errs["Drop"] = f.db.Drop(ctx, "default")
		for name, err := range errs {
			if !errors.Is(err, want) {
				t.Errorf("%s gave %v, want %v", name, err, want)
			}
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	expectAll(cancelled, callEach, context.Canceled)

	closeStore(t, f.db)
	expectAll(t.Context(), callEach, plugin.ErrClosed)
	expectError(t, errorOf(f.db.Collection("default")), plugin.ErrClosed)
	expectError(t, errorOf(f.db.Collections()), plugin.ErrClosed)

	f.reopen(t, adapter.ReadOnly())
	expectAll(t.Context(), callWrites, plugin.ErrReadOnly)
	expectError(t, errorOf(f.db.Collection("other")), plugin.ErrNotFound)
	expectRecords(t, f.Collection, point("a", 1))
	second := openCollection(t, openStore(t, f.dir, adapter.ReadOnly()), "default")
	expectNearest(t, second, plugin.Query{Vector: []float32{0}, K: 1, Filter: plugin.NotEqual("x", 1)}, "a")
	expectError(t, errorOf(adapter.Open(f.dir)), plugin.ErrLocked)
}

func TestLongCallsStopPartWay(t *testing.T) {
	records, _ := numbered(1000)
	for _, want := range []error{context.Canceled, plugin.ErrClosed} {
		for name, call := range map[string]func(ctx context.Context, c *adapter.Collection, stop func()) error{
			"Records": func(ctx context.Context, c *adapter.Collection, stop func()) (last error) {
				for _, last = range c.Records(ctx, plugin.Filter{}, "") {
					stop()
				}
				return last
			},
			"Load": func(ctx context.Context, c *adapter.Collection, stop func()) error {
				return errorOf(c.Load(ctx, adapter.Source{Records: func(yield func(plugin.Record, error) bool) {
					if yield(point("x", 1), nil) {
						stop()
						yield(point("y", 2), nil)
					}
				}}))
			},
		} {
			f := newFixture(t)
			upsert(t, f.Collection, records...)
			ctx, cancel := context.WithCancel(t.Context())
			stop := cancel
			if errors.Is(want, plugin.ErrClosed) {
				stop = func() { closeStore(t, f.db) }
			}
			if err := call(ctx, f.Collection, stop); !errors.Is(err, want) {
				t.Errorf("%s gave %v, want %v", name, err, want)
			}
			cancel()
			f.reopen(t)
			expectCount(t, f.Collection, plugin.Filter{}, len(records))
		}
	}
}

func TestSentinelErrors(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	upsert(t, f.Collection, point("a", 1))
	foreign := t.TempDir()
	noError(t, os.WriteFile(filepath.Join(foreign, "notes.txt"), []byte("mine"), 0o600))
	search := func(q plugin.Query) error { return errorOf(f.Search(ctx, q)) }
	write := func(r plugin.Record) error { return errorOf(f.Upsert(ctx, point("fine", 2), r)) }
	one, bad := []float32{1}, plugin.Greater("x", true)
	for want, errs := range map[error][]error{
		plugin.ErrNotFound: {
			errorOf(f.Get(ctx, "b")), errorOf(f.Get(ctx, "")), f.SetText(ctx, "b", ""), f.SetMetadata(ctx, "b", nil), search(plugin.Query{ID: "b", K: 1}),
			errorOf(adapter.Open(filepath.Join(foreign, "x"), adapter.MustExist())), errorOf(adapter.Open(filepath.Join(foreign, "x"), adapter.ReadOnly())),
		},
		plugin.ErrBadVector: {write(point("b")), search(plugin.Query{K: 1}), errorOf(openCollection(t, f.db, "new").Upsert(ctx, point("b", make([]float32, plugin.MaxDimension+1)...)))},
		plugin.ErrBadRecord: {
			write(point("\xff", 1)), write(point(strings.Repeat("x", plugin.MaxIDBytes+1), 1)),
			write(plugin.Record{Vector: one, Text: strings.Repeat("x", plugin.MaxRecordBytes)}),
			write(plugin.Record{Vector: one, Metadata: map[string]any{"x": struct{}{}}}),
		},
		plugin.ErrBadQuery: {
			search(nearest(0, 1)), search(nearest(-1, 1)), search(plugin.Query{ID: "a", Vector: one, K: 1}),
			search(plugin.Query{Vector: one, Radius: new(math.NaN())}), errorOf(f.SearchBatch(ctx, []plugin.Query{nearest(1, 1), nearest(0, 1)})),
		},
		plugin.ErrBadFilter: {
			search(plugin.Query{Vector: one, K: 1, Filter: bad}), errorOf(f.Count(ctx, bad)), errorOf(openCollection(t, f.db, "new").Count(ctx, bad)),
			errorOf(plugin.ParseFilter([]byte(`{"x": {"$like": 1}}`))),
		},
		plugin.ErrSettings: {
			errorOf(f.db.Collection("")), errorOf(f.db.Collection("x", adapter.WithMetric("manhattan"))),
			errorOf(f.db.Collection("x", adapter.WithRowWidth(0))), errorOf(f.db.Collection("x", adapter.WithDimension(-1))),
		},
		plugin.ErrLocked: {errorOf(adapter.Open(f.dir)), errorOf(adapter.Open(f.dir, adapter.ReadOnly()))},
		plugin.ErrFormat: {errorOf(adapter.Open(foreign))},
	} {
		for i, err := range errs {
			if !errors.Is(err, want) {
				t.Errorf("case %d of %q gave %v", i, want, err)
			}
		}
	}
	noError(t, f.Delete(ctx, "b", "", strings.Repeat("x", 1<<17)))
	expectRecords(t, f.Collection, point("a", 1))
	if files, err := os.ReadDir(foreign); err != nil || len(files) != 1 {
		t.Fatalf("the foreign directory has %v, %v", files, err)
	}
}
