package flatfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/bisectdb/bisectdb/plugin"
)

func fields(line []byte) [][]byte {
	return bytes.FieldsFunc(line, func(c rune) bool { return c == ' ' || c == '\t' })
}

func isNumber(cell []byte) bool {
	_, err := parseFloat(cell, '.')
	return err == nil
}

// A wordsHead is what the first lines of word2vec, fastText or GloVe text say.
type wordsHead struct {
	counted bool // a line gives the number of words and their dimension
	count   int64
	dim     int64
	skip    int      // filled lines before the first word
	first   [][]byte // the first word's fields
}

func readWordsHead(w *window) (h wordsHead) {
	for {
		line, err := w.nextFilledLine(&Position{})
		if err != nil {
			return h
		}
		f := fields(line)
		if h.counted {
			h.first = f
			return h
		}
		if len(f) == 2 {
			count, countErr := strconv.ParseUint(string(f[0]), 10, 63)
			dim, dimErr := strconv.ParseUint(string(f[1]), 10, 63)
			if countErr == nil && dimErr == nil {
				h.counted, h.count, h.dim = true, int64(count), int64(dim)
				h.skip++
				continue
			}
		}
		if len(f) > 1 && (isNumber(f[len(f)-1]) || line[0] != '#') && isNumber(f[1]) {
			h.first, h.dim = f, int64(len(f)-1)
			return h
		}
		h.skip++ // a title or a comment
	}
}

// isWords tells word vectors from a table with spaces between its cells.
func isWords(w *window, named Format) bool {
	h := readWordsHead(w.preview())
	if h.counted && h.skip == 1 && named == Vec {
		return true
	}
	if len(h.first) < 2 {
		return false
	}
	if h.counted {
		return h.dim > 1 && int64(len(h.first)) == h.dim+1 || h.skip == 1 && !isNumber(h.first[0])
	}
	word := h.first[0]
	if h.skip > 0 || isUsualName(string(word)) || isNumber(word) && named != Vec || len(word) > 1 && bytes.ContainsAny(word, `,;|"`) {
		return false
	}
	for _, f := range h.first[1:] {
		if !isNumber(f) {
			return false
		}
	}
	line, _ := w.nextFilledLine(&Position{})
	return bytes.IndexByte(line, '\t') < 0
}

func openWords(w *window, opts Options) (*source, error) {
	if err := opts.refuseColumns(Vec); err != nil {
		return nil, err
	}
	h := readWordsHead(w.preview())
	if h.dim == 0 || h.dim > plugin.MaxDimension || h.count > 1<<40 {
		return nil, fmt.Errorf("the first line should be a count and a dimension, or a word and its numbers; a vector can have 1 to %d, and this file claims %d words of %d", plugin.MaxDimension, h.count, h.dim)
	}
	for range h.skip {
		if _, err := w.nextFilledLine(&Position{}); err != nil {
			return nil, cutShort(err)
		}
	}
	var rows int64
	next := func(at *Position) (record plugin.Record, err error) {
		line, err := w.nextFilledLine(at)
		if errors.Is(err, io.EOF) && rows < h.count {
			// A RowError, since the start of a large file is often cut off on purpose.
			err = badRow("", fmt.Errorf("%w: its first line claims %d words, and it has %d", errCutShort, h.count, rows))
			h.count = rows
		}
		if err != nil {
			return record, err
		}
		rows++
		record, err = parseWord(line, int(h.dim))
		if opts.IDColumn == None {
			record.ID, record.Text = "", record.ID
		}
		return record, err
	}
	skip := func(at *Position) error {
		_, err := w.nextFilledLine(at)
		return err
	}
	mapping := Mapping{Format: Vec, ID: "the word", Vector: fmt.Sprintf("the %d numbers after it", h.dim)}
	if opts.IDColumn == None {
		mapping.ID, mapping.Text = "", mapping.ID
	}
	return &source{mapping: mapping, next: next, skim: &textSkimmer{skipRow: skip, next: next}}, nil
}

func parseWord(line []byte, dim int) (plugin.Record, error) {
	end := bytes.IndexAny(line, " \t")
	if end < 0 {
		end = len(line)
	}
	word := line[:end]
	vector, err := parseVector(line[end:], dim)
	if err != nil || len(vector) != dim {
		// A few of GloVe's words have spaces in them, such as ". . .".
		f := fields(line)
		if words := len(f) - dim; words > 1 && !isNumber(f[words-1]) {
			word = bytes.Join(f[:words], []byte{' '})
			vector, err = parseVector(bytes.Join(f[words:], []byte{' '}), dim)
		}
	}
	switch {
	case !utf8.Valid(line):
		return plugin.Record{}, badRow("", fmt.Errorf("%w (word2vec's binary format is not read)", errNotUTF8))
	case err != nil:
		return plugin.Record{}, badRow("", err)
	case len(vector) != dim:
		return plugin.Record{}, badRow("", fmt.Errorf("%s has %d numbers, not %d", quote(word), len(vector), dim))
	}
	return plugin.Record{ID: string(word), Vector: vector}, nil
}
