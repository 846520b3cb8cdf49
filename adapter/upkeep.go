package adapter

import (
	"context"
	"errors"
	"time"

	"github.com/bisectdb/bisectdb/plugin"
)

const upkeepInterval = time.Second

// keepUp does the work that no call waits for, until the store is closed.
func (db *DB) keepUp() {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	var r reclaimer
	for {
		select {
		case <-db.closing.Done():
			return
		case <-ticker.C:
		}
		for _, c := range db.opened() {
			if err := db.call(context.Background(), c.keepUp); !errors.Is(err, plugin.ErrNotFound) { // it may be dropped meanwhile
				c.warn("upkeep", err)
			}
		}
		if db.home != nil {
			db.warn("syncing the witness", db.home.witness.sync())
			db.warn("compacting", db.reclaim(db.closing, &r))
		}
	}
}

func (c *Collection) keepUp(ctx context.Context) error {
	c.renewView()
	if err := c.retrain(ctx); err != nil {
		return err
	}
	if c.pace.postpones(c.unsaved.Load()) {
		return nil
	}
	return c.saveIndex(context.WithoutCancel(ctx), runningShare) // Close would only start it again
}

// A savePace holds back the saving of an index that is still growing, since each save turns the one
// before into waste. It does so only for a while, because a crash loses what is unsaved.
type savePace struct {
	unsaved int64 // at the last upkeep
	waited  time.Duration
}

func (p *savePace) postpones(unsaved int64) bool {
	const longestWait = 10 * time.Minute
	growing := unsaved != p.unsaved // training may lower the count
	p.unsaved, p.waited = unsaved, p.waited+upkeepInterval
	if growing && p.waited < longestWait {
		return true
	}
	p.waited = 0
	return false
}

// renewView moves an idle collection to a fresh view. An old one would keep Badger from discarding
// what other collections, or a host, have overwritten since.
func (c *Collection) renewView() {
	select {
	case c.turn <- struct{}{}:
		if c.current != nil && !c.suspect {
			c.publish(newState(c.current.contents, c.db.view()))
		}
		<-c.turn
	default: // the writer will publish one
	}
}
