package flatfile

import (
	"errors"
	"io"
	"iter"

	"github.com/bisectdb/bisectdb/plugin"
)

type secondFile struct {
	in *input
	at Position
}

func (*secondFile) join(_ *plugin.Record, err error) error { return err }

func (r *Reader) openSecondFiles() error {
	if r.opts.IDs != "" || r.opts.Metadata != "" {
		return errors.ErrUnsupported
	}
	return nil
}

func openChromem(*input, Options) (*source, error) { return nil, errors.ErrUnsupported }
func openParquet(*input, Options) (*source, error) { return nil, errors.ErrUnsupported }
func openTable(*window, Options) (*source, error)  { return nil, errors.ErrUnsupported }
func writeParquet(io.Writer, iter.Seq2[plugin.Record, error]) (int64, error) {
	return 0, errors.ErrUnsupported
}
