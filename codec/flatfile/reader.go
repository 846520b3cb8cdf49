package flatfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/bisectdb/bisectdb/plugin"
)

// A source is an open file of one format.
type source struct {
	mapping Mapping
	// next reads a record and notes where it is in at. It returns io.EOF at the end.
	next func(at *Position) (plugin.Record, error)
	rows int64 // how many rows there are, if the file says so; otherwise 0
	// preview is set where any row can be read without those before it.
	preview plugin.Preview
	// skim is set where rows can be passed over cheaply. Use either it or next: they share a place in the file.
	skim skimmer

	collections []string
	choose      func(collection string) (*source, error)
	files       []string // for a directory: the files that hold the records
}

// A Reader streams the records of one file. Only Progress and Preview may run alongside other
// calls, and neither alongside Select.
type Reader struct {
	in      *input
	opts    Options
	src     *source
	seconds []*secondFile
	at      Position
	ended   bool
	digest  []byte // of a file's content, kept for its other collections
}

// Open opens a file, or a chromem-go directory, and reads enough to settle its mapping.
func Open(path string, opts Options) (*Reader, error) {
	in, err := openInput(path)
	if err != nil {
		return nil, err
	}
	return newReader(in, opts)
}

// NewReader is like [Open] for a stream such as standard input, which it never closes. The name
// appears in errors, and its extension hints at the format. Parquet and Fortran-order .npy
// cannot be read from a stream.
func NewReader(r io.Reader, name string, opts Options) (*Reader, error) {
	return newReader(&input{name: name, raw: r}, opts)
}

func newReader(in *input, opts Options) (*Reader, error) {
	r := &Reader{in: in, opts: opts, at: Position{File: in.name}}
	var err error
	if r.src, err = openSource(in, opts); err != nil {
		err = fmt.Errorf("%s: %w", in.name, err)
	} else {
		err = r.openSecondFiles()
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Mapping says how the file is being read.
func (r *Reader) Mapping() Mapping { return r.src.mapping }

// Collections lists the collections of a chromem-go source, sorted. It is nil for other formats.
// To read one of several, call [Reader.Select] or set [Options.Collection].
func (r *Reader) Collections() []string { return r.src.collections }

// Select turns the Reader to the start of one of its [Reader.Collections], without decoding an
// export again.
func (r *Reader) Select(collection string) error {
	if r.src.choose == nil || len(r.seconds) > 0 {
		return fmt.Errorf("%s: only a chromem-go source, with no second file, has collections to select", r.in.name)
	}
	src, err := r.src.choose(collection)
	if err != nil {
		return fmt.Errorf("%s: %w", r.in.name, err)
	}
	r.src, r.at, r.ended = src, Position{File: r.in.name}, false
	return nil
}

// Records yields the records in the file's order, and the caller owns them. Records of a file
// without IDs have an empty ID. After a [*RowError] the caller may carry on; any other error
// is the last thing yielded. The file is read once: a second loop goes on where the first stopped.
func (r *Reader) Records() iter.Seq2[plugin.Record, error] {
	return func(yield func(plugin.Record, error) bool) {
		for !r.ended {
			record, err := r.next()
			if err != nil {
				record = plugin.Record{}
				r.ended = !isRowError(err)
			}
			if errors.Is(err, io.EOF) || !yield(record, err) {
				return
			}
		}
	}
}

func (r *Reader) next() (plugin.Record, error) {
	record, err := r.src.next(&r.at)
	if err == nil {
		err = checkVector(record.Vector)
	}
	err = locate(err, r.at)
	for _, second := range r.seconds {
		err = second.join(&record, err)
	}
	return record, err
}

// locate adds the position to an error of a source.
func locate(err error, at Position) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	if bad, ok := errors.AsType[*RowError](err); ok {
		bad.Position = at
		return err
	}
	return fmt.Errorf("%s: %w", at, err)
}

func isRowError(err error) bool {
	_, ok := errors.AsType[*RowError](err)
	return ok
}

// Position says where the record last yielded begins.
func (r *Reader) Position() Position { return r.at }

// Progress says how many of the file's bytes have been read, as it is on disk. The total is 0
// for a stream. It is safe to call from any goroutine.
func (r *Reader) Progress() (done, total int64) {
	done, total = r.in.done.Load(), r.in.size
	if total > 0 {
		done = min(done, total)
	}
	return done, total
}

// Fingerprint identifies an import by the content of its files and by its mapping, whatever
// the files are called. It reads them through, without disturbing Records. A stream's is empty.
func (r *Reader) Fingerprint() (string, error) {
	if r.in.file == nil {
		return "", nil
	}
	paths := []string{r.in.name}
	if r.in.isDir {
		paths = r.src.files
	}
	for _, second := range r.seconds {
		paths = append(paths, second.at.File)
	}
	if r.digest == nil || r.in.isDir {
		var err error
		if r.digest, err = digestFiles(paths); err != nil {
			return "", err
		}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %x", r.src.mapping, r.src.mapping.Metadata, r.digest))
	return hex.EncodeToString(sum[:]), nil
}

func digestFiles(paths []string) ([]byte, error) {
	sum := sha256.New()
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		n, err := io.Copy(sum, f)
		if err = errors.Join(err, f.Close()); err != nil {
			return nil, err
		}
		fmt.Fprintf(sum, "\n%d\n", n)
	}
	return sum.Sum(nil), nil
}

// Close releases the files that the Reader opened.
func (r *Reader) Close() error {
	r.ended = true
	err := r.in.close()
	for _, second := range r.seconds {
		err = errors.Join(err, second.in.close())
	}
	return err
}
