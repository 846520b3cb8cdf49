package flatfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/philippgille/chromem-go"

	"github.com/bisectdb/bisectdb/plugin"
)

func pack(order binary.ByteOrder, values ...any) string {
	var b []byte
	for _, value := range values {
		b = must(binary.Append(b, order, value))
	}
	return string(b)
}

func npyFile(descr, fortran, shape, data string) string {
	dict := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, fortran, shape)
	return "\x93NUMPY\x01\x00" + pack(le, uint16(len(dict))) + dict + data
}

var twoRows = npyFile("<f4", "False", "2, 2", pack(le, []float32{1, 2, 3, 4}))

func TestBinaryFormats(t *testing.T) {
	row := pack(le, int32(2), []float32{1, 2})
	for _, c := range []fileCase{
		{name: "unnamed", content: twoRows, want: "[1 2] [3 4]"},
		{name: "zipped.npy.gz", content: gzipped(twoRows), want: "[1 2] [3 4]"},
		{name: "half.npy", content: npyFile("<f2", "False", "1, 2", pack(le, []uint16{0x3c00, 0xb800})), want: "[1 -0.5]"},
		{name: "big.npy", content: npyFile(">f8", "False", "1, 2", pack(binary.BigEndian, []float64{1, 2})), want: "[1 2]"},
		{name: "bytes.npy", content: npyFile("|u1", "False", "3,", "\x01\x02\xff"), want: "[1 2 255]"},
		{name: "fortran.npy", content: npyFile("<i2", "True", "2, 3", pack(le, []int16{1, 4, 2, 5, 3, -6})), want: "[1 2 3] [4 5 -6]"},
		{name: "absurd.npy", content: npyFile("<f4", "False", "999999999999, 768", ""), fails: []string{"claims 999999999999 rows"}},
		{name: "wide.npy", content: npyFile("<f4", "False", "1, 999999999", ""), fails: []string{"65536"}},
		{name: "cube.npy", content: npyFile("<f4", "False", "2, 2, 2", ""), fails: []string{"reshape"}},
		{name: "pickled.npy", content: npyFile("|O", "False", "2,", ""), fails: []string{"np.stack"}},
		{name: "twice.npy", content: twoRows + twoRows, fails: []string{"more data"}},
		{name: "cut.npy.gz", content: gzipped(twoRows[:len(twoRows)-1]), fails: []string{"row 2", "cut short"}},
		{name: "overflow.npy", content: npyFile("<f8", "False", "2,", pack(le, []float64{1, 1e300})), fails: []string{"row 1", "coordinate 2"}},
		{name: "flags.npy", content: twoRows, opts: Options{IDColumn: "1"}, fails: []string{"no columns"}},

		{name: "a.fvecs", content: row + row, want: "[1 2] [1 2]"},
		{name: "a.bvecs", content: pack(le, int32(2), []byte{7, 200}), want: "[7 200]"},
		{name: "cut.fvecs", content: row + row[:9], fails: []string{"row 2", "cut short"}},
		{name: "uneven.fvecs", content: row + pack(le, int32(1), float32(1)), fails: []string{"row 2", "claims 1"}},
		{name: "absurd.fvecs", content: pack(le, int32(1<<31-1)), fails: []string{"row 1", "2147483647"}},
	} {
		c.run(t)
	}
}

func parquetFile[T any](rows ...T) string {
	var b bytes.Buffer
	must(0, parquet.Write(&b, rows))
	return b.String()
}

