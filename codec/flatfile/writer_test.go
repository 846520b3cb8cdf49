package flatfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/plugin"
)

var awkwardTexts = []string{
	"id", "007", "=1+1", "'=1", "'plain", "-5", " @x", "\tx", " padded ", "a,\"b\";c", "two\r\nlines\r", "nul\x00",
	"# note", "{}", "[1, 2]", "\ufeffmark", "null", "日本語\u2028", `back\slash`,
}

func awkwardRecords() []plugin.Record {
	random := rand.New(rand.NewPCG(1, 2))
	var records []plugin.Record
	for _, text := range awkwardTexts {
		vector := []float32{float32(math.Copysign(0, -1)), math.MaxFloat32, math.SmallestNonzeroFloat32, 3}
		for range 200 {
			vector = append(vector, math.Float32frombits(random.Uint32()&^(1<<23)))
		}
		records = append(records, plugin.Record{ID: text, Vector: vector, Text: text, Metadata: map[string]any{
			text: text, "float": 2.0, "int": int64(2), "huge": uint64(math.MaxUint64), "round": 1e21,
			"metadata": map[string]any{"list": []any{nil, true, []any{}, map[string]any{}}},
		}})
	}
	records[1].Text, records[1].Metadata = "", nil
	return records
}

func TestRoundTrip(t *testing.T) {
	for _, name := range []string{"f.jsonl", "f.csv", "f.parquet", "f.npy", "f.jsonl.gz", "F.CSV.gz"} {
		t.Run(name, func(t *testing.T) {
			all := awkwardRecords()
			sets := [][]plugin.Record{nil, all}
			for i := range all { // alone, a record decides what its columns look like
				sets = append(sets, all[i:i+1])
			}
			path := filepath.Join(t.TempDir(), name)
			for _, records := range sets {
				if n := must(WriteFile(path, "", each(records))); n != int64(len(records)) {
					t.Errorf("wrote %d of %d records", n, len(records))
				}
				var opts Options
				if name == "f.npy" {
					opts.IDs = IDsPath(path)
					for i := range records {
						records[i].Text, records[i].Metadata = "", nil
					}
				}
				wantSame(t, must(drain(Open(path, opts))), records)
			}
		})
	}
}

func TestCSVHasNoFormulas(t *testing.T) {
	var b strings.Builder
	must(Write(&b, CSV, each(awkwardRecords())))
	for _, row := range must(csv.NewReader(strings.NewReader(b.String())).ReadAll()) {
		for _, cell := range row {
			if strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t\r") == 0 {
				t.Errorf("a spreadsheet would run %q", cell)
			}
		}
	}
}

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	failure := errors.New("interrupted")
	for _, name := range []string{"f.jsonl", "f.csv.gz", "f.parquet", "f.npy"} {
		path := save(t, name, "old")
		_, err := WriteFile(path, "", func(yield func(plugin.Record, error) bool) {
			_ = yield(awkwardRecords()[0], nil) && yield(plugin.Record{}, failure)
		})
		files := must(os.ReadDir(filepath.Dir(path)))
		if content := must(os.ReadFile(path)); !errors.Is(err, failure) || string(content) != "old" || len(files) != 1 {
			t.Errorf("%s: got %v, %d files, content %q", name, err, len(files), content)
		}
	}
}

func TestWriteRefuses(t *testing.T) {
	for name, want := range map[string]string{"f.xlsx": ".parquet", "f.npy.gz": ".parquet", "f.npy": "before it have 1", "f.jsonl": "NaN", "no/f.csv": "no/f.csv"} {
		records := []plugin.Record{{Vector: []float32{1}}, {Vector: []float32{1, 2}}, {Vector: []float32{float32(math.NaN())}}}
		_, err := WriteFile(filepath.Join(t.TempDir(), name), "", each(records))
		wantError(t, err, want)
	}
}

// fullDisk takes so many bytes.
type fullDisk int

func (d *fullDisk) Write(p []byte) (int, error) {
	if *d -= fullDisk(len(p)); *d < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

// The last of a gzip stream is written only when it is closed.
func TestAGzippedExportFailsIfAnyOfItIsLost(t *testing.T) {
	var whole bytes.Buffer
	must(writeZipped(&whole, JSONL, each(awkwardRecords())))
	for _, room := range []int{0, whole.Len() / 2, whole.Len() - 1} {
		if _, err := writeZipped(new(fullDisk(room)), JSONL, each(awkwardRecords())); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("with room for %d of %d bytes, got %v", room, whole.Len(), err)
		}
	}
}
