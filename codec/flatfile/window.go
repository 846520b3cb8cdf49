package flatfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// maxRowBytes limits a row of text. It leaves room for the largest record, with escapes.
const maxRowBytes = 128 << 20

var errRowTooLong = fmt.Errorf("the row is longer than %d MB: is a quote or a bracket left open?", maxRowBytes>>20)

// A window is the unread part of a text, of which its user sees as much as it asks for.
// Slices of it are valid until the next call of more.
type window struct {
	r       io.Reader
	buf     []byte
	unread  []byte
	line    int64 // of the first unread byte
	newline byte
	// plainQuotes says that a quote in a table is a character like any other.
	plainQuotes bool
	err         error // why nothing follows unread
}

func (w *window) atEnd() bool { return errors.Is(w.err, io.EOF) }

// more extends the window, doubling it when it is full so that rescanning a long row stays linear.
// Reaching the end is no error; asking again there is.
func (w *window) more() error {
	if w.err != nil {
		return w.err
	}
	if len(w.unread) >= maxRowBytes {
		return errRowTooLong
	}
	if size := min(max(2*len(w.unread), 64<<10), maxRowBytes); size > len(w.buf) {
		w.buf = make([]byte, size)
	}
	n := copy(w.buf, w.unread)
	for n < len(w.buf) && w.err == nil {
		var read int
		read, w.err = w.r.Read(w.buf[n:])
		n += read
	}
	if errors.Is(w.err, io.ErrUnexpectedEOF) {
		w.err = errCutShort
	}
	w.unread = w.buf[:n]
	return nil
}

// take consumes n bytes.
func (w *window) take(n int) []byte {
	taken := w.unread[:n]
	w.unread = w.unread[n:]
	w.line += int64(bytes.Count(taken, []byte{w.newline}))
	return taken
}

// sample returns the start of the text without consuming it, and settles how its lines end.
func (w *window) sample() ([]byte, error) {
	const enoughBytes, enoughLines, mostBytes = 256 << 10, 50, 16 << 20
	for w.err == nil && len(w.unread) < mostBytes &&
		(len(w.unread) < enoughBytes || bytes.Count(w.unread, []byte{'\n'}) < enoughLines) {
		if err := w.more(); err != nil {
			return nil, err
		}
	}
	if len(w.unread) == 0 && !w.atEnd() {
		return nil, w.err
	}
	if bytes.IndexByte(w.unread, '\n') < 0 && bytes.IndexByte(w.unread, '\r') >= 0 {
		w.newline = '\r'
	}
	return w.unread, nil
}

var errBeyondSample = errors.New("no row of data ends in the first 16 MB: is a quote left open?")

// preview returns a window on what w holds now. It ends in io.EOF only if w does.
func (w *window) preview() *window {
	p := *w
	if p.err == nil {
		p.err = errBeyondSample
	}
	return &p
}

// nextLine returns the next line without its ending, or io.EOF.
func (w *window) nextLine(at *Position) ([]byte, error) {
	at.Line = w.line
	for {
		if i := bytes.IndexByte(w.unread, w.newline); i >= 0 {
			return bytes.TrimRight(w.take(i+1), "\r\n"), nil
		}
		if w.atEnd() && len(w.unread) > 0 {
			return bytes.TrimRight(w.take(len(w.unread)), "\r"), nil
		}
		if err := w.more(); err != nil {
			return nil, err
		}
	}
}

// nextFilledLine is nextLine without blank lines and padding.
func (w *window) nextFilledLine(at *Position) ([]byte, error) {
	for {
		line, err := w.nextLine(at)
		if line = trim(line); err != nil || len(line) > 0 {
			return line, err
		}
	}
}

// isCommentLine also takes the fence around text that was copied from Markdown.
func isCommentLine(b []byte) bool {
	return bytes.HasPrefix(b, []byte("#")) || bytes.HasPrefix(b, []byte("//")) || bytes.HasPrefix(b, []byte("```"))
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

// skipSpace returns the index of the first byte from i on that is not white space.
func skipSpace(b []byte, i int) int {
	for i < len(b) && isSpace(b[i]) {
		i++
	}
	return i
}

// trim removes ASCII white space only: to GloVe, a no-break space is a word.
func trim(b []byte) []byte {
	b = b[skipSpace(b, 0):]
	for len(b) > 0 && isSpace(b[len(b)-1]) {
		b = b[:len(b)-1]
	}
	return b
}
