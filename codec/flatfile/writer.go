package flatfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/klauspost/pgzip"

	"github.com/bisectdb/bisectdb/codec/draft"
	"github.com/bisectdb/bisectdb/plugin"
)

const exportMode = 0o666 // as os.Create gives, before the umask

// Write writes records to w as [JSONL], [CSV] or [Parquet], and returns how many it wrote.
// It stops at the first error, of the records or of w.
func Write(w io.Writer, format Format, records iter.Seq2[plugin.Record, error]) (int64, error) {
	format, err := format.canonical()
	if err != nil {
		return 0, err
	}
	switch format {
	case JSONL:
		return writeLines(w, "", records, appendJSONRecord)
	case CSV:
		return writeLines(w, csvHeader, records, appendCSVRecord)
	case Parquet:
		return writeParquet(w, records)
	case NPY:
		return 0, errors.New("npy needs a file's name, since its IDs go into a second file")
	}
	return 0, fmt.Errorf("cannot write the format %q: choose jsonl, csv, parquet or npy", format)
}

// WriteFile writes records to path and returns how many it wrote. An empty format is taken from
// the name: .jsonl, .csv, .parquet or .npy, the first two with an optional .gz. An [NPY] file
// holds only the vectors, and their IDs go to [IDsPath].
//
// The file takes its name, replacing any other, only when it is complete and synced. After an
// error, a file that was there is unchanged.
func WriteFile(path string, format Format, records iter.Seq2[plugin.Record, error]) (n int64, err error) {
	if ext := extension(path); format == "" && ext != "tsv" {
		format = formatNames[ext]
	}
	if format, err = format.canonical(); err != nil {
		return 0, err
	}
	zipped := strings.EqualFold(filepath.Ext(path), ".gz")
	if format != JSONL && format != CSV && (zipped || format != Parquet && format != NPY) {
		return 0, fmt.Errorf("%s: cannot write this kind of file: name it .jsonl, .csv, .parquet, .npy, .jsonl.gz or .csv.gz", path)
	}
	file, err := draft.Create(path, exportMode)
	if err != nil {
		return 0, err
	}
	defer file.Discard()
	switch {
	case format == NPY:
		return writeNPY(file, IDsPath(path), records)
	case zipped:
		n, err = writeZipped(file, format, records)
	default:
		n, err = Write(file, format, records)
	}
	if err != nil {
		return 0, err
	}
	return n, draft.Publish(file)
}

// writeZipped compresses on all cores.
func writeZipped(w io.Writer, format Format, records iter.Seq2[plugin.Record, error]) (n int64, err error) {
	zipper := pgzip.NewWriter(w)
	zipper.ModTime = time.Unix(0, 0) // which gzip takes for none
	defer func() { err = cmp.Or(err, zipper.Close()) }()
	return Write(zipper, format, records)
}

// writeEach passes write the records that could be read back.
func writeEach(records iter.Seq2[plugin.Record, error], write func(plugin.Record) error) (n int64, _ error) {
	for record, err := range records {
		if err != nil {
			return n, err
		}
		switch err = errors.Unwrap(checkVector(record.Vector)); {
		case err != nil:
		case !utf8.ValidString(record.ID) || !utf8.ValidString(record.Text):
			err = errors.New("the ID or the text is not valid UTF-8")
		default:
			err = write(record)
		}
		if err != nil {
			return n, fmt.Errorf("writing record %s: %w", quote(record.ID), err)
		}
		n++
	}
	return n, nil
}
