package flatfile

import (
	"bufio"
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
	ids := bufio.NewWriter(idFile)
	dim := 0
	n, err := writeLines(file, string(npyHeaderFor(0, 0)), records, func(b []byte, record plugin.Record) ([]byte, error) {
		if dim != 0 && len(record.Vector) != dim {
			return nil, fmt.Errorf("it has %d numbers, and those before it have %d", len(record.Vector), dim)
		}
		dim = len(record.Vector)
		for _, f := range record.Vector {
			b = le.AppendUint32(b, math.Float32bits(f))
		}
		_, err := ids.Write(append(appendIDLine(ids.AvailableBuffer(), record.ID), '\n'))
		return b, err
	})
	if err != nil {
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
