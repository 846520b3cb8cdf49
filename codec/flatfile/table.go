package flatfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bisectdb/bisectdb/plugin"
)

// A table turns rows of cells into records.
type table struct {
	splitter
	plan   *plan
	shapes []shape // by column
	points string  // the decimal marks allowed
	// needed is how many cells a row must have. Spreadsheets leave out empty ones at the end.
	needed  int
	guarded bool // the file is our own export, whose texts are guarded against formulas
	dim     int
}

func openTable(w *window, opts Options) (*source, error) {
	sample := sampleTable(w, findSeparator(w), sampleRows)
	if len(sample.rows) == 0 && !errors.Is(sample.err, io.EOF) {
		return nil, fmt.Errorf("line %d: %w", w.line, sample.err)
	}
	names, data, err := sample.findHeader(opts.Header)
	if err != nil {
		return nil, err
	}
	layout := separatorNames[sample.separator] + ", a header"
	if names == nil {
		layout = separatorNames[sample.separator] + ", no header"
	}
	if len(data) == 0 && errors.Is(sample.err, io.EOF) && (len(sample.rows) == 0 || len(sample.rows) == 1 && len(names) > 1) {
		return &source{mapping: Mapping{Format: CSV, Layout: layout}, next: noRecords}, nil
	}
	if len(data) == 0 {
		if errors.Is(sample.err, errOpenQuote) || errors.Is(sample.err, errCutShort) {
			return nil, fmt.Errorf("line %d: %w", sample.rows[len(sample.rows)-1].line+1, sample.err)
		}
		return nil, fmt.Errorf("no row holds a vector or coordinates; line %d starts with %s", sample.rows[0].line, quote(sample.rows[0].cells[0]))
	}

	p, planErr := planColumns(sample.columns(names, data), opts)
	if p == nil || len(p.vector) == 0 {
		return nil, planErr
	}
	t := newTable(w, sample.separator, p)
	t.guarded = strings.Join(names, ",")+"\n" == csvHeader
	if t.points, err = sample.findPoints(data, p.vector, opts); err != nil {
		return nil, err
	}
	if planErr != nil {
		return nil, t.withFirstFault(planErr, data)
	}
	if t.points[0] != t.separator {
		t.run = numberRun{first: p.vector[0], length: p.leadingRun(), point: t.points[0]}
	}
	if t.points == "," {
		layout += ", decimal commas"
	}
	if names == nil && len(p.columns) < sample.width { // a separator after each row, or lost coordinates
		layout += fmt.Sprintf(", nothing after column %d", len(p.columns))
	}
	return &source{mapping: p.mapping(CSV, layout), next: t.next, skim: &textSkimmer{skipRow: t.skip, next: t.next}}, t.skipTo(data[0].line)
}

func noRecords(*Position) (plugin.Record, error) { return plugin.Record{}, io.EOF }

// columns describes the table's columns by the rows of data that have the usual width.
func (t tableSample) columns(names []string, data []sampledRow) []*column {
	columns := make([]*column, max(t.width, len(names)))
	for i := range columns {
		columns[i] = &column{position: i + 1}
		if i < len(names) {
			columns[i].name = names[i]
		}
	}
	for _, row := range data {
		if len(row.cells) == t.width || len(row.cells) == len(names) {
			for i, cell := range row.cells {
				columns[i].rows++
				columns[i].observe(row.shapes[i], cell)
			}
		}
	}
	// Cells beyond the header have no column: they are a sign of a separator inside a value.
	for len(columns) > 1 && columns[len(columns)-1].name == "" &&
		(columns[len(columns)-1].shape() == missingShape && t.isEmpty(len(columns)-1, data) || names != nil && len(columns) > len(names)) {
		columns = columns[:len(columns)-1]
	}
	return columns
}

func (t tableSample) isEmpty(column int, data []sampledRow) bool {
	return !slices.ContainsFunc(data, func(r sampledRow) bool {
		return len(r.cells) == t.width && column < t.width && isFilled(r.cells[column])
	})
}

func newTable(w *window, separator byte, p *plan) *table {
	t := &table{splitter: splitter{w: w, separator: separator}, plan: p, points: "."}
	for i, c := range p.columns {
		t.shapes = append(t.shapes, c.shape())
		// A short row of coordinates may have lost any of its cells, so it needs them all.
		if p.roles[i] == vectorRole || len(p.vector) > 1 && c.shape() != missingShape || p.roles[i] == coordinateRole {
			t.needed = i + 1
		}
	}
	return t
}

// skipTo consumes the lines before the given one.
func (t *table) skipTo(line int64) error {
	for t.w.line < line {
		if _, err := t.w.nextLine(&Position{}); err != nil {
			return err
		}
	}
	return nil
}

// withFirstFault adds the sample's first bad row to a doubt, so that both are learnt in one go.
func (t *table) withFirstFault(doubt error, data []sampledRow) error {
	for _, row := range data {
		_, err := t.record(row.cells, nil)
		if bad, ok := errors.AsType[*RowError](err); ok && bad.Column != "" {
			return fmt.Errorf("%w; also, at line %d, column %s: %w", doubt, row.line, bad.Column, bad.Err)
		}
	}
	return doubt
}

