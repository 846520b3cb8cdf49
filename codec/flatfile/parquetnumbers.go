package flatfile

import (
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"
)

// parquetNumbers reads a field as coordinates. It looks at the field's type once, since that costs
// many times what a coordinate does.
type parquetNumbers struct {
	leaf           parquet.Type
	isList         bool
	isHalf         bool
	isPlainInteger bool // any integers need no scaling, and can be read as signed
}

func numbersOf(field parquet.Node) parquetNumbers {
	n := parquetNumbers{leaf: firstLeaf(field).Type(), isList: isNumberList(field)}
	switch logical := logicalType(n.leaf).(type) {
	case nil:
		n.isPlainInteger = true
	case *format.IntType:
		n.isPlainInteger = logical.IsSigned || logical.BitWidth < 32
	case *format.Float16Type:
		n.isHalf = true
	}
	return n
}

func (n parquetNumbers) convert(vector []float32, values []parquet.Value) error {
	for i := range values {
		switch v := &values[i]; {
		case v.Kind() == parquet.Float:
			vector[i] = v.Float()
		case v.Kind() == parquet.Double:
			vector[i] = float32(v.Double())
		case v.Kind() == parquet.Int32 && n.isPlainInteger:
			vector[i] = float32(v.Int32())
		case v.Kind() == parquet.Int64 && n.isPlainInteger:
			vector[i] = float32(v.Int64())
		case v.Kind() == parquet.FixedLenByteArray && n.isHalf:
			vector[i] = halfFloat(v.ByteArray())
		default:
			switch number := scalar(n.leaf, *v).(type) {
			case int64:
				vector[i] = float32(number)
			case uint64:
				vector[i] = float32(number)
			case float64:
				vector[i] = float32(number)
			default:
				return errors.New("a coordinate is missing or is not a number")
			}
		}
	}
	return nil
}

func halfFloat(b []byte) float32 { return float16.Frombits(le.Uint16(b)).Float32() }

func firstLeaf(node parquet.Node) parquet.Node {
	for !node.Leaf() {
		node = node.Fields()[0]
	}
	return node
}

// isNumberList reports whether a field is one flat list of numbers, in any of Parquet's spellings.
func isNumberList(node parquet.Node) bool {
	lists := 0
	for ; ; node = node.Fields()[0] {
		if node.Repeated() {
			lists++
		}
		if node.Leaf() || len(node.Fields()) != 1 {
			break
		}
	}
	if !node.Leaf() || lists != 1 {
		return false
	}
	switch logicalType(node.Type()).(type) {
	case *format.Float16Type, *format.IntType, *format.DecimalType:
		return true
	case nil:
		return slices.Contains([]parquet.Kind{parquet.Float, parquet.Double, parquet.Int32, parquet.Int64}, node.Type().Kind())
	}
	return false
}
