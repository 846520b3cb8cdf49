package flatfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/bisectdb/bisectdb/plugin"
)

// openVecs reads rows that each hold their dimension, as an int32, and then that many numbers.
func openVecs(in *input, format Format, opts Options) (*source, error) {
	if err := opts.refuseColumns(format); err != nil {
		return nil, err
	}
	number := elements["f4"]
	if format == BVecs {
		number = elements["u1"]
	}
	dim := uint32(1)
	if head, _ := in.stream.Peek(4); len(head) == 4 { // a shorter file fails, or ends, at its first row
		dim = le.Uint32(head)
	}
	if dim == 0 || dim > plugin.MaxDimension {
		return nil, fmt.Errorf("row 1 claims %d numbers; a vector can have 1 to %d", int32(dim), plugin.MaxDimension)
	}
	buf := make([]byte, 4+int(dim)*number.size)
	vector := func(row []byte) []float32 { return number.floats(row[4:]) }
	next := func(at *Position) (plugin.Record, error) {
		at.Row++
		n, err := io.ReadFull(in.stream, buf)
		switch {
		case n >= 4 && le.Uint32(buf) != dim: // no later row can be found with certainty, so this is no RowError
			return plugin.Record{}, fmt.Errorf("the row claims %d numbers, but the first has %d", int32(le.Uint32(buf)), dim)
		case errors.Is(err, io.ErrUnexpectedEOF):
			return plugin.Record{}, errCutShort
		case err != nil:
			return plugin.Record{}, err
		}
		return plugin.Record{Vector: vector(buf)}, nil
	}
	mapping := Mapping{Format: format, Vector: fmt.Sprintf("each row, %d numbers", dim)}
	return &source{mapping: mapping, next: next, preview: in.preview(0, int64(len(buf)), vector)}, nil
}
