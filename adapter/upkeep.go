package adapter

import (
	"context"
	"time"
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
			c.warn("upkeep", db.call(context.Background(), c.keepUp))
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
	return c.saveIndex(ctx, runningShare)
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

// A reclaimer decides when a store should compact itself.
type reclaimer struct {
	commits   int64     // as of the last survey
	notBefore time.Time // for the next
}

// reclaim compacts the store's files if more than half of them is waste.
func (db *DB) reclaim(ctx context.Context, r *reclaimer) error {
	const (
		leastWaste  = 16 << 20
		fileBytes   = 128 << 10 // what a file counts for, since each Open adds one however little it writes
		surveyShare = 50        // surveys take at most one part in this many of the time
	)
	select {
	case db.compacting <- struct{}{}:
		defer func() { <-db.compacting }()
	default:
		return nil
	}
	start, commits := time.Now(), db.commits.Load()
	if err := db.sweep(); err != nil || commits == r.commits || start.Before(r.notBefore) {
		return err
	}
	used := measure(db.engine().dir)
	size := used.tables + used.values + int64(used.files)*fileBytes
	if r.commits = commits; size < leastWaste {
		return nil
	}
	live, err := db.liveBytes(ctx)
	r.notBefore = start.Add(surveyShare * time.Since(start))
	if err != nil || size < 2*live+leastWaste {
		return err
	}
	if err = db.rewrite(ctx, live); err != nil {
		r.commits, r.notBefore = -1, time.Now().Add(time.Minute+surveyShare*time.Since(start))
	}
	return err
}