func TestParquet(t *testing.T) {
	type author struct {
		Name string
		Tags []string `parquet:",list"`
	}
	type rich struct {
		ID        int64
		Embedding []float64 `parquet:",list"`
		Authors   []author  `parquet:",list"`
		Counts    map[string]int32
		When      time.Time
		Note      *string
	}
	type flat struct {
		X, Y  float32
		Label int32
	}
	type half struct {
		V [][2]byte `parquet:",list"`
	}
	type decimal struct {
		X int32 `parquet:",decimal(2:9)"`
		Y int64 `parquet:",decimal(2:18)"`
	}
	type repeated struct{ V []float32 }
	plain := parquetFile(repeated{[]float32{1, 2}})
	for _, c := range []fileCase{
		{name: "rich.parquet", content: parquetFile(rich{1<<53 + 1, []float64{1, 2}, []author{{"a", []string{"x", "y"}}, {"b", nil}}, map[string]int32{"k": 3}, time.Unix(1, 0), nil}),
			want: `9007199254740993[1 2]{"Authors":[{"Name":"a","Tags":["x","y"]},{"Name":"b","Tags":[]}],"Counts":{"k":3},"When":"1970-01-01T00:00:01.000000000Z"}`},
		{name: "flat.parquet", content: parquetFile(flat{0.5, 2, 7}), want: `[0.5 2]{"Label":7}`},
		{name: "int8.parquet", content: parquetFile(struct{ V []int8 }{[]int8{-128, 127}}), want: "[-128 127]"},
		{name: "uint16.parquet", content: parquetFile(struct{ V []uint16 }{[]uint16{65535, 0}}), want: "[65535 0]"},
		{name: "uint32.parquet", content: parquetFile(struct{ V []uint32 }{[]uint32{1 << 31, 1}}), want: "[2.1474836e+09 1]"},
		{name: "int64.parquet", content: parquetFile(struct{ V []int64 }{[]int64{-1 << 40, 1}}), want: "[-1.0995116e+12 1]"},
		{name: "uint64.parquet", content: parquetFile(struct{ V []uint64 }{[]uint64{1 << 63, 1}}), want: "[9.223372e+18 1]"},
		{name: "decimal.parquet", content: parquetFile(decimal{125, -50}), want: "[1.25 -0.5]"},
		{name: "half.parquet", content: parquetFile(half{[][2]byte{{0, 0x3c}, {0, 0xb8}}}), want: "[1 -0.5]"},
		{name: "unnamed", content: plain, want: "[1 2]"},
		{name: "gap.parquet", content: parquetFile(repeated{[]float32{1}}, repeated{}), fails: []string{`row 2, column 1 ("V")`, "missing"}},
		{name: "cut.parquet", content: plain[:len(plain)-3], fails: []string{"cut short"}},
	} {
		c.run(t)
	}
}

func TestChromem(t *testing.T) {
	for _, compress := range []bool{false, true} {
		dir, export := t.TempDir(), filepath.Join(t.TempDir(), "backup")
		db := must(chromem.NewPersistentDB(dir, compress))
		for name, documents := range map[string][]chromem.Document{
			"notes": {{ID: "a", Embedding: []float32{1, 0}, Content: "one", Metadata: map[string]string{"n": "1"}}, {ID: "b", Embedding: []float32{0, 2}}},
			"zeros": {{ID: "z", Embedding: []float32{0, 0}}},
		} {
			must(0, must(db.CreateCollection(name, nil, nil)).AddDocuments(t.Context(), documents, 1))
		}
		must(0, db.ExportToFile(export, compress, ""))

		for _, path := range []string{dir, export} {
			r := must(Open(path, Options{}))
			if got := r.Collections(); !slices.Equal(got, []string{"notes", "zeros"}) {
				t.Errorf("collections: got %q", got)
			}
			_, err := drain(r, nil)
			wantError(t, err, "--from-collection", "notes")

			r = must(Open(path, Options{Collection: "zeros"}))
			must(r.Fingerprint())
			wantError(t, r.Select("typo"), `"typo"`)
			must(0, r.Select("notes"))
			if must(r.Fingerprint()) != fingerprint(path, Options{Collection: "notes"}) {
				t.Error("a collection has another fingerprint after Select")
			}
			records := must(drain(r, nil))
			slices.SortFunc(records, func(a, b plugin.Record) int { return strings.Compare(a.ID, b.ID) })
			if got, want := brief(records), `a[1 0]"one"{"n":"1"} b[0 1]`; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			_, err = drain(Open(path, Options{Collection: "zeros"}))
			wantError(t, err, `document "z"`, "NaN")
			if fingerprint(path, Options{Collection: "notes"}) == fingerprint(path, Options{Collection: "zeros"}) {
				t.Error("two collections have one fingerprint")
			}
		}

		for _, file := range must(filepath.Glob(filepath.Join(dir, "*", "*"))) {
			if !strings.HasPrefix(filepath.Base(file), chromemHead) {
				must(0, os.Truncate(file, 0))
			}
		}
		if _, err := drain(Open(dir, Options{Collection: "notes"})); !isRowError(err) {
			t.Errorf("an empty document gave %v, want a RowError", err)
		}
		must(0, db.ExportToFile(export+".gob.enc", compress, strings.Repeat("k", 32)))
		_, err := Open(export+".gob.enc", Options{})
		wantError(t, err, "encrypted")
	}
}
