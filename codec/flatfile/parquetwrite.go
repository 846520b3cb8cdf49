package flatfile

import (
	"io"
	"iter"

	"github.com/parquet-go/parquet-go"

	"github.com/bisectdb/bisectdb/plugin"
)

// A parquetRecord keeps the metadata as JSON text, since records need not share keys or types.
type parquetRecord struct {
	ID       string    `parquet:"id"`
	Vector   []float32 `parquet:"vector,list"`
	Text     string    `parquet:"text"`
	Metadata string    `parquet:"metadata"`
}

func writeParquet(w io.Writer, records iter.Seq2[plugin.Record, error]) (int64, error) {
	const groupBytes = 32 << 20 // a row group is held in memory until it is written
	out := parquet.NewGenericWriter[parquetRecord](w, parquet.Compression(&parquet.Snappy))
	held := 0
	n, err := writeEach(records, func(record plugin.Record) error {
		metadata, err := appendValue(nil, record.Metadata, 0)
		if err != nil {
			return err
		}
		if _, err := out.Write([]parquetRecord{{record.ID, record.Vector, record.Text, string(metadata)}}); err != nil {
			return err
		}
		if held += len(record.ID) + 4*len(record.Vector) + len(record.Text) + len(metadata); held < groupBytes {
			return nil
		}
		held = 0
		return out.Flush()
	})
	if err != nil {
		return n, err
	}
	return n, out.Close()
}
