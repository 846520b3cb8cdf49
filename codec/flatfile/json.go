package flatfile

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bisectdb/bisectdb/plugin"
)

// A jsonReader turns the members of JSON objects into records.
type jsonReader struct {
	records *jsonRecords
	sampled []sampledRecord // read ahead to map the keys, and not yet passed on
	plan    *plan
	index   map[string]int // of plan.columns, by key
	late    map[string]role
	dim     int
}

type sampledRecord struct {
	members []member
	at      Position
	err     error
}

func newJSONReader(w *window, format Format) *jsonReader {
	values := (&jsonDocument{w: w}).next
	if format == JSONL {
		values = func(at *Position) ([]byte, error) { return nextJSONLine(w, at) }
	}
	outer := format == JSON && bytes.HasPrefix(trim(w.unread), []byte("{"))
	return &jsonReader{records: &jsonRecords{values: values, outer: outer}, index: map[string]int{}}
}

func openJSON(w *window, format Format, opts Options) (*source, error) {
	j := newJSONReader(w, format)
	columns, err := j.sample()
	if err != nil {
		return nil, err
	}
	p := newPlan(nil)
	if len(columns) > 0 {
		p, err = planColumns(columns, opts)
		if err != nil && j.records.outer && columns[0].rows == 1 {
			return nil, fmt.Errorf("%w; the file is one object, read as one record: if it holds many, %s", err, saveAsLines)
		} else if err != nil {
			return nil, err
		}
	}
	j.follow(p, opts.IDColumn == "" && opts.IDs == "", opts.TextColumn == "")
	src := &source{mapping: p.mapping(format, ""), next: j.next}
	// Only where a line is a record can one be passed over without parsing it.
	if format == JSONL && !slices.ContainsFunc(j.sampled, func(s sampledRecord) bool { return s.at.Row > 0 }) {
		src.skim = &textSkimmer{skipRow: j.skipLine, next: j.next}
	}
	return src, nil
}

// sample reads the first records ahead, and returns their keys as columns.
func (j *jsonReader) sample() ([]*column, error) {
	const sampleBytes = 1 << 20
	var columns []*column
	var at Position
	var rows int
	for size := 0; len(j.sampled) < sampleRows && size < sampleBytes; {
		members, err := j.records.next(&at)
		members = slices.Clone(members)
		rows += min(len(members), 1)
		for i, m := range members {
			members[i].value = bytes.Clone(m.value)
			size += len(m.value)
			k, known := j.index[m.key]
			if !known {
				k, j.index[m.key] = len(columns), len(columns)
				columns = append(columns, &column{name: m.key, position: k + 1})
			}
			columns[k].observe(jsonShape(m.value), m.value)
		}
		j.sampled = append(j.sampled, sampledRecord{members, at, err})
		if err != nil && !isRowError(err) {
			break
		}
	}
	for _, c := range columns {
		c.rows = rows
	}
	if first := j.sampled[0]; len(columns) == 0 && !errors.Is(first.err, io.EOF) {
		if bad, ok := errors.AsType[*RowError](first.err); ok {
			first.err = bad.Err
		}
		if first.err == nil {
			first.err = errNoVector
		}
		return nil, fmt.Errorf("line %d: %w", first.at.Line, first.err)
	}
	return columns, nil
}

// follow adopts a plan. Keys need not be in every record, so those first met after the sample
// still get their roles by name.
func (j *jsonReader) follow(p *plan, findID, findText bool) {
	j.plan, j.late = p, map[string]role{}
	for key, r := range map[string]role{"id": idRole, "text": textRole, "metadata": nestedRole} {
		if !p.has(r) && (r != idRole || findID) && (r != textRole || findText) {
			j.late[key] = r
		}
	}
}

func jsonShape(value []byte) shape {
	switch value[0] {
	case '"':
		if inner := value[1 : len(value)-1]; len(inner) > 0 && closers[inner[0]] != 0 {
			return stringShape(inner)
		}
		return textShape
	case '{':
		return objectShape
	case '[':
		inner, _ := unwrap(value)
		if len(inner) == 0 {
			return missingShape
		}
		if !holdsRecords(value) && (inner[0] == '-' || inner[0]-'0' <= 9 || inner[0] == 'N') {
			return vectorShape
		}
		return otherShape
	case 'n', 'N':
		return missingShape
	case 't', 'f':
		return otherShape
	}
	return numberShape
}

func (j *jsonReader) nextMembers(at *Position) ([]member, error) {
	if len(j.sampled) == 0 {
		return j.records.next(at)
	}
	s := j.sampled[0]
	j.sampled[0], j.sampled = sampledRecord{}, j.sampled[1:]
	at.Line, at.Row = s.at.Line, s.at.Row
	return s.members, s.err
}

func (j *jsonReader) skipLine(at *Position) (err error) {
	if len(j.sampled) > 0 {
		_, err = j.nextMembers(at)
	} else {
		_, err = j.records.values(at)
	}
	return err
}

func (j *jsonReader) next(at *Position) (plugin.Record, error) {
	members, err := j.nextMembers(at)
	if err != nil {
		return plugin.Record{}, err
	}
	record := plugin.Record{Vector: j.plan.coordinates()}
	found := make([]bool, len(j.plan.vector))
	for _, m := range members {
		var r role
		i, known := j.index[m.key]
		if known {
			r = j.plan.roles[i]
		} else {
			r = j.late[strings.ToLower(m.key)]
		}
		switch r {
		case vectorRole, coordinateRole:
			slot := j.plan.slots[i]
			switch {
			case found[slot]:
				err = errors.New("the key comes twice")
			case r == vectorRole:
				record.Vector, err = jsonVector(m.value, j.dim)
				j.dim = len(record.Vector)
			default:
				record.Vector[slot], err = parseFloat(unwrapScalar(m.value), '.')
			}
			found[slot] = true
		default:
			err = putJSON(&record, r, m)
		}
		if err != nil {
			return record, badRow(quote(m.key), err)
		}
	}
	if slot := slices.Index(found, false); slot >= 0 {
		return record, badRow(quote(j.plan.columns[j.plan.vector[slot]].name), errors.New("the record lacks this key"))
	}
	return record, nil
}

func putJSON(record *plugin.Record, r role, m member) error {
	value, err := decodeJSON(m.value)
	if err != nil {
		return err
	}
	if (r == idRole || r == textRole) && jsonShape(m.value) == numberShape {
		value = string(m.value) // as written, however many digits it has
	}
	return put(record, r, m.key, value)
}

// jsonVector reads an array, a string that holds one or holds float32s in base64, as OpenAI's
// API can send them, or an object around one, as Gemini's does.
func jsonVector(value []byte, size int) ([]float32, error) {
	switch value[0] {
	case '[':
		return parseVector(value, size)
	case '"':
		s, err := decodeString(value)
		if err != nil {
			return nil, err
		}
		if b, err := base64.StdEncoding.DecodeString(s); err == nil && len(b) >= 32 && len(b)%4 == 0 {
			vector := make([]float32, len(b)/4)
			elements["f4"].decode(vector, b)
			return vector, nil
		}
		return parseVector([]byte(s), size)
	case '{':
		if members, err := splitJSON(value, nil); err == nil && len(members) == 1 && members[0].value[0] == '[' {
			return parseVector(members[0].value, size)
		}
	case 'n':
		return nil, errNoVector
	}
	return nil, fmt.Errorf("%s is not a vector", quote(value))
}
