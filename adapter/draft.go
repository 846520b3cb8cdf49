package adapter

import "context"

// A write waits for its rows only if it touches this many records, and has this many bytes, at most.
// Beyond that a second sync hardly shows.
const mostDrafted, mostDraftedBytes = 64, 1 << 20

// A draft is a small write that is held back until its rows are ready, so that one sync serves both.
// The writer's state has it already. Readers stay on the state before.
type draft struct {
	base    *state
	entries []entry // until the next commit takes them
	err     error   // of that commit
}

// suitsDraft reports whether the rows that follow a change are few and quick to make.
func (ch *change) suitsDraft() bool {
	st, size := ch.base, 0
	for _, payload := range ch.payloads {
		size += len(payload)
	}
	return len(ch.added)+len(ch.retired) <= mostDrafted && size <= mostDraftedBytes &&
		st.indexed && st.RowWidth != AllRows && st.Watermark == st.NextKey && st.retired.Len() == 0
}

// commitDrafted commits a change together with the rows that follow it, or alone if those cannot be made.
func (c *Collection) commitDrafted(ctx context.Context, ch *change) error {
	entries, err := c.settle(ch)
	if err != nil {
		return err
	}
	d := &draft{base: c.hold(), entries: entries}
	defer d.base.release()
	c.setDraft(d)
	defer c.setDraft(nil)

	st := ch.base.fork()
	st.drafted = ch.payloads
	c.advance(ctx, ch, st)
	rowsErr := c.followRows(ctx, st.NextKey)
	if d.entries != nil {
		_ = c.commit(ctx, c.newChange()) // it reports through d.err
	}
	if d.err == nil {
		c.warn("updating the rows", rowsErr)
	} else if c.suspect { // Badger could not be read again, and the index has the draft's samples
		st := d.base.fork()
		c.dropIndex(st)
		c.publish(st)
	}
	return d.err
}

func (c *Collection) setDraft(d *draft) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.draft = d
}
