package flatfile

import (
	"cmp"
	"io"
	"iter"
	"runtime"
	"sync"

	"github.com/bisectdb/bisectdb/plugin"
)

// Most of an export's time goes into spelling out vectors, so other cores do that. The records and
// the writer are touched only by the caller's goroutine.
const (
	sheetBytes = 128 << 10
	mostSheets = 8 // one goroutine cannot read records fast enough to keep more busy
)

// A lineFormat appends a record's line less its vector, and says where that belongs.
type lineFormat func(b []byte, record plugin.Record) (line []byte, vectorAt int, err error)

// writeLines writes the lines before a bad record too.
func writeLines(w io.Writer, header string, records iter.Seq2[plugin.Record, error], format lineFormat) (int64, error) {
	out := &lineWriter{w: w, ring: make([]sheet, min(2*runtime.GOMAXPROCS(0), mostSheets))}
	out.ring[0].text = []byte(header)
	var line []byte
	n, err := writeEach(records, func(record plugin.Record) (err error) {
		var at int
		if line, at, err = format(line[:0], record); err != nil {
			return err
		}
		out.add(line, at, record.Vector)
		return out.err
	})
	if out.err != nil { // which is no fault of the record in hand
		return n, out.err
	}
	out.drain()
	return n, cmp.Or(err, out.err)
}

// A lineWriter fills sheets in turn, and writes each when its turn comes round again.
type lineWriter struct {
	w    io.Writer
	err  error // of w, after which nothing is written
	ring []sheet
	turn int
}

// add takes a line whose vector belongs before line[at].
func (l *lineWriter) add(line []byte, at int, vector []float32) {
	if len(line) > sheetBytes { // or every sheet would grow to hold two copies of the longest
		l.drain()
		l.write(line[:at], appendVector(nil, vector), line[at:])
		return
	}
	s := &l.ring[l.turn]
	s.numbers = append(s.numbers, vector...)
	s.gaps = append(s.gaps, gap{len(s.text) + at, len(s.numbers)})
	s.text = append(s.text, line...)
	if len(s.text)+4*len(s.numbers) >= sheetBytes {
		l.advance()
	}
}

// advance has the current sheet spelt, and writes the oldest to make way for new lines.
func (l *lineWriter) advance() {
	current := &l.ring[l.turn]
	current.spelling.Go(current.spell)
	l.turn = (l.turn + 1) % len(l.ring)
	oldest := &l.ring[l.turn]
	oldest.spelling.Wait()
	l.write(oldest.spelt)
	oldest.text, oldest.numbers, oldest.gaps, oldest.spelt = oldest.text[:0], oldest.numbers[:0], oldest.gaps[:0], oldest.spelt[:0]
}

// drain writes every line so far.
func (l *lineWriter) drain() {
	for range l.ring {
		l.advance()
	}
}

func (l *lineWriter) write(parts ...[]byte) {
	for _, part := range parts {
		if l.err == nil && len(part) > 0 {
			_, l.err = l.w.Write(part)
		}
	}
}

// A sheet is a run of lines, with gaps where their vectors belong.
type sheet struct {
	text    []byte
	numbers []float32
	gaps    []gap

	spelling sync.WaitGroup
	spelt    []byte // the text with its gaps filled
}

// A gap lies before text[at]. Its vector runs from the end of the last gap's to numbers[end].
type gap struct{ at, end int }

func (s *sheet) spell() {
	var last gap
	for _, g := range s.gaps {
		s.spelt = appendVector(append(s.spelt, s.text[last.at:g.at]...), s.numbers[last.end:g.end])
		last = g
	}
	s.spelt = append(s.spelt, s.text[last.at:]...)
}
