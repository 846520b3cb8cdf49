package flatfile

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/bisectdb/bisectdb/plugin"
)

func logicalType(t parquet.Type) format.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil && logical.Value != nil {
		return logical.Value
	}
	if t.PhysicalType() != nil && t.Kind() == parquet.FixedLenByteArray && t.Length() == 2 { // the library drops this annotation
		return &format.Float16Type{}
	}
	return nil
}

func countLeaves(node parquet.Node) (n int) {
	if node.Leaf() {
		return 1
	}
	for _, field := range node.Fields() {
		n += countLeaves(field)
	}
	return n
}

// levels counts the optional or repeated, the repeated, and all the nodes above a node.
type levels struct{ definition, repetition, depth int }

// assemble rebuilds a node's value, in the types of metadata, from the values of its leaves.
// The library can do so only into Go types that are known beforehand.
func assemble(node parquet.Node, leaves [][]parquet.Value, above levels) (any, error) {
	if above.depth++; above.depth > 2*plugin.MaxMetadataDepth {
		return nil, fmt.Errorf("the metadata is nested more than %d deep", plugin.MaxMetadataDepth)
	}
	if !node.Required() {
		above.definition++
	}
	present := leaves[0][0].DefinitionLevel() >= above.definition
	if !node.Repeated() {
		if !present {
			return nil, nil
		}
		return assemblePresent(node, leaves, above)
	}
	above.repetition++
	list := []any{}
	rest, element := slices.Clone(leaves), make([][]parquet.Value, len(leaves))
	for present && len(rest[0]) > 0 {
		for i, values := range rest {
			end := 1
			for end < len(values) && values[end].RepetitionLevel() > above.repetition {
				end++
			}
			element[i], rest[i] = values[:end], values[end:]
		}
		value, err := assemblePresent(node, element, above)
		if err != nil {
			return nil, err
		}
		list = append(list, value)
	}
	return list, nil
}

func assemblePresent(node parquet.Node, leaves [][]parquet.Value, at levels) (_ any, err error) {
	if node.Leaf() {
		return scalar(node.Type(), leaves[0][0]), nil
	}
	fields := node.Fields()
	object := make(map[string]any, len(fields))
	for _, field := range fields {
		n := countLeaves(field)
		if object[field.Name()], err = assemble(field, leaves[:n], at); err != nil {
			return nil, err
		}
		leaves = leaves[n:]
	}
	entries, isList := object[fields[0].Name()].([]any)
	if !isList || len(fields) != 1 {
		return object, nil
	}
	// Lists and maps are groups around a repeated group, which holds each element or pair.
	inner := fields[0].Fields()
	switch logicalType(node.Type()).(type) {
	case *format.ListType:
		for i := 0; i < len(entries) && len(inner) == 1; i++ {
			entries[i] = entries[i].(map[string]any)[inner[0].Name()]
		}
		return entries, nil
	case *format.MapType:
		clear(object)
		for _, entry := range entries {
			pair := entry.(map[string]any)
			object[fmt.Sprint(pair["key"])] = pair["value"]
		}
	}
	return object, nil
}

// scalar converts a leaf's value. Times become text that sorts, binary data becomes base64, and
// NaN, which pandas writes for a missing number, becomes nil.
func scalar(t parquet.Type, v parquet.Value) any {
	if v.IsNull() {
		return nil
	}
	logical := logicalType(t)
	switch v.Kind() {
	case parquet.Boolean:
		return v.Boolean()
	case parquet.Int32:
		if integer, ok := logical.(*format.IntType); ok && !integer.IsSigned {
			return int64(v.Uint32())
		}
		return annotatedInteger(logical, int64(v.Int32()))
	case parquet.Int64:
		return annotatedInteger(logical, v.Int64())
	case parquet.Int96: // Spark's timestamps: nanoseconds, then a Julian day
		const unixEpochDay = 2_440_588
		i := v.Int96()
		return timeValue(time.Unix((int64(i[2])-unixEpochDay)*24*60*60, int64(i[1])<<32|int64(i[0])))
	case parquet.Float:
		return floatValue(float64(v.Float()))
	case parquet.Double:
		return floatValue(v.Double())
	}
	b := v.ByteArray()
	switch logical := logical.(type) {
	case *format.Float16Type:
		return floatValue(float64(halfFloat(b)))
	case *format.UUIDType:
		return uuid.UUID(b).String()
	case *format.DecimalType:
		unscaled := new(big.Int).SetBytes(b)
		if len(b) > 0 && b[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
		return decimalValue(unscaled.String(), logical.Scale)
	case nil:
		if !utf8.Valid(b) {
			return base64.StdEncoding.EncodeToString(b)
		}
	}
	return string(b)
}

func annotatedInteger(logical format.LogicalTypeValue, i int64) any {
	switch logical := logical.(type) {
	case *format.IntType:
		if !logical.IsSigned && i < 0 {
			return uint64(i)
		}
	case *format.DateType:
		return time.Unix(i*24*60*60, 0).UTC().Format(time.DateOnly)
	case *format.DecimalType:
		return decimalValue(strconv.FormatInt(i, 10), logical.Scale)
	case *format.TimestampType:
		switch logical.Unit.Value.(type) {
		case *format.MilliSeconds:
			return timeValue(time.UnixMilli(i))
		case *format.MicroSeconds:
			return timeValue(time.UnixMicro(i))
		}
		return timeValue(time.Unix(0, i))
	}
	return i
}

// timeValue spells a time as the store and its filters do.
func timeValue(t time.Time) any {
	normal, err := plugin.NormalizeMetadata(map[string]any{"time": t})
	if err != nil {
		return t.UTC().String()
	}
	return normal["time"]
}

func floatValue(f float64) any {
	switch {
	case math.IsNaN(f):
		return nil
	case math.IsInf(f, 0):
		return strconv.FormatFloat(f, 'g', -1, 64)
	}
	return f
}

func decimalValue(unscaled string, scale int32) any {
	if scale != 0 {
		unscaled += "e" + strconv.Itoa(-int(scale))
	}
	if number, err := decodeNumber(unscaled); err == nil {
		return number
	}
	return unscaled
}
