package flatfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An input is the bytes of a file or stream, with a count of how many were read.
type input struct {
	name   string
	raw    io.Reader
	closer io.Closer
	file   *os.File // nil unless the input can be read more than once
	isDir  bool
	size   int64
	done   atomic.Int64

	stream  *bufio.Reader // set by start: the content, decompressed
	gzipped bool
}

func openInput(path string) (*input, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	in := &input{name: path, raw: f, closer: f}
	switch {
	case info.IsDir():
		in.file, in.isDir = f, true
	case info.Mode().IsRegular():
		in.file, in.size = f, info.Size()
	}
	return in, nil
}

func (in *input) Read(p []byte) (int, error) {
	n, err := in.raw.Read(p)
	in.done.Add(int64(n))
	return n, err
}

func (in *input) start() error {
	bufferBytes := 128 << 10
	if in.file != nil { // a chromem-go directory has a small file for each record
		bufferBytes = int(min(in.size+4096, int64(bufferBytes)))
	}
	in.stream = bufio.NewReaderSize(in, bufferBytes)
	head, err := in.stream.Peek(3)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if in.gzipped = string(head) == "\x1f\x8b\x08"; in.gzipped {
		unzipped, err := gzip.NewReader(in.stream)
		if err != nil {
			return fmt.Errorf("reading gzip: %w", cutShort(err))
		}
		in.stream = bufio.NewReaderSize(unzipped, bufferBytes)
	}
	return nil
}

// seekable reports whether the content can be read at any offset of in.file.
func (in *input) seekable() bool { return in.file != nil && !in.gzipped }

func (in *input) text() *window {
	return &window{r: transform.NewReader(in.stream, unicode.BOMOverride(transform.Nop)), line: 1, newline: '\n'}
}

func (in *input) close() error {
	closer := in.closer
	if in.closer = nil; closer == nil {
		return nil
	}
	return closer.Close()
}

var errCutShort = errors.New("the file is cut short")

// cutShort rewords an end of file where more was due.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}
