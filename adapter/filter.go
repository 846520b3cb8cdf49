package adapter

import (
	"context"
	"slices"

	"github.com/bisectdb/bisectdb/adapter/internal/metaindex"
	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// indexFields gives the current state its metadata index. The caller has the turn.
func (c *Collection) indexFields(ctx context.Context) error {
	st := c.current
	var fields metaindex.Index
	for keys := range slices.Chunk(slices.Collect(st.live.Between(firstKey, st.NextKey)), 1<<16) {
		changes := make([]metaindex.Change, len(keys))
		err := st.rawRecords(keys, func(i int, raw codec.RawRecord) (err error) {
			changes[i].Key = keys[i]
			if _, changes[i].Metadata, err = codec.DecodeAttachments(raw.Attachments); err != nil {
				return err
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		fields = fields.Apply(changes...)
	}
	st = st.fork()
	st.fields = &fields
	c.publish(st)
	return nil
}

// matching returns the keys of the records that pass a filter, listed in ascending order. The
// state must have its metadata index.
func (st *state) matching(ctx context.Context, filter plugin.Filter) (bisect.KeySet, error) {
	return st.fields.Select(ctx, filter, func(key uint64) (text string, metadata map[string]any, err error) {
		err = st.rawRecord(key, func(raw codec.RawRecord) error {
			text, metadata, err = codec.DecodeAttachments(raw.Attachments)
			return err
		})
		return text, metadata, err
	})
}
