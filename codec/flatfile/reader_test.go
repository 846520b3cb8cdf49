package flatfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func fingerprint(path string, opts Options) string {
	r := must(Open(path, opts))
	defer r.Close()
	return must(r.Fingerprint())
}

func TestBadRowsCanBeSkipped(t *testing.T) {
	const content = "id,text,x,y\na,\"two\nlines\",1,2\nb,,?,2\n\nc,,3\nd,,3,4\n"
	r := must(Open(save(t, "f.csv", content), Options{IDs: save(t, "ids", "p\nq\nr\ns\n")}))
	defer r.Close()
	var got []string
	for record, err := range r.Records() {
		got = append(got, fmt.Sprint(record.ID, "@", r.Position().Line, isRowError(err)))
	}
	if want := []string{"p@2 false", "@4 true", "@6 true", "s@7 false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if done, total := r.Progress(); done != total || total != int64(len(content)) {
		t.Errorf("progress is %d of %d", done, total)
	}
}

func TestFailedReadEndsTheStream(t *testing.T) {
	failure := errors.New("disk on fire")
	for _, row := range []string{"0.5,2\n", "{\"v\":[1]}\n", "a 1 2\n"} {
		broken := io.MultiReader(strings.NewReader(strings.Repeat(row, 3)+row[:len(row)-2]), iotest.ErrReader(failure))
		records, err := drain(NewReader(broken, "stdin", Options{}))
		if !errors.Is(err, failure) || isRowError(err) || len(records) > 3 {
			t.Errorf("%q: got %d records and %v", row, len(records), err)
		}
	}
}

func TestFingerprint(t *testing.T) {
	const content = "a,b\n1,2\n"
	path := save(t, "f.csv", content)
	base := fingerprint(path, Options{})
	if renamed := fingerprint(save(t, "g.csv", content), Options{VectorColumns: "a,b"}); renamed != base {
		t.Error("the same content and mapping have another fingerprint")
	}
	all := []string{
		base,
		fingerprint(save(t, "f.csv", "a,b\n1,3\n"), Options{}),
		fingerprint(path, Options{VectorColumns: "b,a"}),
		fingerprint(path, Options{IDs: save(t, "ids", "x")}),
		fingerprint(path, Options{IDs: save(t, "ids", "y")}),
		fingerprint(path, Options{Metadata: save(t, "ids", "y")}),
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(all))); len(distinct) != len(all) {
		t.Errorf("fingerprints repeat: %q", all)
	}
	if got := must(must(NewReader(strings.NewReader(content), "stdin", Options{})).Fingerprint()); got != "" {
		t.Errorf("a stream has the fingerprint %q", got)
	}
}

func TestSecondFiles(t *testing.T) {
	ids := func(content string) Options { return Options{IDs: save(t, "ids.txt", content)} }
	metadata := func(content string) Options { return Options{Metadata: save(t, "metadata.tsv", content)} }
	for _, c := range []fileCase{
		{name: "ids", opts: ids("\ufeff007\r\na, b\r\n\r\n"), want: "007[1 2] a, b[3 4]"},
		{name: "ids-header", opts: ids("word\nname\nb\n"), want: "name[1 2] b[3 4]"},
		{name: "labels", opts: metadata("name\nHello, you\n"), want: `[1 2]{"label":"name"} [3 4]{"label":"Hello, you"}`},
		{name: "table", opts: metadata("Title\nid\ttext\tn\na\tone\t1\nb\t\t2\n"), want: `a[1 2]"one"{"n":1} b[3 4]{"n":2}`},
		{name: "other-names", opts: metadata("city,size\nOslo,1\nRome,2\n"), want: `[1 2]{"city":"Oslo","size":1} [3 4]{"city":"Rome","size":2}`},
		{name: "objects", opts: metadata("{\"id\":1,\"data\":[[1]]}\n{}\n"), want: `1[1 2]{"data":[[1]]} [3 4]`},
		{name: "chosen-id", opts: Options{Metadata: save(t, "m", "n\tword\n1\ta\n2\tb\n"), IDColumn: "word"}, want: `a[1 2]{"n":1} b[3 4]{"n":2}`},
		{name: "quote-as-word", opts: metadata("word\tn\n\"\t1\nb\t2\n"), want: `[1 2]{"n":1,"word":"\""} [3 4]{"n":2,"word":"b"}`},
		{name: "two-quotes", opts: metadata("word\tn\n\"\t1\nb\"\t2\n"), want: `[1 2]{"n":1,"word":"\""} [3 4]{"n":2,"word":"b\""}`},
		{name: "quoted", opts: metadata("word\tn\n\"a\nb\"\t1\nc\t2\n"), want: `[1 2]{"n":1,"word":"a\nb"} [3 4]{"n":2,"word":"c"}`},
		{name: "too-many", opts: ids("a\nb\nc\n"), fails: []string{"has 3 rows", "has 2"}},
		{name: "header-hides-a-gap", opts: ids("id\na\n"), fails: []string{"has 1 rows"}},
		{name: "table-hides-a-gap", opts: metadata("id\tn\na\t1\n"), fails: []string{"has 1 rows"}},
	} {
		for _, c.content = range []string{twoRows, "1\t2\n3\t4\n"} {
			c.run(t)
		}
	}
	fileCase{name: "texts", content: twoRows, opts: Options{Metadata: save(t, "m", "One.\nTwo.\n"), TextColumn: "1"}, want: `[1 2]"One." [3 4]"Two."`}.run(t)
	_, err := Open(save(t, "f.npy", twoRows), Options{Metadata: save(t, "m", "a\tb\n1\t2\n3\t4\n"), IDColumn: "c"})
	wantError(t, err, `no column "c"`)
	_, err = drain(NewReader(strings.NewReader("[1]\n[2]\n"), "stdin", ids("a\n")))
	wantError(t, err, "fewer rows")
}

