package adapter

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/plugin"
)

// A Collection is a set of records with one dimension and one metric.
type Collection struct {
	db     *DB
	name   string
	metric plugin.Metric

	// current is replaced by whoever has the turn, under mu. It is nil once dropped or closed.
	mu      sync.RWMutex
	current *state
	draft   *draft // likewise; while it is set, only the writer sees current

	// turn is held by the one goroutine that may change the collection or what follows here.
	turn  chan struct{}
	index *bisect.Index // the source of current.snapshot
	round round
	// suspect is set from a failed commit until memory has been read from Badger again.
	suspect bool

	saving  sync.Mutex   // held while the index is saved
	unsaved atomic.Int64 // samples that the saved index lacks
	pace    savePace     // upkeep's own
}

var _ plugin.Store = (*Collection)(nil)

func newCollection(db *DB, name string, st *state) *Collection {
	return &Collection{db: db, name: name, metric: st.Metric, current: st, turn: make(chan struct{}, 1)}
}

// Metric returns the collection's metric.
func (c *Collection) Metric() plugin.Metric { return c.metric }

// Info describes a collection.
type Info struct {
	Name      string        `json:"name"`
	Metric    plugin.Metric `json:"metric"`
	Dimension int           `json:"dimension"` // 0 until the first record
	RowWidth  int           `json:"row_width"` // see [FormatRowWidth]
	Records   int           `json:"records"`
	// Waiting counts the records that have no distance row yet: see [Collection.BuildRows].
	Waiting int `json:"waiting"`
}

// MarshalJSON writes a row width of [AllRows] as "all".
func (info Info) MarshalJSON() ([]byte, error) {
	type fields Info // without this method
	if info.RowWidth != AllRows {
		return json.Marshal(fields(info))
	}
	return json.Marshal(struct {
		fields
		RowWidth string `json:"row_width"`
	}{fields(info), FormatRowWidth(AllRows)})
}

// Info describes the collection as it stands.
func (c *Collection) Info() (info Info, err error) {
	err = c.reading(context.Background(), needs{}, func(st *state) error {
		info = Info{c.name, st.Metric, st.Dimension, st.RowWidth, st.Count, st.live.Count(st.Watermark, st.NextKey)}
		return nil
	})
	return info, err
}

// adopt checks settings against the collection's, and fixes the dimension if only they have one.
func (c *Collection) adopt(s settings) error {
	unfixed := false
	err := c.reading(context.Background(), needs{}, func(st *state) error {
		unfixed = st.Dimension == 0
		return s.agreeWith(st.Manifest)
	})
	if err != nil || !unfixed || s.dimension == nil || c.db.readOnly {
		return err
	}
	return c.writing(context.Background(), func(ctx context.Context) error {
		if err := s.agreeWith(c.current.Manifest); err != nil {
			return err
		}
		ch := c.newChange()
		ch.next.Dimension = *s.dimension
		return c.commit(ctx, ch)
	})
}

func (c *Collection) errDropped() error {
	return fmt.Errorf("collection %.80q was dropped: %w", c.name, plugin.ErrNotFound)
}

// needs says which indexes a reader must find in its state.
type needs struct{ vectors, table, fields bool }

// reading calls read with the latest state.
func (c *Collection) reading(ctx context.Context, n needs, read func(*state) error) error {
	if err := c.db.enter(); err != nil {
		return err
	}
	defer c.db.calls.Done()
	st, err := c.acquire(ctx, n)
	if err != nil {
		return err
	}
	defer st.release()
	return read(st)
}

// acquire returns the latest state, which the caller releases.
func (c *Collection) acquire(ctx context.Context, n needs) (*state, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	st := c.hold()
	if st == nil {
		return nil, c.errDropped()
	}
	if (st.indexed || !n.vectors) && (!st.lacksTable() || !n.table) && (st.fields != nil || !n.fields) {
		return st, nil
	}
	st.release()
	err := c.inTurn(ctx, func(ctx context.Context) error {
		err := c.provide(ctx, n)
		if err == nil {
			st = c.hold()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return st, nil
}

// provide makes the indexes that the current state lacks. The caller has the turn.
func (c *Collection) provide(ctx context.Context, n needs) (err error) {
	if n.vectors && !c.current.indexed {
		err = c.loadIndex(ctx)
	}
	if err == nil && n.table && c.current.lacksTable() {
		err = c.loadTable(ctx)
	}
	if err == nil && n.fields && c.current.fields == nil {
		err = c.indexFields(ctx)
	}
	return err
}

func (c *Collection) hold() *state {
	c.mu.RLock()
	defer c.mu.RUnlock()
	st := c.current
	if c.draft != nil {
		st = c.draft.base
	}
	if st != nil {
		st.holders.Add(1)
	}
	return st
}

// publish makes a state the one that calls see. The caller has the turn.
func (c *Collection) publish(st *state) {
	c.mu.Lock()
	old := c.current
	c.current = st
	c.mu.Unlock()
	old.release()
}

// vacate frees the memory of a collection that is dropped or closed, to which users may still refer.
func (c *Collection) vacate() {
	c.index = nil
	c.publish(nil)
}

// inTurn runs work while nothing else can change the collection.
func (c *Collection) inTurn(ctx context.Context, work func(context.Context) error) error {
	return c.db.call(ctx, func(ctx context.Context) error {
		select {
		case c.turn <- struct{}{}:
			defer func() { <-c.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
		if c.current == nil {
			return c.errDropped()
		}
		return work(ctx)
	})
}

// writing is inTurn for work that commits.
func (c *Collection) writing(ctx context.Context, work func(context.Context) error) error {
	return c.inTurn(ctx, func(ctx context.Context) error {
		if c.db.readOnly {
			return plugin.ErrReadOnly
		}
		if err := c.reconcile(ctx); err != nil {
			return err
		}
		return work(ctx)
	})
}

// warn logs the failure of work that will be tried again.
func (c *Collection) warn(doing string, err error) {
	c.db.warn(doing, err, "collection", c.name)
}
