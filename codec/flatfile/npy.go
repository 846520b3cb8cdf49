package flatfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bisectdb/bisectdb/plugin"
)

const npyMagic = "\x93NUMPY"

// An element is a type of number in a binary file.
type element struct {
	size   int
	decode func(dst []float32, src []byte) // src is little-endian
}

func (e element) floats(src []byte) []float32 {
	vector := make([]float32, len(src)/e.size)
	e.decode(vector, src)
	return vector
}

func elementOf(size int, decode func([]byte) float32) element {
	return element{size, func(dst []float32, src []byte) {
		for i := range dst {
			dst[i] = decode(src[i*size:])
		}
	}}
}

var le = binary.LittleEndian

// elements is keyed by numpy's type codes.
var elements = map[string]element{
	"f4": {4, func(dst []float32, src []byte) { // the usual type, so spared a call per number
		for i := range dst {
			dst[i] = math.Float32frombits(le.Uint32(src[4*i:]))
		}
	}},
	"f2": elementOf(2, halfFloat),
	"f8": elementOf(8, func(b []byte) float32 { return float32(math.Float64frombits(le.Uint64(b))) }),
	"b1": elementOf(1, func(b []byte) float32 { return float32(b[0]) }),
	"u1": elementOf(1, func(b []byte) float32 { return float32(b[0]) }),
	"u2": elementOf(2, func(b []byte) float32 { return float32(le.Uint16(b)) }),
	"u4": elementOf(4, func(b []byte) float32 { return float32(le.Uint32(b)) }),
	"u8": elementOf(8, func(b []byte) float32 { return float32(le.Uint64(b)) }),
	"i1": elementOf(1, func(b []byte) float32 { return float32(int8(b[0])) }),
	"i2": elementOf(2, func(b []byte) float32 { return float32(int16(le.Uint16(b))) }),
	"i4": elementOf(4, func(b []byte) float32 { return float32(int32(le.Uint32(b))) }),
	"i8": elementOf(8, func(b []byte) float32 { return float32(int64(le.Uint64(b))) }),
}

type npyHeader struct {
	element
	descr      string
	fortran    bool
	rows       int64
	dim        int
	dataOffset int64
}

var (
	npyDescr   = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>|=]\w+)['"]`)
	npyFortran = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)
)

func readNPYHeader(r io.Reader) (h npyHeader, err error) {
	var start [12]byte // magic, version, and a length of two bytes or, from version 2, four
	if _, err := io.ReadFull(r, start[:10]); err != nil || string(start[:6]) != npyMagic {
		return h, errors.New("this is not a .npy file: it does not start as one")
	}
	if h.dataOffset = 10; start[6] > 1 {
		if _, err := io.ReadFull(r, start[10:]); err != nil {
			return h, cutShort(err)
		}
		h.dataOffset = 12
	}
	length := le.Uint32(start[8:])
	if length > 1<<16 {
		return h, fmt.Errorf("the header claims to be %d bytes long", length)
	}
	h.dataOffset += int64(length)
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return h, cutShort(err)
	}
	descr, fortran, shape := npyDescr.FindSubmatch(text), npyFortran.FindSubmatch(text), npyShape.FindSubmatch(text)
	if fortran == nil || shape == nil {
		return h, fmt.Errorf("the header is damaged: %s", quote(text))
	}
	if descr != nil {
		h.descr = string(descr[1])
		h.element = elements[h.descr[1:]]
	}
	if h.size == 0 {
		return h, fmt.Errorf("the array does not hold plain real numbers (%s): save np.stack(rows).astype('float32')", quote(text))
	}
	h.fortran = string(fortran[1]) == "True"
	h.rows, h.dim, err = parseShape(string(shape[1]))
	return h, err
}

