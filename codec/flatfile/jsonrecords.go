package flatfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// listNames are the keys under which APIs and other stores put their records.
var listNames = []string{"data", "embeddings", "vectors", "points", "records", "items", "rows", "results", "documents"}

// parallelNames are the keys of lists that run beside a list of vectors, and what each holds.
var parallelNames = map[string]string{"ids": "id", "documents": "text", "texts": "text", "metadatas": "metadata", "labels": "label"}

// bareVector is the key under which a vector without a record around it is passed on.
const bareVector = "vector"

const saveAsLines = `save it as JSON Lines (in pandas, to_json with orient="records", lines=True)`

// jsonRecords splits values into the members of records. A value is a record, a bare vector, or
// something that lists either, such as an API's response.
type jsonRecords struct {
	values  func(at *Position) ([]byte, error)
	flat    bool // every object is a record
	outer   bool // the values are a document's outer objects, which may hold whole tables
	members []member

	list     recordList // what is left of the current one
	lastLine int64
	onLine   int64
}

// A recordList is the records or vectors that one value holds. Each of the columns beside them
// gives every record one more member.
type recordList struct {
	records []member
	columns [][]member
}

// next returns the members of a record, which are valid until the next call.
func (j *jsonRecords) next(at *Position) ([]member, error) {
	members, err := j.nextMembers(at)
	if at.Line != j.lastLine {
		j.lastLine, j.onLine = at.Line, 0
	}
	if j.onLine++; j.onLine > 1 || len(j.list.records) > 0 {
		at.Row = j.onLine
	} else {
		at.Row = 0
	}
	return members, err
}

func (j *jsonRecords) nextMembers(at *Position) ([]member, error) {
	if len(j.list.records) == 0 {
		value, err := j.values(at)
		if err != nil {
			return nil, err
		}
		members, err := j.split(value)
		if err != nil || j.flat {
			return members, err
		}
		list, err := findList(members, j.outer)
		if err != nil {
			return nil, badRow("", err)
		}
		if list.records == nil && j.outer {
			list = findFrame(members)
		}
		if j.list = list; list.records == nil {
			return members, nil
		}
	}
	members, err := j.split(j.list.records[0].value)
	j.list.records = j.list.records[1:]
	for i, column := range j.list.columns {
		members, j.list.columns[i] = append(members, column[0]), column[1:]
	}
	return members, err
}

func (j *jsonRecords) split(value []byte) (members []member, err error) {
	if value[0] == '[' {
		return append(j.members[:0], member{bareVector, value}), nil
	}
	if members, err = splitJSON(value, j.members[:0]); err != nil {
		return nil, badRow("", err)
	}
	if len(members) > maxCells {
		return nil, badRow("", errTooManyCells)
	}
	j.members = members
	return members, nil
}

func (m member) named(names []string) bool { return slices.Contains(names, normalName(m.key)) }

func (m member) isVector() bool { return jsonShape(m.value) == vectorShape }

// findList finds the list of records that an object holds, if it has no vector of its own.
func findList(members []member, outer bool) (list recordList, err error) {
	for i, m := range members { // Cohere's API puts the list under the type of its numbers
		if m.key == "embeddings" && m.value[0] == '{' {
			if typed, _ := splitJSON(m.value, nil); len(typed) == 1 && holdsRecords(typed[0].value) {
				members[i].value = typed[0].value
			}
		}
	}
	allLists := outer && !slices.ContainsFunc(members, func(m member) bool { return m.value[0] != '[' })
	i := slices.IndexFunc(members, func(m member) bool {
		return holdsRecords(m.value) && (len(members) == 1 || m.named(listNames) || allLists && m.named(vectorNames))
	})
	if i < 0 {
		return list, nil
	}
	// Beside the vectors of a whole table, a list of numbers is a column, such as "target" or "year".
	isTable := outer && members[i].value[skipSpace(members[i].value, 1)] == '['
	if slices.ContainsFunc(members, func(m member) bool {
		return m.isVector() && parallelNames[normalName(m.key)] == "" && (!isTable || m.named(vectorNames))
	}) {
		return list, nil
	}
	if list.records, err = splitJSON(members[i].value, nil); err != nil {
		return list, err
	}
	for k, m := range members {
		name := parallelNames[normalName(m.key)]
		if k == i || m.value[0] != '[' || name == "" && !isTable {
			continue
		}
		if m.key == "columns" {
			return list, errors.New(`the rows have their names apart, under "columns", and may hold more than coordinates: ` + saveAsLines)
		}
		cells, err := splitJSON(m.value, nil)
		switch {
		case err != nil:
			return list, err
		case len(cells) == len(list.records):
			list.addColumn(cmp.Or(name, m.key), cells)
		case name != "" || m.named(idNames) || m.named(textNames):
			return list, fmt.Errorf("there are %d %s for %d vectors", len(cells), quote(m.key), len(list.records))
		}
	}
	return list, nil
}

func (l *recordList) addColumn(name string, cells []member) {
	for i := range cells {
		cells[i].key = name
	}
	l.columns = append(l.columns, cells)
}

// findFrame finds the rows of an object of objects: records under their labels or, as pandas saves
// a data frame by default, columns that each have a cell under every label. Only a column of whole
// vectors shows which of the two it is.
func findFrame(members []member) (list recordList) {
	var inner [][]member
	for _, m := range members {
		cells, err := splitJSON(m.value, nil)
		if m.value[0] != '{' || err != nil || len(cells) == 0 {
			return list
		}
		inner = append(inner, cells)
	}
	if len(inner) == 0 {
		return list
	}
	if slices.ContainsFunc(inner[0], func(m member) bool { return m.named(vectorNames) && m.isVector() }) {
		if len(members) > 1 && !members[0].named(vectorNames) { // or else it is Gemini's one vector
			list.records = slices.Clone(members)
			list.addLabels(members, inner[0])
		}
		return list
	}
	hasVectors := false
	for _, cells := range inner {
		if !slices.EqualFunc(cells, inner[0], func(a, b member) bool { return a.key == b.key }) {
			return list
		}
		hasVectors = hasVectors || cells[0].isVector() && cells[len(cells)-1].isVector()
	}
	if hasVectors {
		list.records = slices.Repeat([]member{{value: []byte("{}")}}, len(inner[0]))
		list.addLabels(inner[0], members)
		for i, cells := range inner {
			list.addColumn(members[i].key, cells)
		}
	}
	return list
}

// addLabels keeps the keys of a frame's rows, as IDs unless a column has those. Row numbers are
// dropped, since as IDs they would make a second file overwrite the first.
func (l *recordList) addLabels(rows, columns []member) {
	labels, counting, whole := make([]member, len(rows)), true, true
	for i, row := range rows {
		n, err := strconv.Atoi(row.key)
		counting, whole = counting && err == nil && n == i, whole && err == nil
		labels[i].value = appendString(nil, row.key)
	}
	switch {
	case counting:
	case whole || slices.ContainsFunc(columns, func(m member) bool { return m.named(idNames) }):
		l.addColumn("index", labels)
	default:
		l.addColumn("id", labels)
	}
}