// A repeater is a file that never ends.
type repeater struct {
	row    string
	offset int
}

func (r *repeater) Read(p []byte) (int, error) {
	n := copy(p, r.row[r.offset:])
	r.offset = (r.offset + n) % len(r.row)
	return n, nil
}

func TestMemoryIsBounded(t *testing.T) {
	text := strings.Repeat("word ", 2000)
	for head, row := range map[string]string{
		"text,x,y\n": text + ",1,2\n",
		"":           `{"text":"` + text + `","v":[1]}` + "\n",
		"[":          `{"text":"` + text + `","v":[1]},` + "\n",
	} {
		r := must(NewReader(io.MultiReader(strings.NewReader(head), &repeater{row: row}), "stdin", Options{}))
		for _, err := range r.Records() {
			if done, _ := r.Progress(); must(done, err) > 32<<20 {
				break
			}
		}
		var stats runtime.MemStats
		runtime.GC()
		if runtime.ReadMemStats(&stats); stats.HeapAlloc > 16<<20 {
			t.Errorf("%d MB are held after reading 32 MB that start with %q", stats.HeapAlloc>>20, head)
		}
		runtime.KeepAlive(r)
	}
}

func TestRealFiles(t *testing.T) {
	dir := os.Getenv("BISECTDB_TESTDATA")
	if dir == "" {
		t.Skip("BISECTDB_TESTDATA is not set")
	}
	for name, want := range map[string][2]int{
		"wild/cymbalair_policy.csv": {11, 3072}, "wild/neuroregistry_embeddings.parquet": {295, 384},
		"wild/lee_fasttext.vec": {1762, 10}, "wild/crime-and-punishment.vec": {291, 5},
		"wild/siftsmall_query.fvecs": {100, 128}, "wild/sonar_noheader.csv": {208, 60},
		"uci/sonar.csv": {208, 60}, "uci/musk.csv": {476, 166}, "uci/mfeat.csv": {2000, 187}, "bge1024.f16.npy": {3124, 1024},
	} {
		records, err := drain(Open(filepath.Join(dir, name), Options{}))
		if err != nil || len(records) != want[0] || len(records[0].Vector) != want[1] {
			t.Errorf("%s: got %d records and %v, want %v", name, len(records), err, want)
		}
	}
	settled := Options{IDColumn: "1", VectorColumns: "2-10"}
	glass, cancer := filepath.Join(dir, "wild/glass.data"), filepath.Join(dir, "wild/breast-cancer-wisconsin.data")
	_, err := Open(glass, Options{})
	wantError(t, err, "--id-column 1 --vector-columns 2-10")
	if records := must(drain(Open(glass, settled))); len(records) != 214 || records[213].ID != "214" {
		t.Errorf("glass: got %d records", len(records))
	}
	for _, opts := range []Options{{}, settled} {
		_, err = drain(Open(cancer, opts))
		wantError(t, err, "line 24, column 7", `"?"`)
	}
}