func parseShape(shape string) (rows int64, dim int, err error) {
	var sizes []int64
	for _, field := range strings.FieldsFunc(shape, func(c rune) bool { return c < '0' || c > '9' }) {
		size, err := strconv.ParseInt(field, 10, 41)
		if err != nil {
			return 0, 0, fmt.Errorf("the header claims an impossible shape, %s", quote(shape))
		}
		sizes = append(sizes, size)
	}
	switch {
	case len(sizes) == 1 && sizes[0] == 0:
		sizes = []int64{0, 0}
	case len(sizes) == 1:
		sizes = []int64{1, sizes[0]}
	case len(sizes) == 3 && sizes[1] == 1: // batches of one, stacked
		sizes = []int64{sizes[0], sizes[2]}
	case len(sizes) != 2:
		return 0, 0, fmt.Errorf("the array has shape %s: reshape it to (vectors, dimension)", quote(shape))
	}
	if sizes[1] > plugin.MaxDimension || sizes[1] == 0 && sizes[0] > 0 {
		return 0, 0, fmt.Errorf("the header claims vectors of %d numbers; they can have 1 to %d", sizes[1], plugin.MaxDimension)
	}
	return sizes[0], int(sizes[1]), nil
}

func openNPY(in *input, opts Options) (*source, error) {
	if err := opts.refuseColumns(NPY); err != nil {
		return nil, err
	}
	h, err := readNPYHeader(in.stream)
	if err != nil {
		return nil, err
	}
	rowBytes := int64(h.dim * h.size)
	if have := in.size - h.dataOffset; in.seekable() && have < h.rows*rowBytes {
		return nil, fmt.Errorf("%w in row %d: its header claims %d rows of %d numbers", errCutShort, have/rowBytes+1, h.rows, h.dim)
	}
	rows := io.Reader(in.stream)
	if h.fortran && h.rows > 1 {
		if !in.seekable() {
			return nil, errors.New("an array in Fortran order cannot be read from a pipe or gzip: give the plain file's path")
		}
		rows = &transposer{in: in, npyHeader: h}
	}
	buf := make([]byte, rowBytes)
	next := func(at *Position) (plugin.Record, error) {
		if at.Row == h.rows {
			_, err := io.ReadFull(rows, make([]byte, 1))
			if err == nil {
				err = errors.New("more data follows the array's last row: save one array to a file")
			}
			return plugin.Record{}, err
		}
		at.Row++
		if _, err := io.ReadFull(rows, buf); err != nil {
			return plugin.Record{}, cutShort(err)
		}
		return plugin.Record{Vector: h.vector(buf)}, nil
	}
	layout := fmt.Sprintf("%d × %d, %s", h.rows, h.dim, h.descr)
	src := &source{mapping: Mapping{Format: NPY, Layout: layout, Vector: "each row"}, next: next, rows: h.rows}
	if !h.fortran {
		src.preview = in.preview(h.dataOffset, rowBytes, h.vector)
	}
	return src, nil
}

// vector decodes a row, which it may change.
func (h npyHeader) vector(row []byte) []float32 {
	if h.descr[0] == '>' {
		for number := range slices.Chunk(row, h.size) {
			slices.Reverse(number)
		}
	}
	return h.floats(row)
}

// A transposer reads a column-major array as if it were row-major, a block of rows at a time.
type transposer struct {
	npyHeader
	in            *input
	row           int64
	block, unread []byte
}

func (t *transposer) Read(p []byte) (int, error) {
	if len(t.unread) == 0 {
		const blockBytes = 16 << 20
		rowBytes := t.dim * t.size
		rows := int(min(t.rows-t.row, int64(blockBytes/rowBytes)))
		if rows == 0 {
			return 0, io.EOF
		}
		t.block = slices.Grow(t.block[:0], rows*rowBytes)[:rows*rowBytes]
		column := make([]byte, rows*t.size)
		for c := range t.dim {
			if _, err := t.in.file.ReadAt(column, t.dataOffset+(int64(c)*t.rows+t.row)*int64(t.size)); err != nil {
				return 0, cutShort(err)
			}
			for r := range rows {
				copy(t.block[r*rowBytes+c*t.size:], column[r*t.size:(r+1)*t.size])
			}
		}
		t.row, t.unread = t.row+int64(rows), t.block
		t.in.done.Store(t.dataOffset + t.row*int64(rowBytes))
	}
	n := copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}
