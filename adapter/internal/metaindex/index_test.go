package metaindex

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bisectdb/bisectdb/plugin"
)

type object = map[string]any

var (
	long    = strings.Repeat("x", maxInline)
	names   = []string{"a", "b", "a.b", "", long + "1", long + "2"}
	paths   = append([]string{"n", "n", "half", "b.a", "a.a.b", "a.", ".", "gone", "a." + long + "1"}, names...)
	ordered = []any{
		int64(0), math.Copysign(0, -1), int64(2), 2.0, int64(-2), -2.0, 2.5, -2.5, 5e-324, -5e-324, math.MaxFloat64, -math.MaxFloat64,
		int64(1<<53 + 1), 0x1p53, int64(math.MaxInt64), uint64(1 << 63), 0x1p63, int64(math.MinInt64), -0x1p63, uint64(math.MaxUint64), 0x1p64,
		"", "\x00", "a", "a\x00", "é", long[1:], long, long + "\x00", long + "a", long + "b", long + "c", long[1:] + "é", long[1:] + "ya",
	}
	scalars = append([]any{nil, true, false}, ordered...)
)

type generator struct {
	*rand.Rand
	names []string
}

func pick[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

func (g generator) object(depth int) object {
	m := object{}
	for range g.IntN(4) {
		switch name, kind := pick(g, g.names), g.IntN(4); {
		case kind == 0 && depth > 0:
			m[name] = g.object(depth - 1)
		case kind == 1:
			m[name] = []any{pick(g, scalars), pick(g, scalars), []any{int64(2)}, pick(g, scalars)}[:g.IntN(5)]
		default:
			m[name] = pick(g, scalars)
		}
	}
	return m
}

func (g generator) filter(depth int) plugin.Filter {
	path := pick(g, paths)
	if depth > 0 && g.IntN(3) > 0 {
		operands := []plugin.Filter{g.filter(depth - 1), g.filter(depth - 1), g.filter(depth - 1)}
		return pick(g, []plugin.Filter{plugin.Not(operands[0]), plugin.And(operands[:g.IntN(4)]...), plugin.Or(operands[:g.IntN(4)]...)})
	}
	values := make([]any, g.IntN(len(scalars)))
	for i := range values {
		values[i] = pick(g, scalars)
	}
	bound := pick(g, ordered)
	if path == "n" {
		bound = g.Float64()
	}
	return pick(g, []plugin.Filter{
		plugin.Exists(path), plugin.Equal("half", true), plugin.In(path, values...),
		plugin.Contains(path, pick(g, scalars)), plugin.TextContains(fmt.Sprint(g.IntN(10))),
		plugin.Less(path, bound), plugin.LessOrEqual(path, bound), plugin.Greater(path, bound), plugin.GreaterOrEqual(path, bound),
	})
}

// A model is what an index should hold. A record's text is its key in decimal.
type model map[uint64]object

func (m model) read(key uint64) (string, object, error) {
	metadata, ok := m[key]
	if !ok {
		return "", nil, plugin.ErrNotFound
	}
	return fmt.Sprint(key), metadata, nil
}

func (m model) check(t *testing.T, x Index, g generator, filters int) {
	keys := slices.Sorted(maps.Keys(m))
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = fmt.Sprint(key)
	}
	for range filters {
		filter := g.filter(g.IntN(3))
		set, err := x.Select(t.Context(), filter, m.read)
		if err != nil {
			t.Error(err)
			return
		}
		var want []uint64
		for i, key := range keys {
			matches := filter.Match(texts[i], m[key])
			if matches {
				want = append(want, key)
			}
			if set.Contains(key) != matches || set.Contains(key^1<<50) {
				t.Errorf("%+v: wrong about key %d, %v", filter, key, m[key])
				return
			}
		}
		if got := slices.Collect(set.All()); !slices.Equal(got, want) || set.Len() != len(want) {
			t.Errorf("%+v: got %d keys and Len %d, want %d", filter, len(got), set.Len(), len(want))
			return
		}
	}
}

