package flatfile

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
)

// A sampledRow is one of a table's first rows. Its cells are valid until the window moves.
type sampledRow struct {
	line   int64
	cells  [][]byte
	shapes []shape
}

func (r sampledRow) count(shapes ...shape) (n int) {
	for _, s := range r.shapes {
		if slices.Contains(shapes, s) {
			n++
		}
	}
	return n
}

func (r sampledRow) isComment() bool { return bytes.HasPrefix(r.cells[0], []byte("#")) }

// A tableSample is the start of a table, split by one separator.
type tableSample struct {
	separator byte
	rows      []sampledRow
	width     int   // the commonest number of cells in a row
	err       error // what ended the sample early
}

func sampleTable(w *window, separator byte, limit int) tableSample {
	s := &splitter{w: w.preview(), separator: separator}
	t := tableSample{separator: separator}
	votes := map[int]int{}
	for cells := 0; len(t.rows) < limit && cells < 4*maxCells; cells += len(s.cells) {
		var at Position
		if _, t.err = s.next(&at); t.err != nil {
			break
		}
		row := sampledRow{line: at.Line, cells: slices.Clone(s.cells), shapes: make([]shape, len(s.cells))}
		for i, cell := range row.cells {
			row.shapes[i] = shapeOf(cell)
		}
		t.rows = append(t.rows, row)
		// Titles must not outvote a short table, and a header breaks a tie between its rows.
		width := len(row.cells)
		if votes[width]++; row.count(numberShape, vectorShape) > 0 && !row.isComment() {
			votes[width] += limit
		}
		if votes[width] > votes[t.width] {
			t.width = width
		}
	}
	return t
}

// score says how well the separator fits: first by the digits that end up in numbers and vectors,
// then by the rows of equal width, then by the digits of numbers that get a cell of their own.
func (t tableSample) score() []int {
	var digits, rows, numbers int
	for _, row := range t.rows {
		if len(row.cells) != t.width || t.width < 2 {
			continue
		}
		rows++
		for i, cell := range row.cells {
			switch {
			case row.shapes[i] == numberShape:
				n := countDigits(cell)
				digits, numbers = digits+n, numbers+n
			case row.shapes[i] == vectorShape && (closers[cell[0]] != 0 || !bytes.ContainsAny(cell, "\t;")):
				digits += countDigits(cell)
			}
		}
	}
	return []int{digits, rows, numbers}
}

func countDigits(cell []byte) (n int) {
	for _, c := range cell {
		if c-'0' <= 9 {
			n++
		}
	}
	return n
}

// findSeparator tries each separator on the first rows. Excel's "sep=;" line settles it.
func findSeparator(w *window) byte {
	if line, err := w.preview().nextLine(&Position{}); err == nil && len(line) == 5 && string(line[:4]) == "sep=" && separatorNames[line[4]] != "" {
		w.take(len(line))
		return line[4]
	}
	const rows = 50
	var samples []tableSample
	for _, separator := range []byte(",\t;| ") {
		samples = append(samples, sampleTable(w, separator, rows))
	}
	return slices.MaxFunc(samples, func(a, b tableSample) int { return slices.Compare(a.score(), b.score()) }).separator
}

var groupedThousands = regexp.MustCompile(`^-?[1-9]\d{0,2}[.,]\d{3}$`)

// A markCount counts the coordinates that have a point, or a comma.
type markCount struct {
	all, sure int    // a sure one cannot be a number with its thousands marked
	example   string // of the others
}

func (t tableSample) countMarks(data []sampledRow, columns []int, mark byte) (n markCount) {
	for _, row := range data {
		for _, c := range columns {
			if c >= len(row.cells) || row.shapes[c] != numberShape || bytes.IndexByte(row.cells[c], mark) < 0 {
				continue
			}
			if n.all++; n.sure > 0 || !groupedThousands.Match(row.cells[c]) {
				n.sure++
			} else if n.example == "" {
				n.example = fmt.Sprintf("%s in line %d, column %d", quote(row.cells[c]), row.line, c+1)
			}
		}
	}
	return n
}

// findPoints returns the decimal marks that the coordinates may have, likeliest first. Semicolons
// come from places that write decimal commas, where a point marks thousands.
func (t tableSample) findPoints(data []sampledRow, columns []int, opts Options) (string, error) {
	const doubt = "%w: the %s of %s may mark decimals or thousands: pass --decimal-%[2]s, or save the file without thousands separators"
	points, commas := t.countMarks(data, columns, '.'), t.countMarks(data, columns, ',')
	european := t.separator == ';'
	switch {
	case opts.DecimalComma:
		return ",", nil
	case opts.DecimalPoint:
		return ".", nil
	case european && points.sure == 0 && commas.all > 0:
		return ",", nil
	case european && points.all == 0:
		return ",.", nil
	case european && points.sure == 0:
		return "", fmt.Errorf(doubt, ErrAmbiguous, "point", points.example)
	case commas.all <= points.all:
		return ".", nil
	case commas.sure == 0 && !european:
		return "", fmt.Errorf(doubt, ErrAmbiguous, "comma", commas.example)
	}
	return ",", nil
}
