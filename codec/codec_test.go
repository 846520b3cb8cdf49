package codec_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

var records = []plugin.Record{
	{ID: "a", Vector: []float32{1}},
	{
		ID: strings.Repeat("é", 200), Vector: []float32{-math.MaxFloat32, math.SmallestNonzeroFloat32}, Text: "two\nlines",
		Metadata: map[string]any{
			"integers": []any{int64(0), int64(-1), int64(200), int64(math.MinInt64), int64(math.MaxInt64), uint64(math.MaxUint64)},
			"others":   []any{1.0, true, nil, "", []any{}, map[string]any{"": map[string]any{}}},
		},
	},
}

func encode(t testing.TB, r plugin.Record) []byte {
	t.Helper()
	payload, err := codec.EncodeRecord(r)
	if err != nil {
		t.Fatal(err)
	}
	return payload
}

func decode(payload []byte) (plugin.Record, error) {
	raw, err := codec.SplitRecord(payload)
	if err != nil {
		return plugin.Record{}, err
	}
	return raw.Record()
}

func expectCorrupt(t *testing.T, err error, what string, at int) {
	t.Helper()
	if !errors.Is(err, plugin.ErrCorrupt) || errors.Is(err, io.EOF) {
		t.Fatalf("%s at %d gave %v", what, at, err)
	}
}

func TestRecordsComeBackWithTheirTypes(t *testing.T) {
	for _, want := range records {
		unnamed := want
		unnamed.ID = ""
		for _, payload := range [][]byte{encode(t, want), codec.WithID(encode(t, unnamed), want.ID)} {
			if got, err := decode(payload); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %#v, %v; want %#v", got, err, want)
			}
			for n := range len(payload) {
				_, err := decode(payload[:n])
				expectCorrupt(t, err, "a cut", n)
			}
			_, err := decode(append(payload, 0))
			expectCorrupt(t, err, "a further byte", len(payload))
		}
	}
}

func TestFalseLengthsAndDeepNestingCostLittle(t *testing.T) {
	head := encode(t, records[0])
	head = append(head[:len(head)-1], 0x81, 0xa0) // in place of nil, a map with the key ""
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i, value := range [][]byte{
		{0xdd, 0x7f, 0xff, 0xff, 0xff}, {0xdf, 0x7f, 0xff, 0xff, 0xff}, {0xdb, 0x7f, 0xff, 0xff, 0xff},
		append(bytes.Repeat([]byte{0x91}, 10_000), 0xc0), bytes.Repeat([]byte{0xdc, 0x10, 0}, 10_000),
	} {
		_, err := decode(slices.Concat(head, value))
		expectCorrupt(t, err, "the value", i)
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("decoding took %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestASealCoversEveryBitOfKeyAndValue(t *testing.T) {
	const keyBytes = 3
	both := append([]byte("key"), codec.Seal([]byte("key"), []byte("payload"))...)
	if payload, err := codec.Unseal(both[:keyBytes], both[keyBytes:]); err != nil || string(payload) != "payload" {
		t.Fatalf("got %q, %v", payload, err)
	}
	for bit := range 8 * len(both) {
		both[bit/8] ^= 1 << (bit % 8)
		_, err := codec.Unseal(both[:keyBytes], both[keyBytes:])
		expectCorrupt(t, err, "a flipped bit", bit)
		both[bit/8] ^= 1 << (bit % 8)
		_, err = codec.Unseal(both[:keyBytes], both[keyBytes:max(keyBytes, bit/8)])
		expectCorrupt(t, err, "a cut", bit/8)
	}
}

func TestUndoTellsAbsentFromPresent(t *testing.T) {
	want := codec.Undo{{Key: []byte("a")}, {Key: []byte("b"), Value: []byte{0}}}
	if got, err := codec.Decode[codec.Undo](codec.Encode(want)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
}

func backupOf(t testing.TB, pairs ...string) []byte {
	var out bytes.Buffer
	w := codec.NewBackupWriter(&out, 1)
	for pair := range slices.Chunk(pairs, 2) {
		_ = w.Write([]byte(pair[0]), []byte(pair[1])) // Close repeats any error
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func readBackup(data []byte) (pairs []string, err error) {
	r, _, err := codec.NewBackupReader(bytes.NewReader(data))
	for err == nil {
		var key, payload []byte
		if key, payload, err = r.Read(); err == nil {
			pairs = append(pairs, string(key), string(payload))
		}
	}
	if errors.Is(err, io.EOF) {
		return pairs, nil
	}
	return nil, err
}

func TestABackupIsWholeOrRefused(t *testing.T) {
	want := []string{"a", "one", "b", "", "c", "three"}
	data := backupOf(t, want...)
	if got, err := readBackup(data); err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v", got, err)
	}
	for bit := range 8 * len(data) {
		flipped := bytes.Clone(data)
		flipped[bit/8] ^= 1 << (bit % 8)
		const frameBytes = 13 // of "b"
		for _, damaged := range [][]byte{flipped, data[:bit/8], slices.Delete(bytes.Clone(data), bit/8, min(bit/8+frameBytes, len(data)))} {
			if _, err := readBackup(damaged); !errors.Is(err, plugin.ErrFormat) {
				expectCorrupt(t, err, "damage", bit/8)
			}
		}
	}
}

func FuzzRecord(f *testing.F) {
	for _, r := range records {
		f.Add(encode(f, r))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		first, err := decode(payload)
		if err != nil {
			expectCorrupt(t, err, "the input", 0)
			return
		}
		again := encode(t, first)
		second, err := decode(again)
		// NaNs and the order of a map's keys rule out comparing more closely.
		if err != nil || second.ID != first.ID || second.Text != first.Text || len(encode(t, second)) != len(again) {
			t.Fatalf("%#v came back as %#v, %v", first, second, err)
		}
	})
}

// FuzzOtherValues tries its input as each of the other things that a store or a backup holds.
func FuzzOtherValues(f *testing.F) {
	f.Add(codec.Encode(codec.Manifest{Metric: plugin.Dot, Count: 7}))
	f.Add(codec.Encode(codec.Catalog{Format: 1, Dropped: []uint32{2}}))
	f.Add(codec.Encode(codec.Undo{{Key: []byte("k")}}))
	f.Add(codec.EncodeRow(bisect.Row{Reach: 2, Neighbours: []bisect.Neighbour{{Key: 300, Distance: 1}}}))
	f.Add(codec.EncodeTableRow(bisect.TableRow{Keys: []bisect.KeyRun{{First: 1, Count: 2}}, Distances: []float32{1, 2}}))
	f.Add([]byte{0xdd, 0x7f, 0xff, 0xff, 0xff}) // a list that claims two billion items
	f.Add(backupOf(f, "key", "payload"))
	f.Fuzz(func(t *testing.T, payload []byte) {
		for i, err := range []error{
			errorOf(codec.Decode[codec.Manifest](payload)), errorOf(codec.Decode[codec.Catalog](payload)),
			errorOf(codec.Decode[codec.Undo](payload)), errorOf(codec.Decode[codec.Label](payload)),
			errorOf(codec.DecodeRow(payload)), errorOf(codec.DecodeTableRow(payload)), errorOf(readBackup(payload)),
		} {
			if err != nil && !errors.Is(err, plugin.ErrFormat) {
				expectCorrupt(t, err, "the decoder", i)
			}
		}
	})
}

func errorOf[T any](_ T, err error) error { return err }