// Each snapshot is checked while the writer goes on to derive later ones from it.
func TestSelectAgreesWithMatch(t *testing.T) {
	for seed, c := range []struct {
		first, gap uint64
		batch      int
		names      []string
	}{
		{0, 1, 20, names},
		{math.MaxUint64 - 1<<30, 30_000, 20, names},
		{1<<32 - 9000, 1, 3000, names},
		{windowKeys - 500, 1, 3000, names[:2]}, // no repeated fields, so ranges use parities
	} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(uint64(seed), 0)), c.names}
			var x Index
			var readers sync.WaitGroup
			m, issued := model{}, []uint64{c.first}
			for round := range 12 {
				for step := range 30 {
					changes := make([]Change, 1)
					if step == 0 {
						changes = make([]Change, c.batch)
					}
					for i := range changes {
						change := Change{Key: pick(g, issued), Metadata: g.object(2), Deleted: g.IntN(2) == 0 || round == 9}
						if round < 8 && g.IntN(4) > 0 {
							change.Key, change.Deleted = issued[len(issued)-1]+1+g.Uint64N(c.gap), false
							issued = append(issued, change.Key)
						}
						if g.IntN(10) > 0 {
							change.Metadata["n"], change.Metadata["half"] = g.Float64(), g.IntN(2) == 0
						}
						changes[i], m[change.Key] = change, change.Metadata
						if change.Deleted {
							delete(m, change.Key)
						}
					}
					x = x.Apply(changes...)
				}
				snapshot, state, own := x, maps.Clone(m), generator{Rand: rand.New(rand.NewPCG(g.Uint64(), 0))}
				readers.Go(func() { state.check(t, snapshot, own, 20+5000/c.batch) })
			}
			readers.Wait()
		})
	}
}

func TestSelectReadsOnlyUndecidedRecords(t *testing.T) {
	x := Index{}.Apply(Change{Key: 1, Metadata: object{"a": true}}, Change{Key: 2}, Change{Key: 3, Metadata: object{"a": long + "a"}})
	text := plugin.TextContains("x")
	for _, c := range []struct {
		filter plugin.Filter
		want   []uint64
	}{
		{plugin.And(text, plugin.Equal("a", true)), []uint64{1}},
		{plugin.Not(plugin.Or(text, plugin.Exists("a"))), []uint64{2}},
		{plugin.Less("a", long+"b"), []uint64{3}},
		{plugin.Or(plugin.Equal("a", long+"b"), plugin.Less("a", long)), nil},
	} {
		var got []uint64
		_, err := x.Select(t.Context(), c.filter, func(key uint64) (string, object, error) {
			got = append(got, key)
			return "", nil, nil
		})
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%+v: read %v, %v; want %v", c.filter, got, err, c.want)
		}
	}
}

func TestSelectFails(t *testing.T) {
	x, text := Index{}.Apply(Change{Key: 1}, Change{Key: 2}), plugin.TextContains("x")
	if _, err := x.Select(t.Context(), plugin.Less("a", nil), nil); !errors.Is(err, plugin.ErrBadFilter) {
		t.Errorf("bad filter: got %v", err)
	}
	if _, err := x.Select(t.Context(), text, model{}.read); !errors.Is(err, plugin.ErrNotFound) {
		t.Errorf("failed read: got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reads := 0
	_, err := x.Select(ctx, text, func(uint64) (string, object, error) {
		reads++
		cancel()
		return "", nil, nil
	})
	if !errors.Is(err, context.Canceled) || reads != 1 {
		t.Errorf("cancelled: got %v after %d reads", err, reads)
	}
}

func TestDeadRecordsAreDropped(t *testing.T) {
	var x Index
	const live = 100
	for i := range uint64(5000) {
		x = x.Apply(Change{Key: i * 50, Metadata: object{"n": int64(i)}}, Change{Key: (i - live) * 50, Deleted: true})
		postings := 0
		for _, w := range x.windows {
			for _, s := range w.segments {
				postings += len(s.postings)
			}
		}
		if len(x.windows) > 2 || postings > 2*live {
			t.Fatalf("step %d: %d windows and %d postings for %d records", i, len(x.windows), postings, live)
		}
	}
}
