package flatfile

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"github.com/bisectdb/bisectdb/plugin"
)

// A parquetReader turns the rows of a Parquet file into records.
type parquetReader struct {
	file    *parquet.File
	fields  []parquet.Field
	leaves  []int            // by field: the index of its first leaf column, and then the end
	numbers []parquetNumbers // by field
	plan    *plan

	group        int // the next row group
	rows         parquet.Rows
	batch, ahead []parquet.Row
	values       [][]parquet.Value // the current row, by leaf column
}

// damaged turns a panic of the Parquet library, which trusts a file's offsets and sizes, into an error.
func damaged(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the Parquet file is damaged: %v", cause)
	}
}

func openParquet(in *input, opts Options) (_ *source, err error) {
	if !in.seekable() {
		return nil, errors.New("a Parquet file cannot be read from a pipe or gzip: give the plain file's path")
	}
	defer damaged(&err)
	var tail [8]byte
	if _, err := in.file.ReadAt(tail[:], in.size-8); err != nil || string(tail[4:]) != "PAR1" || int64(le.Uint32(tail[:])) > in.size {
		return nil, errors.New("this does not end as a Parquet file does: it is cut short, encrypted or of another format")
	}
	file, err := parquet.OpenFile(in.file, in.size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("the Parquet file is damaged: %w", cutShort(err))
	}
	r := &parquetReader{file: file, fields: file.Schema().Fields(), leaves: []int{0}, batch: make([]parquet.Row, 16)}
	for i, field := range r.fields {
		r.leaves, r.numbers = append(r.leaves, r.leaves[i]+countLeaves(field)), append(r.numbers, numbersOf(field))
	}
	r.values = make([][]parquet.Value, r.leaves[len(r.fields)])
	if r.plan, err = planColumns(r.sample(), opts); err != nil {
		return nil, err
	}
	in.done.Store(0)
	next := func(at *Position) (_ plugin.Record, err error) {
		defer damaged(&err)
		at.Row++
		if err := r.nextRow(); errors.Is(err, io.EOF) && at.Row <= file.NumRows() {
			return plugin.Record{}, fmt.Errorf("%w: it claims %d rows", errCutShort, file.NumRows())
		} else if err != nil {
			return plugin.Record{}, err
		}
		in.done.Store(int64(float64(in.size) * float64(at.Row) / float64(max(file.NumRows(), 1))))
		return r.record()
	}
	return &source{mapping: r.plan.mapping(Parquet, ""), next: next, rows: file.NumRows(), skim: r.skimmer()}, nil
}

// sample describes the columns by their first rows, and rewinds.
func (r *parquetReader) sample() []*column {
	columns := make([]*column, len(r.fields))
	for i, field := range r.fields {
		columns[i] = &column{name: field.Name(), position: i + 1}
		if r.numbers[i].isList {
			columns[i].observe(vectorShape, nil)
		}
	}
	for row := 0; row < sampleRows && r.nextRow() == nil; row++ { // a failure comes back when the row is read again
		for i, c := range columns {
			if c.rows++; r.numbers[i].isList {
				continue
			}
			switch value, _ := r.value(i); v := value.(type) {
			case nil:
				c.observe(missingShape, nil)
			case string:
				if shape := stringShape([]byte(v)); shape != vectorShape || closers[v[0]] != 0 {
					c.observe(shape, []byte(v))
				} else {
					c.observe(textShape, []byte(v))
				}
			case int64, uint64:
				c.observe(numberShape, fmt.Append(nil, v))
			case float64:
				c.observe(numberShape, appendFloat(nil, v, 64))
			case map[string]any:
				c.observe(objectShape, nil)
			default:
				c.observe(otherShape, nil)
			}
		}
	}
	if r.rows != nil {
		_ = r.rows.Close() // it holds only buffers
	}
	r.group, r.rows, r.ahead = 0, nil, nil
	return columns
}

func (r *parquetReader) nextRow() error {
	for len(r.ahead) == 0 {
		if r.rows == nil {
			if r.group == len(r.file.RowGroups()) {
				return io.EOF
			}
			r.rows = r.file.RowGroups()[r.group].Rows()
			r.group++
		}
		n, err := r.rows.ReadRows(r.batch)
		if r.ahead = r.batch[:n]; n > 0 && (err == nil || errors.Is(err, io.EOF)) {
			break
		}
		if err != nil && !errors.Is(err, io.EOF) {
			r.ahead = nil
			return fmt.Errorf("the Parquet file is damaged: %w", cutShort(err))
		}
		_ = r.rows.Close() // it holds only buffers
		r.rows = nil
	}
	clear(r.values)
	r.ahead[0].Range(func(leaf int, values []parquet.Value) bool {
		r.values[leaf] = values
		return true
	})
	r.ahead = r.ahead[1:]
	return nil
}

func (r *parquetReader) value(field int) (any, error) {
	return assemble(r.fields[field], r.values[r.leaves[field]:r.leaves[field+1]], levels{})
}

func (r *parquetReader) record() (plugin.Record, error) {
	record := plugin.Record{Vector: r.plan.coordinates()}
	for i, role := range r.plan.roles {
		var err error
		switch role {
		case vectorRole:
			record.Vector, err = r.vector(i)
		case coordinateRole:
			err = r.numbers[i].convert(record.Vector[r.plan.slots[i]:], r.values[r.leaves[i]])
		default:
			err = r.put(&record, role, i)
		}
		if err != nil {
			return record, badRow(r.plan.columns[i].String(), err)
		}
	}
	return record, nil
}

func (r *parquetReader) put(record *plugin.Record, role role, field int) error {
	value, err := r.value(field)
	if err != nil || value == nil {
		return err
	}
	if role == idRole || role == textRole {
		switch v := value.(type) {
		case int64, uint64:
			value = fmt.Sprint(v)
		case float64:
			value = strconv.FormatFloat(v, 'f', -1, 64)
		}
	}
	return put(record, role, r.plan.columns[field].key(), value)
}

func (r *parquetReader) vector(field int) ([]float32, error) {
	values := r.values[r.leaves[field]]
	if len(values) == 1 && values[0].IsNull() {
		return nil, errNoVector
	}
	if r.numbers[field].isList {
		vector := make([]float32, len(values))
		return vector, r.numbers[field].convert(vector, values)
	}
	value, err := r.value(field)
	if s, ok := value.(string); ok {
		return parseVector([]byte(s), 0)
	}
	return nil, errors.Join(err, errors.New("the column is no flat list of numbers"))
}
