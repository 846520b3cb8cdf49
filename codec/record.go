package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/bisectdb/bisectdb/plugin"
)

// A record is four msgpack values in a row:
//
//	str      ID
//	bin      vector, as little-endian float32s
//	str      text      ┐ the attachments, which a search decodes
//	map/nil  metadata  ┘ only for the records that it returns

// EncodeRecord encodes a record whose metadata [plugin.NormalizeMetadata] has returned.
func EncodeRecord(r plugin.Record) ([]byte, error) {
	out := bytes.NewBuffer(make([]byte, 0, len(r.ID)+4*len(r.Vector)+len(r.Text)+32*len(r.Metadata)+24+SealBytes))
	e := msgpack.GetEncoder()
	defer msgpack.PutEncoder(e)
	e.Reset(out)
	e.UseCompactInts(true)
	err := errors.Join(e.EncodeString(r.ID), e.EncodeBytesLen(4*len(r.Vector)))
	vector := out.AvailableBuffer()
	for _, x := range r.Vector {
		vector = binary.LittleEndian.AppendUint32(vector, math.Float32bits(x))
	}
	out.Write(vector)
	if err := errors.Join(err, e.EncodeString(r.Text), e.EncodeMap(r.Metadata)); err != nil {
		return nil, fmt.Errorf("%w: %w", plugin.ErrBadRecord, err)
	}
	return out.Bytes(), nil
}

// WithID gives another ID to a record that [EncodeRecord] has returned, in place if there is room.
func WithID(payload []byte, id string) []byte {
	d := newDecoder(payload)
	defer decoders.Put(d)
	_, _ = d.bytes()               // the former ID, which is well formed
	head, _ := msgpack.Marshal(id) // a string cannot fail
	return slices.Replace(payload, 0, len(payload)-len(d.rest()), head...)
}

// A RawRecord is an encoded record split into its parts, which share its memory.
type RawRecord struct {
	ID, Vector, Attachments []byte
}

// SplitRecord finds the parts of an encoded record without decoding them.
func SplitRecord(payload []byte) (raw RawRecord, err error) {
	d := newDecoder(payload)
	defer decoders.Put(d)
	if raw.ID, err = d.bytes(); err == nil {
		raw.Vector, err = d.bytes()
	}
	if err == nil && len(raw.Vector)%4 != 0 {
		err = errors.New("the vector ends within a number")
	}
	if err != nil {
		return RawRecord{}, corrupt("record", err)
	}
	raw.Attachments = d.rest()
	return raw, nil
}

var littleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// Floats decodes the vector, into buffer if that has the capacity.
func (r RawRecord) Floats(buffer []float32) []float32 {
	v := slices.Grow(buffer[:0], len(r.Vector)/4)[:len(r.Vector)/4]
	if littleEndian {
		copy(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v))), len(r.Vector)), r.Vector)
		return v
	}
	for i := range v {
		v[i] = math.Float32frombits(binary.LittleEndian.Uint32(r.Vector[4*i:]))
	}
	return v
}

// Record decodes the whole record, which then shares no memory with the encoded one.
func (r RawRecord) Record() (plugin.Record, error) {
	text, metadata, err := DecodeAttachments(r.Attachments)
	if err != nil {
		return plugin.Record{}, err
	}
	return plugin.Record{ID: string(r.ID), Vector: r.Floats(nil), Text: text, Metadata: metadata}, nil
}

// DecodeAttachments decodes a record's text and metadata.
func DecodeAttachments(attachments []byte) (text string, metadata map[string]any, err error) {
	d := newDecoder(attachments)
	defer decoders.Put(d)
	if text, err = d.string(); err == nil {
		metadata, err = d.fields(1)
	}
	if err == nil && d.in.Len() > 0 {
		err = errors.New("bytes follow the metadata")
	}
	if err != nil {
		return "", nil, corrupt("record", err)
	}
	return text, metadata, nil
}

// A decoder reads msgpack from a slice. Unlike the library's own, it believes no length that the
// bytes left cannot hold.
type decoder struct {
	*msgpack.Decoder
	in   bytes.Reader
	data []byte
}

var decoders = sync.Pool{New: func() any {
	d := new(decoder)
	d.Decoder = msgpack.NewDecoder(&d.in)
	return d
}}

func newDecoder(data []byte) *decoder {
	d := decoders.Get().(*decoder)
	d.data = data
	d.in.Reset(data)
	return d
}

func (d *decoder) rest() []byte { return d.data[len(d.data)-d.in.Len():] }

// length checks the result of decoding a length, which is −1 for nil.
func (d *decoder) length(n int, err error) (int, error) {
	if err == nil && (n < -1 || n > d.in.Len()) {
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

// bytes returns a str or bin value in place.
func (d *decoder) bytes() ([]byte, error) {
	n, err := d.length(d.DecodeBytesLen())
	if n <= 0 || err != nil {
		return nil, err
	}
	value := d.rest()[:n:n]
	_, err = d.in.Seek(int64(n), io.SeekCurrent)
	return value, err
}

func (d *decoder) string() (string, error) {
	value, err := d.bytes()
	return string(value), err
}
