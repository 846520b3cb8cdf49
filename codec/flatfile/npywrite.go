package flatfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/bisectdb/bisectdb/codec/draft"
	"github.com/bisectdb/bisectdb/plugin"
)

// IDsPath is where [WriteFile] puts the IDs of a .npy file: "vectors.ids.txt" for "vectors.npy".
// It has an ID on each line, and is read with [Options.IDs]. An ID that a plain line would not
// keep, such as one with a line break, is written as a JSON string.
func IDsPath(path string) string {
	return strings.TrimSuffix(path, filepath.Ext(path)) + ".ids.txt"
}

// npyHeaderFor has the same length for any shape, so that it can be filled in last.
func npyHeaderFor(rows int64, dim int) []byte {
	const length = 128 - 10
	dict := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }", rows, dim)
	return fmt.Appendf(le.AppendUint16([]byte(npyMagic+"\x01\x00"), length), "%-*s\n", length-1, dict)
}

func writeNPY(file *draft.File, idsPath string, records iter.Seq2[plugin.Record, error]) (int64, error) {
	idFile, err := draft.Create(idsPath, exportMode)
	if err != nil {
		return 0, err
	}
	defer idFile.Discard()
	vectors, ids := bufio.NewWriterSize(file, 256<<10), bufio.NewWriter(idFile)
	_, _ = vectors.Write(npyHeaderFor(0, 0)) // a bufio.Writer keeps its error for the next call
	dim := 0
	var row []byte
	n, err := writeEach(records, func(record plugin.Record) error {
		if dim != 0 && len(record.Vector) != dim {
			return fmt.Errorf("it has %d numbers, and those before it have %d", len(record.Vector), dim)
		}
		dim, row = len(record.Vector), row[:0]
		for _, f := range record.Vector {
			row = le.AppendUint32(row, math.Float32bits(f))
		}
		_, vectorErr := vectors.Write(row)
		_, idErr := ids.Write(append(appendIDLine(ids.AvailableBuffer(), record.ID), '\n'))
		return cmp.Or(vectorErr, idErr)
	})
	if err = cmp.Or(err, vectors.Flush()); err != nil {
		return 0, err
	}
	_, err = file.WriteAt(npyHeaderFor(n, dim), 0)
	if err = errors.Join(err, ids.Flush()); err != nil {
		return 0, err
	}
	return n, draft.Publish(idFile, file)
}

func appendIDLine(b []byte, id string) []byte {
	if id == "" || isUsualName(id) || id[0] == '"' || strings.TrimSpace(id) != id || strings.ContainsFunc(id, unicode.IsControl) || strings.HasPrefix(id, "\ufeff") {
		return appendString(b, id)
	}
	return append(b, id...)
}
