package flatfile

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// A splitter cuts a table's text into rows of cells. Unlike encoding/csv it takes padding around
// quotes, runs of spaces as a separator and bare vectors in brackets, limits a row's size, and
// copies nothing.
type splitter struct {
	w         *window
	separator byte // a space stands for any run of spaces and tabs
	cells     [][]byte
	run       numberRun
}

// A numberRun is a stretch of columns that should hold numbers. Reading a plain number finds the
// end of its cell too, which saves going over most of a table twice.
type numberRun struct {
	first, length int
	point         byte      // never the separator, or "1,5" would pass for one cell
	scanned       []float32 // of the last row: as many leading ones as were plain
}

// scan adds the run's cells from line[i] on, while each is a number with a separator right after
// it. It returns the start of the next.
func (r *numberRun) scan(cells [][]byte, line []byte, i int, separator byte) ([][]byte, int) {
	scanned := r.scanned
	for range r.length {
		f, end := scanFloat(line, i, r.point)
		if end < 0 || end == len(line) || line[end] != separator {
			break
		}
		cells, scanned, i = append(cells, line[i:end]), append(scanned, f), end+1
	}
	r.scanned = scanned
	return cells, i
}

var separatorNames = map[byte]string{'\t': "tabs", ';': "semicolons", ',': "commas", '|': "bars", ' ': "spaces"}

// maxCells limits a row's cells, well above the largest vector with as much metadata.
const maxCells = 1 << 18

var (
	errOpenQuote    = errors.New("a quote is opened and never closed")
	errTooManyCells = errors.New("the row has over 262,144 cells")
)

// next returns the cells of the next row that has any content. They are valid until the next call.
func (s *splitter) next(at *Position) ([][]byte, error) {
	for {
		at.Line = s.w.line
		n, err := s.split(s.w.unread)
		switch {
		case err != nil:
			return nil, err
		case n > 0:
			s.w.take(n)
			if slices.ContainsFunc(s.cells, isFilled) {
				return s.cells, nil
			}
		default:
			if err := s.w.more(); errors.Is(err, io.EOF) && len(s.w.unread) > 0 {
				return nil, errOpenQuote
			} else if err != nil {
				return nil, err
			}
		}
	}
}

// skip passes over a row, without splitting it if it is plainly one whole line.
func (s *splitter) skip(at *Position) error {
	line, _, whole := bytes.Cut(s.w.unread, []byte{s.w.newline})
	if whole && len(trim(line)) > 0 && bytes.Count(line, []byte{'"'})%2 == 0 {
		s.w.take(len(line) + 1)
		return nil
	}
	_, err := s.next(at)
	return err
}

func isFilled(cell []byte) bool { return len(cell) > 0 }

// lineEnd returns the index of the first line break from i on, or len(b) at the end of the text,
// or -1 if more must be read.
func (s *splitter) lineEnd(b []byte, i int) int {
	if n := bytes.IndexByte(b[i:], s.w.newline); n >= 0 {
		return i + n
	}
	if s.w.atEnd() {
		return len(b)
	}
	return -1
}

// split fills s.cells from the row that starts b, and returns its length, or 0 if it is incomplete.
func (s *splitter) split(b []byte) (int, error) {
	cells, separator, spaced := s.cells[:0], s.separator, s.separator == ' '
	eol := s.lineEnd(b, 0)
	if eol < 0 {
		return 0, nil
	}
	var quoted []int
	s.run.scanned = s.run.scanned[:0]
	for i := 0; ; i++ {
		if len(cells) == s.run.first {
			cells, i = s.run.scan(cells, b[:eol], i, separator)
		}
		for i < eol && b[i] <= ' ' && isSpace(b[i]) && (b[i] != separator || spaced) {
			i++
		}
		if spaced && i == eol {
			break
		}
		start := i
		if i < eol && b[i] >= '"' && (b[i] == '"' && !s.w.plainQuotes || b[i] == '[') {
			if i = s.skipEnclosed(b, i, eol); i > eol {
				eol = s.lineEnd(b, i)
			}
			if i < 0 || eol < 0 {
				return 0, nil
			}
		}
		closed := i
		for i < eol && b[i] != separator && (b[i] != '\t' || !spaced) {
			i++
		}
		end := i
		for end > start && b[end-1] <= ' ' && isSpace(b[end-1]) {
			end--
		}
		if end == closed && end > start && b[start] == '"' {
			quoted = append(quoted, len(cells))
		}
		if cells = append(cells, b[start:end]); len(cells) > maxCells {
			return 0, errTooManyCells
		}
		if i == eol {
			break
		}
	}
	for _, i := range quoted {
		cells[i] = unquote(cells[i], b[eol-1] == '\r')
	}
	s.cells = cells
	return min(eol+1, len(b)), nil
}

// skipEnclosed returns the index after the quoted text or bracketed numbers at b[i], i itself if
// they turn out to be plain text, or -1 if more must be read.
func (s *splitter) skipEnclosed(b []byte, i, eol int) int {
	if b[i] == '[' {
		for end := i + 1; end < eol && bytes.IndexByte([]byte("0123456789.,-+eE \t]"), b[end]) >= 0; end++ {
			if b[end] == ']' {
				return end + 1
			}
		}
		return i
	}
	for end := i + 1; ; end++ {
		n := bytes.IndexByte(b[end:], '"')
		if n < 0 {
			return -1
		}
		if end += n + 1; end < len(b) && b[end] == '"' {
			continue
		}
		// A quote that ends in the middle of a cell was no CSV quote, and must not swallow rows.
		if end < len(b) && b[end] != s.separator && !isSpace(b[end]) {
			return i
		}
		return end
	}
}

// unquote undoes a cell's quoting. In a file with CRLF, line breaks in a cell come out as LF.
func unquote(cell []byte, crlf bool) []byte {
	cell = cell[1 : len(cell)-1]
	if bytes.IndexByte(cell, '"') >= 0 {
		cell = bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
	}
	if crlf && bytes.IndexByte(cell, '\r') >= 0 {
		cell = bytes.ReplaceAll(cell, []byte("\r\n"), []byte("\n"))
	}
	return cell
}
