package flatfile

import (
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// A parquetSkimmer reads one column of lists by pages, since most of the cost of a row is in making
// its values. The library's own seek starts again from the top unless the file has a page index.
type parquetSkimmer struct {
	groups  []parquet.RowGroup // still to start
	column  int
	numbers parquetNumbers

	pages   parquet.Pages
	page    parquet.Page // what is left of the current one
	skipped int64        // rows still to pass over, from the start of page
	values  []parquet.Value
}

// skimmer returns nil unless the vectors are a column of lists.
func (r *parquetReader) skimmer() skimmer {
	if field := r.plan.vector[0]; r.numbers[field].isList {
		return &parquetSkimmer{groups: r.file.RowGroups(), column: r.leaves[field], numbers: r.numbers[field]}
	}
	return nil
}

func (s *parquetSkimmer) skip() error {
	s.skipped++
	return nil
}

func (s *parquetSkimmer) vector() (vector []float32, err error) {
	defer damaged(&err)
	for s.page == nil || s.skipped >= s.page.NumRows() {
		if s.page != nil {
			s.skipped -= s.page.NumRows()
		}
		if err := s.turnPage(); err != nil {
			return nil, err
		}
	}
	s.hold(s.page.Slice(s.skipped, s.page.NumRows()))
	s.skipped = 1
	// The list runs up to the next value that starts a row, which may be in a later page.
	for n := 1; ; n = 0 {
		levels := s.page.RepetitionLevels()
		for n < len(levels) && levels[n] != 0 {
			n++
		}
		if vector, err = s.appendValues(vector, n); err != nil || n < len(levels) {
			return vector, err
		}
		if err := s.turnPage(); errors.Is(err, io.EOF) {
			return vector, nil
		} else if err != nil {
			return nil, err
		}
		s.skipped = 0
	}
}

// appendValues decodes the page's first values, which may point into its buffers.
func (s *parquetSkimmer) appendValues(vector []float32, n int) ([]float32, error) {
	s.values = slices.Grow(s.values[:0], n)[:n]
	if _, err := s.page.Values().ReadValues(s.values); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	vector = append(vector, make([]float32, n)...)
	return vector, s.numbers.convert(vector[len(vector)-n:], s.values)
}

func (s *parquetSkimmer) turnPage() error {
	s.hold(nil)
	for {
		if s.pages == nil {
			if len(s.groups) == 0 {
				return io.EOF
			}
			s.pages, s.groups = s.groups[0].ColumnChunks()[s.column].Pages(), s.groups[1:]
		}
		page, err := s.pages.ReadPage()
		if !errors.Is(err, io.EOF) {
			s.hold(page)
			return err
		}
		_ = s.pages.Close() // it holds only buffers
		s.pages = nil
	}
}

// hold makes a page the current one, and lets the library reuse the buffers of the last.
func (s *parquetSkimmer) hold(page parquet.Page) {
	parquet.Release(s.page)
	s.page = page
}