func (t *table) next(at *Position) (plugin.Record, error) {
	for {
		cells, err := t.splitter.next(at)
		if err != nil {
			return plugin.Record{}, err
		}
		record, err := t.record(cells, t.run.scanned)
		if err == nil && totalNames[string(cells[0])] && t.plan.has(coordinateRole) && t.isAtEnd() {
			return record, badRow("", errTotals)
		}
		if err == nil || !t.isComment(cells) && !t.isHeader(cells) {
			return record, err
		}
	}
}

// totalNames are what spreadsheets and people put before a last row of sums or means.
var totalNames = map[string]bool{
	"Total": true, "TOTAL": true, "Totals": true, "Total:": true, "Grand Total": true, "Sum": true, "SUM": true, "Average": true, "Mean": true,
	"Summe": true, "Gesamt": true, "Ergebnis": true, "Gesamtergebnis": true, "Totaal": true, "Totale": true, "Suma": true, "Итого": true, "合計": true, "合计": true,
}

var errTotals = errors.New("the last row looks like a spreadsheet's totals: delete it or, if it is a record, move it up")

// isAtEnd reports whether no row follows. It may move the window.
func (t *table) isAtEnd() bool {
	for {
		ahead := splitter{w: t.w.preview(), separator: t.separator}
		if _, err := ahead.next(&Position{}); !errors.Is(err, errBeyondSample) || t.w.more() != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

// isComment tells a comment among the rows from a bad row whose ID starts with "#".
func (t *table) isComment(cells [][]byte) bool {
	return (string(cells[0]) == "#" || bytes.HasPrefix(cells[0], []byte("# "))) && len(cells) != len(t.shapes) ||
		isCommentLine(cells[0]) && !slices.ContainsFunc(cells[1:], isFilled)
}

// isHeader recognises the header where it comes again, in files that were joined end to end.
func (t *table) isHeader(cells [][]byte) bool {
	return slices.EqualFunc(cells, t.plan.columns, func(cell []byte, c *column) bool {
		return string(bytes.TrimPrefix(cell, []byte("\ufeff"))) == c.name
	})
}

// record takes the vector's leading numbers from scanned, and all else from the cells.
func (t *table) record(cells [][]byte, scanned []float32) (plugin.Record, error) {
	p := t.plan
	width := len(p.columns)
	if len(cells) < t.needed || len(cells) > width && slices.ContainsFunc(cells[width:], isFilled) {
		return plugin.Record{}, badRow("", fmt.Errorf("the row has %d cells, and the table has %d columns", len(cells), width))
	}
	record := plugin.Record{Vector: p.coordinates()}
	copy(record.Vector, scanned)
	for i, cell := range cells[:min(width, len(cells))] {
		if i >= t.run.first && i < t.run.first+len(scanned) {
			continue
		}
		var err error
		switch p.roles[i] {
		case coordinateRole:
			f, end := scanFloat(cell, 0, t.points[0])
			if end != len(cell) {
				f, err = t.parseFloat(cell)
			}
			record.Vector[p.slots[i]] = f
		case vectorRole:
			record.Vector, err = parseVector(cell, t.dim)
			t.dim = len(record.Vector)
		default:
			if t.hidesRows(cell) {
				err = errHiddenRows
			} else if len(cell) > 0 {
				err = put(&record, p.roles[i], p.columns[i].key(), t.value(i, cell))
			}
		}
		if err != nil {
			return record, badRow(p.columns[i].String(), err)
		}
	}
	return record, nil
}

var errHiddenRows = errors.New("a quote opens here and closes in a later row, taking in the rows between: save the file with its cells quoted, or as JSON Lines")

// hidesRows reports whether a quoted cell is really several rows. Many TSV files quote nothing, and
// one whose text starts with a quote in one row and ends with one in another still splits evenly.
func (t *table) hidesRows(cell []byte) bool {
	if t.separator != '\t' {
		return false
	}
	breaks := bytes.Count(cell, []byte{t.w.newline})
	if breaks == 0 || bytes.Count(cell, []byte{'\t'}) != breaks*(len(t.shapes)-1) {
		return false
	}
	parts := bytes.FieldsFunc(cell, func(c rune) bool { return c == '\t' || c == rune(t.w.newline) })
	return slices.ContainsFunc(parts, func(part []byte) bool { return shapeOf(part) == vectorShape || isNumber(part) })
}

func (t *table) parseFloat(cell []byte) (float32, error) {
	f, err := parseFloat(cell, t.points[0])
	if err != nil && len(t.points) > 1 {
		return parseFloat(cell, t.points[1])
	}
	return f, err
}

// value types a cell of metadata: numbers in a column of numbers, true and false, and else text.
// What a number would not keep, such as the zeros of 007, stays text.
func (t *table) value(column int, cell []byte) any {
	s := string(cell)
	switch r := t.plan.roles[column]; {
	case t.guarded && (r == idRole || r == textRole):
		return unguardFormula(s)
	case r != metadataRole:
		return s
	case strings.EqualFold(s, "true") || strings.EqualFold(s, "false"):
		return len(s) == len("true")
	case t.points == "," && groupedThousands.Match(cell) && bytes.IndexByte(cell, '.') >= 0:
		return s // 1.234 is no fraction here
	case t.shapes[column] == numberShape || t.shapes[column] == missingShape:
		if t.points[0] == ',' {
			cell = bytes.Replace(cell, []byte(","), []byte("."), 1)
		}
		if cell[0] == '-' || cell[0]-'0' <= 9 {
			if number, err := decodeJSON(cell); err == nil {
				return number
			}
		}
	}
	return s
}
