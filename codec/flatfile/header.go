package flatfile

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
)

// findHeader splits the sample into the header, if there is one, and the rows of data. Titles and
// comments above them are dropped.
func (t tableSample) findHeader(choice Header) (names []string, data []sampledRow, err error) {
	start := slices.IndexFunc(t.rows, func(r sampledRow) bool { return !t.isTitle(r) })
	if start < 0 {
		return nil, nil, nil
	}
	// A title may be as wide as the table, so the header is the last row of names before the data.
	header := -1
	for i := start; i < len(t.rows); i++ {
		row := t.rows[i]
		if t.isTitle(row) {
			continue
		}
		isHeader, err := t.namesColumns(i, header >= 0)
		if err != nil && choice == DetectHeader {
			return nil, nil, err
		}
		if !isHeader || header >= 0 && usualNames(row.cells) < usualNames(t.rows[header].cells) {
			break
		}
		header = i
	}
	if header < 0 && choice == WithHeader {
		header = start
	}
	if choice == NoHeader {
		return nil, t.rows[start:], nil
	}
	if header >= 0 {
		return t.names(t.rows[header].cells), t.rows[header+1:], nil
	}
	if start > 0 { // numpy.savetxt writes its header as a comment
		if last := t.rows[start-1]; last.isComment() && len(uncomment(last.cells)) == t.width && (t.separator != ' ' || usualNames(uncomment(last.cells)) > 0) {
			return t.names(uncomment(last.cells)), t.rows[start:], nil
		}
	}
	return nil, t.rows[start:], nil
}

func uncomment(cells [][]byte) [][]byte {
	cells = slices.Clone(cells)
	if cells[0] = trim(cells[0][1:]); len(cells[0]) == 0 && len(cells) > 1 {
		return cells[1:]
	}
	return cells
}

func usualNames(cells [][]byte) (n int) {
	for _, cell := range cells {
		if len(cell) < 32 && isUsualName(string(cell)) {
			n++
		}
	}
	return n
}

// isTitle reports whether a row above the data is a title or a comment. A damaged row of data is neither.
func (t tableSample) isTitle(r sampledRow) bool {
	filled := len(r.cells) - r.count(missingShape)
	switch {
	case r.isComment():
		// "#" can head a column of row numbers, and "#tag" can be an ID.
		return len(r.cells) != t.width || string(r.cells[0]) == "#" && t.separator == ' ' ||
			string(r.cells[0]) != "#" && r.count(vectorShape) == 0 && r.count(numberShape) < max(t.width-2, 1)
	case len(r.cells) == t.width:
		return filled == 1 && t.width > 1 && r.shapes[0] == textShape && usualNames(r.cells) == 0
	case r.count(vectorShape) > 0 || 2*r.count(numberShape) >= filled && filled > 0:
		return false
	case t.separator == ' ' || filled < 2:
		return len(r.cells) != t.width-1 || filled < 2 || !t.hasRowNames(r)
	}
	return usualNames(r.cells) == 0 && !t.hasRowNames(r)
}

// hasRowNames reports whether r is a header as R writes it, with no cell above the rows' names.
func (t tableSample) hasRowNames(r sampledRow) bool {
	return len(r.cells) == t.width-1 && (t.separator != ' ' || stem(string(r.cells[0])) != string(r.cells[0]))
}

// names lines the header's cells up with the data's.
func (t tableSample) names(cells [][]byte) []string {
	var names []string
	trailingSeparator := !slices.ContainsFunc(t.rows, func(r sampledRow) bool { return len(r.cells) == t.width && isFilled(r.cells[t.width-1]) })
	if len(cells) == t.width-1 && !trailingSeparator && usualNames(cells[:1]) == 0 {
		names = append(names, "")
	}
	for _, cell := range cells {
		names = append(names, string(bytes.TrimSpace(cell)))
	}
	return names
}

// namesColumns reports whether row i is a header, judging by the rows below it.
func (t tableSample) namesColumns(i int, underHeader bool) (bool, error) {
	row := t.rows[i]
	if row.count(vectorShape) > 0 {
		return false, nil
	}
	if row.count(numberShape) == 0 {
		// Under a header, a row without numbers is bad data unless it is the better header.
		return !underHeader || usualNames(row.cells) > 0 || row.count(textShape) >= t.width-1 && t.width > 2 && t.rows[i-1].count(textShape) < row.count(textShape), nil
	}
	// The header 0,1,2 of a data frame, perhaps beside some names.
	var numbers, others int
	for c, cell := range row.cells {
		switch {
		case row.shapes[c] != numberShape:
			others += min(len(cell), 1)
		case string(cell) != strconv.Itoa(numbers):
			return !underHeader && t.namesNumbers(i), nil
		default:
			numbers++
		}
	}
	if underHeader || numbers < 2 || len(row.cells) != t.width && !t.hasRowNames(row) {
		return !underHeader && t.namesNumbers(i), nil
	}
	fractions := slices.ContainsFunc(t.rows[i+1:], func(r sampledRow) bool {
		return slices.ContainsFunc(r.cells, func(cell []byte) bool { return bytes.ContainsAny(cell, ".,") && shapeOf(cell) == numberShape })
	})
	if !isFilled(row.cells[0]) || usualNames(row.cells) > 0 || (others == 0 || t.hasTextAboveNumber(i)) && numbers > 2 && fractions || numbers >= 8 || t.namesNumbers(i) {
		return true, nil
	}
	if i == len(t.rows)-1 { // with nothing below to name, it is one vector
		return false, nil
	}
	return false, fmt.Errorf("%w: line %d counts 0, 1, …, and may be a header or a vector: pass --header or --no-header", ErrAmbiguous, row.line)
}

func (t tableSample) hasTextAboveNumber(i int) bool {
	for c, s := range t.rows[i].shapes {
		isOther := func(r sampledRow) bool { return c >= len(r.shapes) || r.shapes[c] != numberShape }
		if s == textShape && !slices.ContainsFunc(t.rows[i+1:], isOther) {
			return true
		}
	}
	return false
}

// namesNumbers reports whether row i has a usual name, such as "id", where the next row has a
// number or a vector, or starts with one and goes on 1,2,3.
func (t tableSample) namesNumbers(i int) bool {
	row := t.rows[i]
	counts := len(row.cells) > 2 && usualNames(row.cells[:1]) > 0
	for c, cell := range row.cells {
		counts = counts && (c == 0 || string(cell) == strconv.Itoa(c))
		if i+1 < len(t.rows) && c < len(t.rows[i+1].cells) && usualNames(row.cells[c:c+1]) > 0 {
			if below := t.rows[i+1].shapes[c]; below == numberShape || below == vectorShape {
				return true
			}
		}
	}
	return counts
}
