package adapter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/bisectdb/bisectdb/adapter/internal/badgerfile"
	"github.com/bisectdb/bisectdb/plugin"
)

// Repair checks the store in a directory, which must not be open, and rebuilds it if it is damaged,
// even so badly that it cannot be opened. It keeps every intact record, lists the lost ones, and
// makes the rows and indexes afresh. It needs free space for a copy of the records, and sets the
// damaged files aside, with a copy of its report, rather than change them. If it is interrupted, run
// it again.
func Repair(ctx context.Context, dir string) (Report, error) {
	report, err := repair(ctx, dir)
	if err != nil {
		err = fmt.Errorf("repair %q: %w", dir, err)
	}
	return report, err
}

func repair(ctx context.Context, dir string) (report Report, err error) {
	db, err := open(dir, newOptions([]Option{ReadOnly()}))
	if err == nil {
		report, err = db.Check(ctx)
		err = errors.Join(err, db.Close())
	} else if errors.Is(err, plugin.ErrCorrupt) {
		report.Damage = []Damage{{Problem: err.Error()}}
	}
	if !errors.Is(err, plugin.ErrCorrupt) {
		return report, err
	}
	home, err := lockDirectory(dir, false)
	if err != nil {
		return report, err
	}
	report.Records = 0
	hadRows, err := home.rebuild(ctx, &report)
	if err = errors.Join(err, home.release()); err != nil {
		return report, err
	}
	return report, eachCollectionIn(dir, func(c *Collection) error {
		if hadRows[c.name] {
			return c.BuildRows(ctx, nil)
		}
		return c.writing(ctx, c.mend)
	})
}

// eachCollectionIn opens a store, visits its collections and closes it.
func eachCollectionIn(dir string, visit func(*Collection) error) error {
	db, err := open(dir, newOptions([]Option{MustExist()}))
	if err != nil {
		return err
	}
	return errors.Join(db.eachCollection(visit), db.Close())
}

// rebuild puts in force a new generation that holds what can be salvaged of the present one. It
// returns which collections had all their rows.
func (d *directory) rebuild(ctx context.Context, report *Report) (hadRows map[string]bool, err error) {
	present := generations(d.path)
	err = d.witness.open(d.path, true)
	if err != nil && (!errors.Is(err, plugin.ErrCorrupt) || len(present) == 0) {
		return nil, err
	}
	number := d.nextGeneration()
	if len(present) > 0 && !slices.Contains(present, d.witness.generation) {
		// Any generation but the first may be a copy that was never finished. So may the first, if
		// the witness names another.
		report.Incomplete = err == nil || len(present) > 1
		d.witness.generation, d.witness.version = present[0], 0
	}
	found, err := badgerfile.Inspect(d.generation(d.witness.generation), d.witness.version)
	if err != nil {
		return nil, err
	}
	salvage, err := found.Salvage()
	if err != nil {
		return nil, err
	}
	defer salvage.Close()
	report.Incomplete = report.Incomplete || salvage.Gaps
	s := &salvager{Salvage: salvage, root: rootKeyspace(""), report: report, hadRows: map[string]bool{}}
	version, err := writeGeneration(ctx, d.generation(number), newOptions(nil), s.run)
	if err == nil {
		err = saveReport(d.aside(number), *report)
	}
	if err == nil {
		err = d.establish(number, version)
	}
	if err != nil {
		return nil, err
	}
	report.SetAside = d.aside(number)
	return s.hadRows, d.clearOtherGenerations()
}

// saveReport keeps the list of lost records, which a repair that is killed could not return.
func saveReport(dir string, report Report) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.Create(filepath.Join(dir, "report.json"))
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(report), f.Sync(), f.Close())
}
