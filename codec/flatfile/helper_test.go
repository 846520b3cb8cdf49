package flatfile

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"iter"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/plugin"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func gzipped(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(w.Write([]byte(content)))
	must(0, w.Close())
	return b.String()
}

// drain reads all the records, and stops at the first error.
func drain(r *Reader, err error) ([]plugin.Record, error) {
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var records []plugin.Record
	for record, err := range r.Records() {
		if err != nil {
			return records, err
		}
		records = append(records, record)
	}
	return records, nil
}

// brief prints records as in `a[1 2]"text"{"key":1}`, leaving out what is empty.
func brief(records []plugin.Record) string {
	var parts []string
	for _, r := range records {
		s := fmt.Sprint(r.ID, r.Vector)
		if r.Text != "" {
			s += fmt.Sprintf("%q", r.Text)
		}
		if r.Metadata != nil {
			s += string(must(appendValue(nil, r.Metadata, 0)))
		}
		parts = append(parts, s)
	}
	return strings.Join(parts, " ")
}

// A fileCase wants records, as brief prints them, or else an error with each of the parts of fails.
type fileCase struct {
	name, content string
	opts          Options
	want          string
	fails         []string
}

func (c fileCase) run(t *testing.T) {
	t.Run(c.name, func(t *testing.T) {
		records, err := drain(Open(save(t, c.name, c.content), c.opts))
		if c.fails != nil {
			wantError(t, err, append(c.fails, c.name)...)
		} else if got := brief(records); err != nil || got != c.want {
			t.Errorf("got  %s, %v\nwant %s", got, err, c.want)
		}
	})
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
			return
		}
	}
}

func each(records []plugin.Record) iter.Seq2[plugin.Record, error] {
	return func(yield func(plugin.Record, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
}

func wantSame(t *testing.T, got, want []plugin.Record) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d records, want %d", len(got), len(want))
	}
	sameBits := func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) || !slices.EqualFunc(got[i].Vector, want[i].Vector, sameBits) {
			t.Fatalf("record %d:\ngot  %#v\nwant %#v", i, got[i], want[i])
		}
	}
}
