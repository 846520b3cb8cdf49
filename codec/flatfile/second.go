package flatfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bisectdb/bisectdb/plugin"
)

// A secondFile holds IDs or metadata, a row for each row of the vectors' file.
type secondFile struct {
	in  *input
	at  Position
	src *source
}

// openSecondFiles opens the files of --ids and --metadata. It counts their rows and the vectors
// first: one row too many or too few would pair records wrongly, and show only at the end.
func (r *Reader) openSecondFiles() error {
	if r.opts.IDs == "" && r.opts.Metadata == "" {
		return nil
	}
	if r.opts.IDs != "" && r.opts.IDColumn != "" && r.opts.IDColumn != None {
		return errors.New("pass either --ids or --id-column")
	}
	rows, err := r.countRows()
	if err != nil {
		return err
	}
	if r.opts.IDs != "" {
		if err := r.addSecondFile(r.opts.IDs, rows, openIDs); err != nil {
			return err
		}
	}
	if r.opts.Metadata == "" {
		return nil
	}
	// The metadata file gives the ID and the text only where the vectors' file has not.
	left := func(spec, found string) string {
		if strings.HasPrefix(found, "column ") || found != "" && spec == "" {
			return None
		}
		return spec
	}
	opts := Options{IDColumn: left(r.opts.IDColumn, r.src.mapping.ID), TextColumn: left(r.opts.TextColumn, r.src.mapping.Text)}
	return r.addSecondFile(r.opts.Metadata, rows, func(w *window, header bool) (*source, error) {
		return openMetadata(w, header, opts)
	})
}

// countRows counts the rows of the vectors' file, bad ones included, or returns -1 for a stream.
func (r *Reader) countRows() (int64, error) {
	switch {
	case r.src.rows > 0:
		return r.src.rows, nil
	case r.in.file == nil:
		return -1, nil
	}
	return countRows(r.in.name, func(in *input) (*source, error) { return openSource(in, r.opts) })
}

func countRows(path string, open func(*input) (*source, error)) (n int64, _ error) {
	in, err := openInput(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = in.close() }() // it was only read
	src, err := open(in)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", path, err)
	}
	for at := (Position{File: path}); ; n++ {
		if _, err := src.next(&at); errors.Is(err, io.EOF) {
			return n, nil
		} else if err != nil && !isRowError(err) {
			return 0, locate(err, at)
		}
	}
}

func (r *Reader) addSecondFile(path string, rows int64, open func(w *window, header bool) (*source, error)) error {
	in, err := openInput(path)
	if err != nil {
		return err
	}
	second := &secondFile{in: in, at: Position{File: path}}
	r.seconds = append(r.seconds, second)
	if in.file == nil || in.isDir {
		return fmt.Errorf("%s: IDs and metadata must come from a regular file, since it is read twice", path)
	}
	openWith := func(header, plainQuotes bool) func(*input) (*source, error) {
		return func(in *input) (*source, error) {
			w, err := in.plainText()
			if err != nil {
				return nil, err
			}
			w.plainQuotes = plainQuotes
			return open(w, header)
		}
	}
	// The first row is a header if it clearly looks like one, or if that makes the counts agree.
	// The counts also show a projector's TSV, which quotes nothing and may have " as a word.
	var have int64
	var chosen func(*input) (*source, error)
	for i, reading := range []struct{ header, plainQuotes bool }{{true, false}, {false, false}, {true, true}, {false, true}} {
		candidate := openWith(reading.header, reading.plainQuotes)
		n, countErr := countRows(path, candidate)
		fits := countErr == nil && (n == rows || rows < 0)
		if i == 0 || fits {
			have, chosen, err = n, candidate, countErr
		}
		if fits {
			break
		}
	}
	if err != nil {
		return err
	}
	if second.src, err = chosen(in); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	from := second.src.mapping
	if rows >= 0 && have != rows {
		return fmt.Errorf("%s has %d rows, and %s has %d: they must match one to one", path, have, r.in.name, rows)
	}
	m := &r.src.mapping
	if from.ID != "" {
		m.ID = from.ID
	}
	if from.Text != "" {
		m.Text = from.Text
	}
	m.Metadata = append(m.Metadata, from.Metadata...)
	return nil
}

// plainText starts an input that can only be text.
func (in *input) plainText() (*window, error) {
	if err := in.start(); err != nil {
		return nil, err
	}
	if head, _ := in.stream.Peek(256); binaryFormat(head) != "" {
		return nil, errors.New("IDs and metadata must be text, with a line for each vector")
	}
	w := in.text()
	_, err := w.sample()
	return w, err
}

// join adds the next row to the record, for which the vectors' file gave err.
func (s *secondFile) join(record *plugin.Record, err error) error {
	ended := errors.Is(err, io.EOF)
	if err != nil && !ended && !isRowError(err) {
		return err
	}
	row, rowErr := s.src.next(&s.at)
	switch rowEnded := errors.Is(rowErr, io.EOF); {
	case rowEnded && !ended:
		return fmt.Errorf("%s has fewer rows than there are vectors: they must match one to one", s.at.File)
	case ended && !rowEnded:
		return fmt.Errorf("%s: this row is beyond the last vector: they must match one to one", s.at)
	case rowErr != nil && (err == nil || !isRowError(rowErr)):
		return locate(rowErr, s.at)
	}
	if row.ID != "" {
		record.ID = row.ID
	}
	if row.Text != "" {
		record.Text = row.Text
	}
	for key, value := range row.Metadata {
		addMetadata(record, key, value)
	}
	return err
}
