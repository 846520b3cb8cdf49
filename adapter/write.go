package adapter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// Upsert writes records, replacing any with the same ID, and returns their IDs in order. A record
// without an ID gets a UUID, and of several with one ID the last is kept.
//
// A call of any size is all or nothing. When it returns nil the records are on disk and the next
// search sees them. It brings the distance rows up to date too, unless the context ends first,
// or a large [Collection.Load] has left them for [Collection.BuildRows].
func (c *Collection) Upsert(ctx context.Context, records ...plugin.Record) ([]string, error) {
	ids := make([]string, len(records))
	err := c.writing(ctx, func(ctx context.Context) error {
		ch, batch := c.newChange(), make([]encoded, len(records))
		for i, r := range records {
			checked, err := c.check(r, &ch.next.Dimension)
			if err == nil {
				if checked.ID == "" {
					checked.ID = uuid.NewString()
				}
				batch[i], err = c.encode(checked)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", describe(r, i), err)
			}
			ids[i] = checked.ID
		}
		if err := ch.upsert(ctx, batch); err != nil {
			return err
		}
		return c.commitWithRows(ctx, ch)
	})
	if err != nil {
		return nil, err
	}
	return ids, nil
}

// describe names the i-th record of a call in an error.
func describe(r plugin.Record, i int) string {
	if r.ID == "" {
		return fmt.Sprintf("record at index %d", i)
	}
	return fmt.Sprintf("record %.80q", r.ID)
}

// check returns a record with its metadata normalised. A dimension of 0 becomes the record's.
func (c *Collection) check(r plugin.Record, dimension *int) (plugin.Record, error) {
	err := bisect.CheckVector(c.metric, *dimension, r.Vector)
	switch {
	case err != nil:
	case len(r.ID) > plugin.MaxIDBytes:
		err = fmt.Errorf("%w: its ID has %d bytes and the limit is %d", plugin.ErrBadRecord, len(r.ID), plugin.MaxIDBytes)
	case len(r.Text) > c.db.mostRecordBytes:
		err = c.errTooLarge(len(r.Text))
	case !utf8.ValidString(r.ID):
		err = fmt.Errorf("%w: its ID is not valid UTF-8", plugin.ErrBadRecord)
	case !utf8.ValidString(r.Text):
		err = fmt.Errorf("%w: its text is not valid UTF-8", plugin.ErrBadRecord)
	default:
		r.Metadata, err = plugin.NormalizeMetadata(r.Metadata)
	}
	if err == nil {
		*dimension = len(r.Vector)
	}
	return r, err
}

func (c *Collection) errTooLarge(size int) error {
	return fmt.Errorf("%w: it takes %d bytes and the limit is %d", plugin.ErrBadRecord, size, c.db.mostRecordBytes)
}

// An encoded record is ready to be stored, and shares nothing with the caller's.
type encoded struct {
	id       string
	payload  []byte
	metadata map[string]any
	numbered bool // by a load, so its ID is neither stored nor that of another record in its batch
}

// encode takes a record that has been checked.
func (c *Collection) encode(r plugin.Record) (encoded, error) {
	payload, err := codec.EncodeRecord(r)
	if err == nil && len(payload) > c.db.mostRecordBytes {
		err = c.errTooLarge(len(payload))
	}
	return encoded{id: r.ID, payload: payload, metadata: r.Metadata}, err
}

// upsert adds the last of the records with each ID to the change.
func (ch *change) upsert(ctx context.Context, records []encoded) error {
	last := make(map[string]int, len(records))
	for i, r := range records {
		if !r.numbered {
			last[r.id] = i
		}
	}
	var doubtful []string
	for i, r := range records {
		if !r.numbered && last[r.id] == i {
			doubtful = append(doubtful, r.id)
		}
	}
	old, err := ch.keysOf(ctx, doubtful)
	if err != nil {
		return err
	}
	for i, r := range records {
		switch {
		case r.numbered:
			ch.add(r, 0)
		case last[r.id] == i:
			ch.add(r, old[0])
			old = old[1:]
		}
	}
	return nil
}

// commitWithRows commits a change to the records, and has the rows follow. If they cannot be made,
// the write happens without them, and they catch up at the next one.
func (c *Collection) commitWithRows(ctx context.Context, ch *change) error {
	if len(ch.entries) == 0 {
		return nil
	}
	if ch.suitsDraft() {
		return c.commitDrafted(ctx, ch)
	}
	if err := c.commit(ctx, ch); err != nil {
		return err
	}
	target := c.current.NextKey
	if c.current.LoadedTo > c.current.Watermark+mostLoadedToCatchUp {
		target = c.current.Watermark
	}
	c.warn("updating the rows", c.followRows(ctx, target))
	return nil
}

// Delete removes records, all or nothing. IDs that are not stored are ignored.
func (c *Collection) Delete(ctx context.Context, ids ...string) error {
	return c.writing(ctx, func(ctx context.Context) error {
		ch := c.newChange()
		ids := slices.Compact(slices.Sorted(slices.Values(ids)))
		keys, err := ch.keysOf(ctx, ids)
		if err != nil {
			return err
		}
		for i, key := range keys {
			if key != 0 {
				ch.delete(ids[i], key)
			}
		}
		return c.commitWithRows(ctx, ch)
	})
}

// DeleteWhere removes the records that match a filter, all or nothing, and returns their number.
// It refuses the zero filter, so that a filter left unset cannot empty a collection.
func (c *Collection) DeleteWhere(ctx context.Context, filter plugin.Filter) (deleted int, err error) {
	if filter.IsZero() {
		return 0, fmt.Errorf("%w: an empty filter would delete every record; drop the collection instead", plugin.ErrBadFilter)
	}
	err = c.writing(ctx, func(ctx context.Context) error {
		if err := cmp.Or(filter.Validate(), c.provide(ctx, needs{fields: true})); err != nil {
			return err
		}
		ch := c.newChange()
		matching, err := ch.base.matching(ctx, filter)
		if err != nil {
			return err
		}
		keys := slices.Collect(matching.All())
		err = ch.base.rawRecords(keys, func(i int, raw codec.RawRecord) error {
			ch.delete(string(raw.ID), keys[i])
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		deleted = len(keys)
		return c.commitWithRows(ctx, ch)
	})
	if err != nil {
		return 0, err
	}
	return deleted, nil
}

// SetText replaces a record's text, or fails with [plugin.ErrNotFound]. It is much cheaper than an
// Upsert, since the vector and the rows stay as they are.
func (c *Collection) SetText(ctx context.Context, id, text string) error {
	return c.edit(ctx, id, func(r *plugin.Record) { r.Text = text })
}

// SetMetadata replaces all of a record's metadata, as [Collection.SetText] does its text.
func (c *Collection) SetMetadata(ctx context.Context, id string, metadata map[string]any) error {
	return c.edit(ctx, id, func(r *plugin.Record) { r.Metadata = metadata })
}

func (c *Collection) edit(ctx context.Context, id string, modify func(*plugin.Record)) error {
	return c.writing(ctx, func(ctx context.Context) error {
		ch := c.newChange()
		key, record, err := ch.base.lookUp(id)
		if err != nil {
			return err
		}
		modify(&record)
		var edited encoded
		if record, err = c.check(record, &ch.next.Dimension); err == nil {
			edited, err = c.encode(record)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", describe(record, 0), err)
		}
		ch.store(key, edited)
		return c.commit(ctx, ch)
	})
}
