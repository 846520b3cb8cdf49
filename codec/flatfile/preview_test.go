package flatfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/unicode"
)

func TestAPreviewShowsRowsWithoutDisturbingThem(t *testing.T) {
	for name, content := range map[string]string{
		"a.npy":   twoRows,
		"big.npy": npyFile(">f8", "False", "2, 2", pack(binary.BigEndian, []float64{1, 2, 3, 4})),
		"a.fvecs": pack(le, int32(2), []float32{1, 2}, int32(2), []float32{3, 4}),
		"a.bvecs": pack(le, int32(2), []byte{1, 2}, int32(2), []byte{3, 4}),
	} {
		r := must(Open(save(t, name, content), Options{}))
		preview := r.Preview()
		if got := fmt.Sprint(preview.Records, must(preview.Vector(1)), must(preview.Vector(0))); got != "2 [3 4] [1 2]" {
			t.Errorf("%s: previewed %s", name, got)
		}
		for _, i := range []int{-1, 2} {
			_, err := preview.Vector(i)
			wantError(t, err, name)
		}
		if got := brief(must(drain(r, nil))); got != "[1 2] [3 4]" {
			t.Errorf("%s: then read %s", name, got)
		}
	}
	for name, content := range map[string]string{
		"zipped.npy.gz": gzipped(twoRows),
		"fortran.npy":   npyFile("<i2", "True", "2, 2", pack(le, []int16{1, 3, 2, 4})),
		"empty.npy":     npyFile("<f4", "False", "0,", ""),
		"a.csv":         "1,2\n3,4\n",
	} {
		r := must(Open(save(t, name, content), Options{}))
		if r.Preview().Records != 0 {
			t.Errorf("%s has a preview", name)
		}
		must(0, r.Close())
	}
}

func TestSkimmingFindsTheRowsThatReadingDoes(t *testing.T) {
	const n = 20_000 // so that a text is longer than its sample
	// lines repeats a row, giving it three numbers that no other row has.
	lines := func(row string) string {
		var b strings.Builder
		for i := range n {
			fmt.Fprintf(&b, row, i, float64(i)+0.5, -float64(i)-0.25)
		}
		return b.String()
	}
	type listed struct {
		ID string
		V  []float64 `parquet:",list"`
	}
	rows := make([]listed, n)
	for i := range rows {
		rows[i] = listed{"a", []float64{float64(i), 1, 2}}
	}
	type half struct { // whose values point into their page
		V [][2]byte `parquet:",list" parquet-element:",plain"`
	}
	var halves bytes.Buffer
	out := parquet.NewGenericWriter[half](&halves, parquet.MaxRowsPerRowGroup(3))
	for i := range byte(100) {
		must(out.Write([]half{{[][2]byte{{i, 0x3c}, {0, 0xb8}}}}))
	}
	must(0, out.Close())
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for name, content := range map[string]string{
		"a.jsonl":      "# made today\n" + lines(`{"id":%d,"vector":[%v,%v]}`+"\n\n"),
		"a.csv":        "\ufeffid,x,y\r\n" + lines("r%d,%v,%v\r\r\n") + "last,1,2",
		"mac.csv":      "id,x,y\r" + lines("r%d,%v,%v\r"),
		"broken.csv":   "id,text,vector\n" + lines("r%d,\"two \"\"long\"\"\nlines\",\"[%v,%v]\"\n"),
		"inch.tsv":     "text\tx\ty\n" + lines("a %d\" nail\t%v\t%v\n"),
		"wide.csv":     must(utf16.String("id,x,y\n" + lines("r%d,%v,%v\n"))),
		"a.vec":        fmt.Sprintln(n, 2) + lines("w%d %v %v\n"),
		"a.parquet":    parquetFile(rows...),
		"half.parquet": halves.String(),
		// PyArrow 14 wrote these 24 lists of 7 numbers in three row groups, with 5 numbers to a page.
		"split.parquet": string(must(os.ReadFile("testdata/split.parquet"))),
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, name, content)
			want, r := must(drain(Open(path, Options{}))), must(Open(path, Options{}))
			preview := r.skim()
			if preview.Records != len(want) || len(want) < 24 {
				t.Fatalf("counted %d rows of %d", preview.Records, len(want))
			}
			random := rand.New(rand.NewPCG(1, 2))
			for _, stride := range []int{1, 4, len(want) / 3} {
				for i := 0; i < len(want); i += 1 + random.IntN(stride) {
					if got, err := preview.Vector(i); !slices.Equal(got, want[i].Vector) {
						t.Fatalf("row %d is %v, %v; want %v", i, got, err, want[i].Vector)
					}
				}
			}
			for _, i := range []int{-1, len(want), len(want) + 5} {
				_, err := preview.Vector(i)
				wantError(t, err, name)
			}
			wantSame(t, must(drain(r, nil)), want)
		})
	}
}

func TestAFileIsSkimmedOnlyWhereThatPays(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	long := strings.Repeat("[1,2]\n", leastSkimmed)
	for _, c := range []struct {
		name, content string
		cores, want   int
	}{
		{"long.jsonl", long, 2, leastSkimmed},
		{"alone.jsonl", long, 1, 0},
		{"short.jsonl", long[len("[1,2]\n"):], 2, 0},
		{"zipped.jsonl.gz", gzipped(long), 2, 0},
		{"pairs.jsonl", strings.Repeat(`{"data":[[1,2],[3,4]]}`+"\n", leastSkimmed), 2, 0},
		{"open quote.csv", "x,y\n" + strings.Repeat("1.5,2.5\n", leastSkimmed) + `"1,2`, 2, 0},
	} {
		runtime.GOMAXPROCS(c.cores)
		r := must(Open(save(t, c.name, c.content), Options{}))
		if got := r.Preview().Records; got != c.want {
			t.Errorf("%s previews %d rows, want %d", c.name, got, c.want)
		}
		must(0, r.Close())
	}
}
