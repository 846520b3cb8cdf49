package adapter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// A collection of width AllRows is an ordinary one, whose near rows hold the thresholds, with a
// table row for each record below the watermark besides. While any record waits for its rows, the
// default index answers instead of the table.

// A tableWriter is the source of a collection's table snapshots. Only whoever has the turn uses it.
type tableWriter struct {
	*bisect.Table
	unstored []uint64 // keys whose rows were measured, being new, missing or damaged
}

// nearWidth is how many neighbours a record's near row keeps.
func (c *contents) nearWidth() int {
	if c.RowWidth == AllRows {
		return DefaultRowWidth
	}
	return c.RowWidth
}

// checkRoom refuses more records than a full table can take.
func (c *contents) checkRoom() error {
	if c.RowWidth != AllRows || c.Count <= MaxAllRowsRecords {
		return nil
	}
	return fmt.Errorf("%w: a collection with row width all holds at most %d records, and this write would make %d: "+
		"use a collection with the default row width, which gives the same answers and has no such limit",
		plugin.ErrSettings, MaxAllRowsRecords, c.Count)
}

// lacksTable reports whether a search should use the table, and it has not been read yet.
func (c *contents) lacksTable() bool {
	return c.RowWidth == AllRows && c.table == nil && c.Count > 0 && c.Watermark == c.NextKey
}

// loadTable gives the current state its table. The caller has the turn.
func (c *Collection) loadTable(ctx context.Context) error {
	table, err := bisect.NewTable(c.metric, c.current.Dimension)
	if err != nil {
		return err
	}
	w := &tableWriter{Table: table}
	if err := w.extend(ctx, c.current, c.current.Watermark); err != nil {
		return err
	}
	st := c.current.fork()
	st.tableWriter, st.table = w, w.Snapshot()
	c.publish(st)
	return nil
}

// extend adds the live records below limit that the table lacks.
func (w *tableWriter) extend(ctx context.Context, st *state, limit uint64) error {
	measured, err := w.Add(ctx, st, slices.Collect(st.live.Between(w.LastKey()+1, limit)), st.tableRow)
	w.unstored = append(w.unstored, measured...)
	return err
}

// tableRow reads a record's row of the table, or returns the zero row if it is missing or damaged.
func (st *state) tableRow(key uint64) (row bisect.TableRow, err error) {
	err = st.get(st.space.key(tableKind, key), func(payload []byte) error {
		row, err = codec.DecodeTableRow(payload)
		return err
	})
	if errors.Is(err, errAbsent) || errors.Is(err, plugin.ErrCorrupt) {
		return bisect.TableRow{}, nil
	}
	return row, err
}

// followTable stores the table rows of the records below a watermark that is about to be committed.
// Each is true by itself, so they need no transaction in common. The caller has the turn.
func (c *Collection) followTable(ctx context.Context, watermark uint64) error {
	if c.current.RowWidth != AllRows || c.current.table == nil && watermark == c.current.Watermark {
		return nil
	}
	if c.current.table == nil {
		if err := c.loadTable(ctx); err != nil {
			return err
		}
	}
	w := c.current.tableWriter
	if err := w.extend(ctx, c.current, watermark); err != nil {
		return err
	}
	if c.db.engine().dir == "" { // a second copy in RAM would serve nothing
		w.unstored = nil
	}
	const rowsPerWrite = 256
	for table := w.Snapshot(); len(w.unstored) > 0; {
		keys := w.unstored[:min(rowsPerWrite, len(w.unstored))]
		var entries []entry
		for _, key := range keys {
			row, live := table.Row(key)
			// A row too large for a host's Badger options is measured again at each opening.
			if payload := codec.EncodeTableRow(row); live && len(payload) <= min(c.db.mostRecordBytes, c.db.chunkBytes) {
				entries = append(entries, put(c.current.space.key(tableKind, key), payload))
			}
		}
		if err := c.db.write(ctx, entries...); err != nil {
			return err
		}
		w.unstored = w.unstored[len(keys):]
	}
	return nil
}
