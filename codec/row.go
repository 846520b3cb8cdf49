package codec

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"

	"github.com/bisectdb/bisectdb/bisect"
)

// A row is, with float64s little-endian:
//
//	float64  reach
//	float64  termination threshold
//	then for each neighbour, nearest first:
//	uvarint  key
//	float64  distance
const rowHeaderBytes = 16

// EncodeRow encodes a distance row with its termination threshold.
func EncodeRow(row bisect.Row) []byte {
	out := make([]byte, 0, rowHeaderBytes+11*len(row.Neighbours)+SealBytes)
	out = appendFloat(appendFloat(out, row.Reach), row.Threshold())
	for _, n := range row.Neighbours {
		out = appendFloat(binary.AppendUvarint(out, n.Key), n.Distance)
	}
	return out
}

// DecodeRowHeader decodes a row's reach and termination threshold alone.
func DecodeRowHeader(payload []byte) (reach, threshold float64, err error) {
	if len(payload) < rowHeaderBytes {
		return 0, 0, corrupt("row", io.ErrUnexpectedEOF)
	}
	return float(payload), float(payload[8:]), nil
}

// DecodeRow decodes a distance row.
func DecodeRow(payload []byte) (bisect.Row, error) {
	reach, _, err := DecodeRowHeader(payload)
	if err != nil {
		return bisect.Row{}, err
	}
	row := bisect.Row{Reach: reach, Neighbours: make([]bisect.Neighbour, 0, len(payload)/9)}
	for rest := payload[rowHeaderBytes:]; len(rest) > 0; {
		key, n := binary.Uvarint(rest)
		if n <= 0 || len(rest) < n+8 {
			return bisect.Row{}, corrupt("row", io.ErrUnexpectedEOF)
		}
		row.Neighbours = append(row.Neighbours, bisect.Neighbour{Key: key, Distance: float(rest[n:])})
		rest = rest[n+8:]
	}
	return row, nil
}

func appendFloat(out []byte, x float64) []byte {
	return binary.LittleEndian.AppendUint64(out, math.Float64bits(x))
}

func float(in []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(in)) }

// EncodeTableRow encodes a row of the full table as:
//
//	uvarint  number of runs of keys
//	then for each run:
//	uvarint  keys skipped since the last run, or since 0
//	uvarint  keys in the run
//	then for each key:
//	float32  distance, little-endian
func EncodeTableRow(row bisect.TableRow) []byte {
	out := make([]byte, 0, 16+4*len(row.Keys)+4*len(row.Distances)+SealBytes)
	out = binary.AppendUvarint(out, uint64(len(row.Keys)))
	var end uint64
	for _, run := range row.Keys {
		out = binary.AppendUvarint(binary.AppendUvarint(out, run.First-end), run.Count)
		end = run.First + run.Count
	}
	out, _ = binary.Append(out, binary.LittleEndian, row.Distances) // float32s cannot fail
	return out
}

// DecodeTableRow decodes a row of the full table.
func DecodeTableRow(payload []byte) (row bisect.TableRow, err error) {
	in := bytes.NewBuffer(payload)
	next := func() (n uint64) {
		if err == nil {
			n, err = binary.ReadUvarint(in)
		}
		return n
	}
	var end, keys uint64
	for runs := next(); runs > 0 && err == nil; runs-- {
		run := bisect.KeyRun{First: end + next(), Count: next()}
		row.Keys, end, keys = append(row.Keys, run), run.First+run.Count, keys+run.Count
	}
	if err != nil || in.Len()%4 != 0 || uint64(in.Len()/4) != keys {
		return bisect.TableRow{}, corrupt("table row", io.ErrUnexpectedEOF)
	}
	row.Distances = make([]float32, keys)
	_, err = binary.Decode(in.Bytes(), binary.LittleEndian, row.Distances)
	return row, err
}
