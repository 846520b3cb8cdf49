package flatfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// isJSONLines tells JSON Lines from one JSON document, which may well be on one line.
func isJSONLines(w *window, named Format) bool {
	first, err := nextJSONLine(w, &Position{})
	if err != nil { // the line may be longer than the sample
		return named == JSONL && bytes.HasPrefix(w.unread, []byte("{"))
	}
	second, err := nextJSONLine(w, &Position{})
	whole := func(line []byte) bool { return structural[line[0]] && valueEnd(line, 0) == len(line) }
	if err != nil {
		return named == JSONL && whole(first) && !holdsRecords(first)
	}
	return whole(first) || named == JSONL && first[0] != '[' && whole(second)
}

func nextJSONLine(w *window, at *Position) ([]byte, error) {
	for {
		line, err := w.nextFilledLine(at)
		if err != nil {
			return nil, err
		}
		// Files that were joined end to end keep their byte-order marks.
		line = bytes.TrimSuffix(bytes.TrimPrefix(line, []byte("\ufeff")), []byte(","))
		if len(line) > 0 && !isCommentLine(line) {
			return line, nil
		}
	}
}

// holdsRecords reports whether b starts as an array of objects or arrays.
func holdsRecords(b []byte) bool {
	i := skipSpace(b, 1)
	return i < len(b) && b[0] == '[' && (b[i] == '{' || b[i] == '[')
}

// A jsonDocument yields the values of a JSON text, going into outer arrays so that they are
// never held whole.
type jsonDocument struct {
	w    *window
	open []byte // the closing brackets that are due
}

// peek skips white space, commas and comment lines, and returns some of what follows.
func (d *jsonDocument) peek() ([]byte, error) {
	for {
		b := d.w.unread
		n := skipSpace(b, 0)
		switch {
		case n > 0:
			d.w.take(n)
		case len(b) == 0 || len(b) < 4096 && d.w.err == nil:
			if err := d.w.more(); err != nil {
				return nil, err
			}
		case b[0] == ',' || b[0] == ':':
			d.w.take(1)
		case isCommentLine(b):
			if _, err := d.w.nextLine(&Position{}); err != nil {
				return nil, err
			}
		default:
			return b, nil
		}
	}
}

// value consumes the next value, unless it is longer than limit.
func (d *jsonDocument) value(limit int) ([]byte, error) {
	for {
		if end := valueEnd(d.w.unread, 0); end > 0 && (end < len(d.w.unread) || structural[d.w.unread[0]] || d.w.atEnd()) {
			return d.w.take(end), nil
		}
		if len(d.w.unread) >= limit {
			return nil, errRowTooLong
		}
		if err := d.w.more(); err != nil {
			return nil, fmt.Errorf("invalid JSON: %w", cutShort(err))
		}
	}
}

// wholeObjectBytes is the size up to which an outer object is read in one piece.
const wholeObjectBytes = 32 << 20

func (d *jsonDocument) next(at *Position) ([]byte, error) {
	for {
		b, err := d.peek()
		at.Line = d.w.line
		if errors.Is(err, io.EOF) && len(d.open) > 0 {
			err = fmt.Errorf("invalid JSON: %w", errCutShort)
		}
		if err != nil {
			return nil, err
		}
		var due byte
		if len(d.open) > 0 {
			due = d.open[len(d.open)-1]
		}
		switch {
		case due != 0 && b[0] == due:
			d.open = d.open[:len(d.open)-1]
			d.w.take(1)
		case due == '}':
			if err := d.enterMember(); err != nil {
				return nil, err
			}
		case due == 0 && (holdsRecords(b) || b[0] == '[' && bytes.HasPrefix(trim(b[1:]), []byte("]"))):
			d.enter()
		case due == 0 && b[0] == '{':
			if value, err := d.value(wholeObjectBytes); !errors.Is(err, errRowTooLong) {
				return value, err
			}
			d.enter()
		case b[0] == ']' || b[0] == '}' || due == 0 && b[0] != '[':
			return nil, syntaxError(b, 0, "a record or a vector")
		default:
			return d.value(maxRowBytes)
		}
	}
}

func (d *jsonDocument) enter() { d.open = append(d.open, closers[d.w.take(1)[0]]) }

// enterMember goes into the next member of a large outer object if it lists records, or past it.
func (d *jsonDocument) enterMember() error {
	raw, err := d.value(maxRowBytes)
	if err != nil {
		return err
	}
	key := normalName(string(bytes.Trim(raw, `"`)))
	b, err := d.peek()
	switch {
	case err != nil:
		return cutShort(err)
	case slices.Contains(listNames, key) && holdsRecords(b):
		d.enter()
		return nil
	case b[0] == '[' || b[0] == '{' && slices.Contains(vectorNames, key):
		return fmt.Errorf("an object of over %d MB can hold only a list of records, under a key such as \"data\", and this has other data under %s: %s", wholeObjectBytes>>20, quote(key), saveAsLines)
	}
	_, err = d.value(maxRowBytes)
	return err
}
