package flatfile

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/plugin"
)

// manySheets is a number of counted records that goes round the ring of sheets more than once.
const manySheets = 3 * mostSheets * sheetBytes / (4 * 100)

func counted(i int, vector []float32) plugin.Record {
	for j := range vector {
		vector[j] = float32(i+j) / 4
	}
	record := plugin.Record{ID: strconv.Itoa(i), Vector: vector, Metadata: map[string]any{"i": int64(i)}}
	if i%5000 < 2 {
		record.Text = strings.Repeat("too long for a sheet.", sheetBytes/10)
	}
	return record
}

// countInPlace yields n counted records, all in the same memory, and then last.
func countInPlace(n int, last plugin.Record) iter.Seq2[plugin.Record, error] {
	return func(yield func(plugin.Record, error) bool) {
		vector := make([]float32, 100)
		for i := range n {
			if !yield(counted(i, vector), nil) {
				return
			}
		}
		yield(last, nil)
	}
}

func TestLinesBeforeABadRecordAreWrittenInOrder(t *testing.T) {
	want := make([]plugin.Record, manySheets)
	for i := range want {
		want[i] = counted(i, make([]float32, 100))
	}
	bad := plugin.Record{ID: "bad", Vector: []float32{1}, Metadata: map[string]any{"x": math.Inf(1)}}
	for _, format := range []Format{JSONL, CSV} {
		var b bytes.Buffer
		n, err := Write(&b, format, countInPlace(len(want), bad))
		if wantError(t, err, `"bad"`, "+Inf"); n != int64(len(want)) {
			t.Errorf("%s: wrote %d of %d records", format, n, len(want))
		}
		wantSame(t, must(drain(NewReader(&b, "f", Options{}))), want)
	}
}

// A flakyWriter fails once, and counts its calls.
type flakyWriter struct{ calls, failAt int }

func (w *flakyWriter) Write(p []byte) (int, error) {
	if w.calls++; w.calls == w.failAt {
		return 0, io.ErrClosedPipe
	}
	return len(p), nil
}

func TestWriteStopsAtTheWritersFailure(t *testing.T) {
	records, sound := countInPlace(manySheets, counted(0, make([]float32, 100))), &flakyWriter{}
	must(Write(sound, JSONL, records))
	for _, failAt := range []int{1, sound.calls / 2, sound.calls - 1, sound.calls} {
		w := &flakyWriter{failAt: failAt}
		if _, err := Write(w, JSONL, records); !errors.Is(err, io.ErrClosedPipe) || w.calls != failAt {
			t.Errorf("call %d of %d failed: got %v after %d", failAt, sound.calls, err, w.calls)
		}
	}
}

func TestWholeNumbersAreSpeltAsFloats(t *testing.T) {
	var b strings.Builder
	vector := []float32{0, float32(math.Copysign(0, -1)), 7, -7, 0.5, -999_999, 1e6, -1e19}
	must(Write(&b, JSONL, each([]plugin.Record{{Vector: vector}})))
	if want := "[0.0,-0.0,7.0,-7.0,0.5,-999999.0,1e+06,-1e+19]"; !strings.Contains(b.String(), want) {
		t.Errorf("got %s, want %s", &b, want)
	}
}
