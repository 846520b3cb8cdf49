package codec

import (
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
