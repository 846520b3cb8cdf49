package flatfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bisectdb/bisectdb/plugin"
)

// A role is what a column becomes in a record.
type role int

const (
	metadataRole role = iota
	nestedRole        // an object whose members are the metadata
	idRole
	textRole
	vectorRole     // a whole vector
	coordinateRole // one of its numbers
	ignoredRole
)

// A plan gives each column its role. Tables, JSON and Parquet are all mapped by it.
type plan struct {
	columns []*column
	roles   []role
	vector  []int // the columns of the vector, in its order
	slots   []int // by column: the index of its coordinate
}

func newPlan(columns []*column) *plan {
	return &plan{columns: columns, roles: make([]role, len(columns)), slots: make([]int, len(columns))}
}

// planColumns maps the columns of a file of vectors: by the options, then by name, then by shape.
func planColumns(columns []*column, opts Options) (*plan, error) {
	p := newPlan(columns)
	if err := p.choose(opts); err != nil {
		return nil, err
	}
	if opts.VectorColumns != "" {
		chosen, err := findColumns(columns, opts.VectorColumns)
		if err == nil {
			err = p.setVector(chosen)
		}
		if err != nil {
			return nil, err
		}
	}
	findID, findText := opts.IDColumn == "" && opts.IDs == "", opts.TextColumn == ""
	p.assignByName(findID, findText)
	if opts.VectorColumns == "" {
		if err := p.findVector(opts); err != nil {
			return p, err
		}
	}
	if findID {
		p.assignOnly(idRole, func(c *column) bool { return c.couldBeID() && (c.isKey() || c.named(wordNames) || p.isFrameIndex(c)) })
		p.assignOnly(idRole, (*column).couldBeID)
	}
	if findText {
		p.assignOnly(textRole, func(c *column) bool { return c.isProse() && !c.named(labelNames) })
	}
	return p, nil
}

// choose follows --id-column and --text-column. A column that is not here may be in the --metadata file.
func (p *plan) choose(opts Options) error {
	one := func(r role, flag, spec string) error {
		i := findColumn(p.columns, spec)
		switch {
		case i < 0 && (!namesColumn(spec) || opts.Metadata != ""):
			return nil
		case i < 0:
			return noSuchColumn(flag, spec, p.columns)
		case p.roles[i] != metadataRole:
			return fmt.Errorf("%s: column %s is already in use", flag, p.columns[i])
		}
		p.roles[i] = r
		return nil
	}
	return errors.Join(one(idRole, "--id-column", opts.IDColumn), one(textRole, "--text-column", opts.TextColumn))
}

// free lists the columns that have no role yet and pass the test.
func (p *plan) free(test func(*column) bool) []int {
	var found []int
	for i, c := range p.columns {
		if p.roles[i] == metadataRole && test(c) {
			found = append(found, i)
		}
	}
	return found
}

func (p *plan) has(r role) bool { return slices.Contains(p.roles, r) }

func (p *plan) assignByName(findID, findText bool) {
	assign := func(r role, names []string, fits ...shape) {
		for _, name := range names {
			found := p.free(func(c *column) bool { return normalName(c.name) == name && slices.Contains(fits, c.shape()) })
			if len(found) > 0 && !p.has(r) {
				p.roles[found[0]] = r
			}
		}
	}
	if findID {
		assign(idRole, idNames, missingShape, numberShape, textShape, vectorShape, objectTextShape)
	}
	if findText {
		assign(textRole, textNames, missingShape, numberShape, textShape)
		assign(textRole, textNames[:1], vectorShape, objectTextShape) // "text" is text, whatever it looks like
	}
	assign(nestedRole, nestedNames, missingShape, objectShape, objectTextShape)
	// pandas and R number the rows in an unnamed first column. As IDs, those numbers would make a
	// second file overwrite the first.
	if len(p.columns) > 1 && p.roles[0] == metadataRole && p.isFrameIndex(p.columns[0]) {
		if _, counting := p.columns[0].rises(); counting && p.columns[0].numbers[0] <= 1 {
			p.roles[0] = ignoredRole
		}
	}
}

func (p *plan) isFrameIndex(c *column) bool {
	return c.position == 1 && c.name == "" && p.columns[len(p.columns)/2].name != "" || normalName(c.name) == "unnamed0"
}

// assignOnly gives the role, if no column has it, to the only free column that passes the test.
func (p *plan) assignOnly(r role, test func(*column) bool) {
	if found := p.free(test); len(found) == 1 && !p.has(r) {
		p.roles[found[0]] = r
	}
}

