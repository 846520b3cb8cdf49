package flatfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// ErrAmbiguous marks a file that can be read in more than one way, with different distances.
// The message names the doubt and the option that settles it.
var ErrAmbiguous = errors.New("ambiguous file")

var errNotUTF8 = errors.New("the text is not valid UTF-8: save the file as UTF-8")

// A Position is a place in a file. Text files have lines and binary files have rows. Both
// count from 1, and are 0 where they do not apply.
type Position struct {
	File string
	Line int64
	Row  int64 // with a Line: which record, where a line holds several
}

// String gives the position as in "vectors.csv: line 7".
func (p Position) String() string {
	switch {
	case p.Line > 0 && p.Row > 0:
		return fmt.Sprintf("%s: line %d, record %d", p.File, p.Line, p.Row)
	case p.Line > 0:
		return fmt.Sprintf("%s: line %d", p.File, p.Line)
	case p.Row > 0:
		return fmt.Sprintf("%s: row %d", p.File, p.Row)
	}
	return p.File
}

// A RowError is a fault in one row. The rows after it can still be read.
type RowError struct {
	Position
	Column string // the column's position, name or both; empty if the whole row is at fault
	Err    error
}

func (e *RowError) Error() string {
	if e.Column == "" {
		return fmt.Sprintf("%s: %v", e.Position, e.Err)
	}
	return fmt.Sprintf("%s, column %s: %v", e.Position, e.Column, e.Err)
}

func (e *RowError) Unwrap() error { return e.Err }

// badRow makes a RowError whose position the Reader fills in.
func badRow(column string, err error) error { return &RowError{Column: column, Err: err} }

// quote makes a piece of a file safe and short enough for a message.
func quote[T string | []byte](s T) string {
	const limit = 48
	if len(s) > limit {
		return strconv.Quote(strings.ToValidUTF8(string(s[:limit]), "") + "…")
	}
	return strconv.Quote(string(s))
}
