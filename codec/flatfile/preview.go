package flatfile

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/bisectdb/bisectdb/plugin"
)

// leastSkimmed is the number of rows from which an early start on the index saves more than skimming costs.
const leastSkimmed = 250_000

// Preview shows the file's vectors, without disturbing Records, until the Reader is closed.
//
// A .npy, .fvecs or .bvecs file shows any row at once, unless it is in Fortran order. A table, word
// vectors, JSON Lines with a record to a line, and a Parquet column of lists must be skimmed: text is
// read through now to count its rows, and all are slow unless rows are asked for in order. They show
// nothing below 250,000 rows or on one core, where that does not pay. Other files, gzip and streams
// never show anything.
func (r *Reader) Preview() plugin.Preview {
	if r.src.skim == nil || !r.in.seekable() || runtime.GOMAXPROCS(0) == 1 {
		return r.src.preview
	}
	if preview := r.skim(); preview.Records >= leastSkimmed {
		return preview
	}
	return plugin.Preview{}
}

func (r *Reader) skim() plugin.Preview {
	s := &skimming{in: r.in, opts: r.opts}
	rows := int(r.src.rows)
	if rows == 0 {
		rows = s.count()
	}
	return plugin.Preview{Records: rows, Vector: s.vector}
}

// preview shows the rows of one size that fill the content from an offset on, if it is seekable.
func (in *input) preview(offset, rowBytes int64, decode func(row []byte) []float32) plugin.Preview {
	if !in.seekable() || rowBytes == 0 {
		return plugin.Preview{}
	}
	rows := io.NewSectionReader(in.file, offset, in.size-offset)
	return plugin.Preview{Records: int(rows.Size() / rowBytes), Vector: func(i int) ([]float32, error) {
		row := make([]byte, rowBytes)
		if _, err := rows.ReadAt(row, int64(i)*rowBytes); err != nil {
			return nil, fmt.Errorf("%s: row %d: %w", in.name, i+1, err)
		}
		return decode(row), nil
	}}
}

// A skimmer goes through a file's rows, and pays little for those that it skips.
type skimmer interface {
	skip() error
	vector() ([]float32, error)
}

// A textSkimmer finds where each row ends, and parses only those that are asked for.
type textSkimmer struct {
	skipRow func(at *Position) error
	next    func(at *Position) (plugin.Record, error)
	at      Position
}

func (t *textSkimmer) skip() error { return t.skipRow(&t.at) }

func (t *textSkimmer) vector() ([]float32, error) {
	record, err := t.next(&t.at)
	return record.Vector, err
}

// skimming is a second pass over an open file.
type skimming struct {
	in   *input
	opts Options

	mu   sync.Mutex
	rows skimmer // nil before the start, and after a failure
	next int
}

func (s *skimming) open() (skimmer, error) {
	in := s.in
	src, err := openSource(&input{name: in.name, raw: io.NewSectionReader(in.file, 0, in.size), file: in.file, size: in.size}, s.opts)
	if err != nil {
		return nil, err
	}
	if src.skim == nil {
		return nil, errors.New("the file has changed")
	}
	return src.skim, nil
}

// count returns the number of rows, or 0 after a fault, which Records will report.
func (s *skimming) count() int {
	rows, err := s.open()
	if err != nil {
		return 0
	}
	for n := 0; ; n++ {
		if err := rows.skip(); errors.Is(err, io.EOF) {
			return n
		} else if err != nil {
			return 0
		}
	}
}

func (s *skimming) vector(i int) (vector []float32, err error) {
	if i < 0 {
		return nil, fmt.Errorf("%s has no row %d", s.in.name, i+1)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rows == nil || i < s.next {
		s.rows, err = s.open()
		s.next = 0
	}
	for ; err == nil && s.next < i; s.next++ {
		err = s.rows.skip()
	}
	if s.next++; err == nil {
		vector, err = s.rows.vector()
	}
	if err != nil {
		s.rows = nil
		return nil, fmt.Errorf("%s: row %d: %w", s.in.name, i+1, cutShort(err))
	}
	return vector, nil
}
