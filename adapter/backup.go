package adapter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// Backup writes the whole store to w as it stood at one moment, for [Restore]. Searches and writes
// go on meanwhile. It fails with [plugin.ErrCorrupt] rather than copy a damaged record.
func (db *DB) Backup(ctx context.Context, w io.Writer) error {
	err := db.call(ctx, func(ctx context.Context) error {
		v, err := db.snapshot(ctx)
		if err != nil {
			return err
		}
		defer v.txn.Discard()
		out := codec.NewBackupWriter(w, formatVersion)
		err = v.export(ctx, db.root, func(key, sealed []byte) error {
			if db.root.locate(key).kind == undoKind {
				return nil
			}
			return out.Write(key[len(db.root):], sealed[:len(sealed)-codec.SealBytes])
		})
		if err != nil {
			return err
		}
		return out.Close()
	})
	if err != nil {
		return fmt.Errorf("back up: %w", err)
	}
	return nil
}

// Restore makes a store in dir from what [DB.Backup] wrote. The directory must be missing or empty:
// a store there fails with [os.ErrExist], and anything else with [plugin.ErrFormat]. A backup
// that is damaged or cut short fails with [plugin.ErrCorrupt], and leaves no store.
func Restore(ctx context.Context, dir string, r io.Reader) error {
	err := restore(ctx, dir, r)
	if err == nil { // a backup may lack derived data
		err = eachCollectionIn(dir, func(c *Collection) error { return c.writing(ctx, c.mend) })
	}
	if err != nil {
		return fmt.Errorf("restore into %q: %w", dir, err)
	}
	return nil
}

func restore(ctx context.Context, dir string, r io.Reader) (err error) {
	if err := checkVacant(dir); err != nil {
		return err
	}
	in, format, err := codec.NewBackupReader(r)
	if err == nil {
		err = checkFormat(format)
	}
	if err != nil {
		return err
	}
	created := isMissing(dir)
	home, err := lockDirectory(dir, false)
	if err != nil {
		return err
	}
	if err := checkVacant(dir); err != nil { // another process may have come first
		return errors.Join(err, home.release())
	}
	root := rootKeyspace("")
	version, err := writeGeneration(ctx, home.generation(1), newOptions(nil), func(out *batch) error {
		for {
			key, payload, err := in.Read()
			if err == nil {
				err = out.add(put(slices.Concat(root, key), bytes.Clone(payload)))
			}
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
	})
	if err == nil {
		return errors.Join(home.establish(1, version), home.release())
	}
	err = errors.Join(err, home.release(), os.Remove(home.lock.Path()), os.Remove(home.gate.Path()))
	if created {
		err = errors.Join(err, os.Remove(dir))
	}
	return err
}

func checkVacant(dir string) error {
	if dir == "" {
		return errors.New("no directory is given")
	}
	exists, err := isStore(dir)
	if exists || errors.Is(err, plugin.ErrCorrupt) {
		return fmt.Errorf("the directory holds a store, which a restore never overwrites: %w", os.ErrExist)
	}
	return err
}
