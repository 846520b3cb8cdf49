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
	mostSheets = 8 // under way: more would outrun the records
)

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

// addLine takes a line whose vector belongs before line[at].
func (s *sheet) addLine(line []byte, at int, vector []float32) {
	s.numbers = append(s.numbers, vector...)
	s.gaps = append(s.gaps, gap{len(s.text) + at, len(s.numbers)})
	s.text = append(s.text, line...)
}

func (s *sheet) spell() {
	b, last := s.spelt[:0], gap{}
	for _, g := range s.gaps {
		b = appendVector(append(b, s.text[last.at:g.at]...), s.numbers[last.end:g.end])
		last = g
	}
	s.spelt = append(b, s.text[last.at:]...)
	s.text, s.numbers, s.gaps = s.text[:0], s.numbers[:0], s.gaps[:0]
}

// writeTo waits for the sheet to be spelt, and leaves it empty.
func (s *sheet) writeTo(w io.Writer) (err error) {
	if s.spelling.Wait(); len(s.spelt) > 0 {
		_, err = w.Write(s.spelt)
		s.spelt = s.spelt[:0]
	}
	return err
}

// A lineFormat appends a record's line less its vector, and says where that belongs.
type lineFormat func(b []byte, record plugin.Record) (line []byte, vectorAt int, err error)

// writeLines writes the lines before a bad record too.
func writeLines(w io.Writer, header string, records iter.Seq2[plugin.Record, error], format lineFormat) (int64, error) {
	ring, turn := make([]sheet, min(2*runtime.GOMAXPROCS(0), mostSheets)), 0
	ring[0].text = []byte(header)
	var failure error // of w
	advance := func() error {
		s := &ring[turn]
		s.spelling.Go(s.spell)
		turn = (turn + 1) % len(ring)
		failure = ring[turn].writeTo(w)
		return failure
	}
	var line []byte
	n, err := writeEach(records, func(record plugin.Record) (err error) {
		var at int
		if line, at, err = format(line[:0], record); err != nil {
			return err
		}
		s := &ring[turn]
		if s.addLine(line, at, record.Vector); len(s.text)+4*len(s.numbers) < sheetBytes {
			return nil
		}
		return advance()
	})
	for i := 0; i < len(ring) && failure == nil; i++ {
		_ = advance()
	}
	return n, cmp.Or(err, failure)
}