func (p *plan) setVector(columns []int) error {
	if len(columns) > plugin.MaxDimension {
		return errTooManyDimensions
	}
	for slot, i := range columns {
		if p.roles[i] != metadataRole {
			return fmt.Errorf("--vector-columns: column %s is already in use", p.columns[i])
		}
		p.roles[i], p.slots[i] = coordinateRole, slot
	}
	if len(columns) == 1 && p.columns[columns[0]].shape() != numberShape {
		p.roles[columns[0]] = vectorRole
	}
	p.vector = columns
	return nil
}

// coordinates returns a vector to fill in, or nil if one column holds it whole.
func (p *plan) coordinates() []float32 {
	if len(p.vector) == 0 || p.roles[p.vector[0]] != coordinateRole {
		return nil
	}
	return make([]float32, len(p.vector))
}

// leadingRun counts the vector's leading coordinates that lie side by side, in order.
func (p *plan) leadingRun() (n int) {
	for n < len(p.vector) && p.vector[n] == p.vector[0]+n && p.roles[p.vector[n]] == coordinateRole {
		n++
	}
	return n
}

// ranges spells columns as --vector-columns takes them.
func (p *plan) ranges(columns []int) string {
	// A name wins over a position, so positions are no use where names are numbers.
	byName := slices.ContainsFunc(p.columns, func(c *column) bool { return c.name != "" && stem(c.name) == "" })
	spell := func(i int) string {
		if !byName || p.columns[i].name == "" {
			return strconv.Itoa(i + 1)
		}
		return strings.Trim(quote(p.columns[i].name), `"`)
	}
	var parts []string
	for start, end := 0, 1; start < len(columns); start, end = end, end+1 {
		for end < len(columns) && columns[end] == columns[end-1]+1 {
			end++
		}
		part := spell(columns[start])
		if end-start > 1 {
			part += "-" + spell(columns[end-1])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}

func (p *plan) mapping(format Format, layout string) Mapping {
	m := Mapping{Format: format, Layout: layout}
	for i, c := range p.columns {
		switch p.roles[i] {
		case idRole:
			m.ID = "column " + c.String()
		case textRole:
			m.Text = "column " + c.String()
		case nestedRole:
			m.Metadata = append(m.Metadata, "the members of "+quote(c.key()))
		case metadataRole:
			if c.name != "" || c.shape() != missingShape {
				m.Metadata = append(m.Metadata, quote(c.key()))
			}
		}
	}
	if n := len(p.vector); n == 1 {
		m.Vector = "column " + p.columns[p.vector[0]].String()
	} else if n > 1 {
		m.Vector = fmt.Sprintf("%d columns, %s", n, p.ranges(p.vector))
		if first, last := p.columns[p.vector[0]], p.columns[p.vector[n-1]]; first.name != "" {
			m.Vector += fmt.Sprintf(" (%s to %s)", quote(first.name), quote(last.name))
		}
	}
	return m
}

// put stores a value that is no part of the vector. IDs and texts come as strings.
func put(record *plugin.Record, r role, key string, value any) error {
	s, isString := value.(string)
	if !utf8.ValidString(s) || !utf8.ValidString(key) {
		return errNotUTF8
	}
	switch members, isObject := value.(map[string]any); {
	case r == ignoredRole || r != metadataRole && value == nil:
	case r == idRole && isString:
		record.ID = s
	case r == textRole && isString:
		record.Text = s
	case r == idRole || r == textRole:
		return errors.New("an ID or a text must be a string or a number")
	case r == nestedRole && isString:
		if stringShape([]byte(s)) != objectTextShape {
			return put(record, metadataRole, key, s)
		}
		object, err := decodeJSON([]byte(s))
		if err != nil {
			return err
		}
		return put(record, r, key, object)
	case r == nestedRole && isObject:
		for name, member := range members {
			addMetadata(record, name, member)
		}
	default:
		addMetadata(record, key, value)
	}
	return nil
}

// addMetadata keeps both values when a name comes twice: the second is named as in "name.1".
func addMetadata(record *plugin.Record, name string, value any) {
	if record.Metadata == nil {
		record.Metadata = map[string]any{}
	}
	key := name
	for n := 1; ; n += len(record.Metadata) { // long strides keep many equal names from taking quadratic time
		if _, taken := record.Metadata[key]; !taken {
			break
		}
		key = name + "." + strconv.Itoa(n)
	}
	record.Metadata[key] = value
}
