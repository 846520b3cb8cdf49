package adapter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/bisectdb/bisectdb/adapter/internal/disk"
	"github.com/bisectdb/bisectdb/plugin"
)

// The files of a store's directory.
const (
	// markerFile names the directory as a store. Badger changes any directory that it opens, so
	// the question has to be settled without it.
	markerFile = "BISECTDB"
	markerText = "bisectdb format %d\n"
	// lockFile is held by one writer, or shared by readers.
	lockFile = "LOCK"
	// gateFile is held while opening, so that readers take turns to tidy up after a crash.
	gateFile = "LOCK.open"
	// generationName is that of a Badger database. Compaction and repair each write the next one.
	generationName = "badger-%d"
	// asideName is that of a folder for the generations up to that number, which a repair replaced.
	asideName = "damaged-%d"
)

// A directory is a store's directory, locked.
type directory struct {
	path       string
	lock, gate *flock.Flock
	witness    witness
}

// claimDirectory locks the store at path. If there is nothing there, and the options allow, it
// makes one. The caller unlocks the gate when it has opened the store.
func claimDirectory(path string, o options) (*directory, error) {
	exists, err := isStore(path)
	if err != nil {
		return nil, err
	}
	if !exists && o.mustExist {
		return nil, fmt.Errorf("store %w", plugin.ErrNotFound)
	}
	d, err := lockDirectory(path, o.readOnly)
	if err != nil {
		return nil, err
	}
	if exists, err = isStore(path); exists { // another process may have made it meanwhile
		err = d.witness.open(path, o.readOnly)
	} else if err == nil {
		err = d.establish(1, 0)
	}
	if err != nil {
		return nil, errors.Join(err, d.release())
	}
	return d, nil
}

// isStore reports whether path holds a store that this version can read, or else nothing.
func isStore(path string) (bool, error) {
	text, err := os.ReadFile(filepath.Join(path, markerFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	var version int
	if _, err := fmt.Sscanf(string(text), markerText, &version); err == nil {
		return true, checkFormat(version)
	}
	files, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	witnessed := slices.ContainsFunc(files, func(f fs.DirEntry) bool { return f.Name() == witnessFile })
	files = slices.DeleteFunc(files, isLitter)
	switch {
	case witnessed && len(generations(path)) > 0:
		return false, corruptf("the file %s is damaged or missing", markerFile)
	case len(files) > 0:
		return false, fmt.Errorf("%w: the directory holds other files, such as %q, and no %s file", plugin.ErrFormat, files[0].Name(), markerFile)
	case len(text) > 0:
		return false, fmt.Errorf("%w: the file %s is not a store's", plugin.ErrFormat, markerFile)
	}
	return false, nil
}

// isLitter reports whether a directory that holds only such files counts as empty.
func isLitter(f fs.DirEntry) bool {
	switch f.Name() {
	case "lost+found", ".DS_Store", ".gitkeep": // of a fresh volume, a file manager or a checkout
		return true
	case markerFile: // which isStore judges by its text
		return true
	case lockFile, gateFile, witnessFile: // of an interrupted creation, unless the size says otherwise
		info, err := f.Info()
		return err == nil && (info.Size() == 0 || f.Name() == witnessFile && info.Size() == witnessBytes)
	}
	return false
}

func checkFormat(version int) error {
	if version != formatVersion {
		return fmt.Errorf("%w: it has format %d, and this version of bisectdb reads format %d", plugin.ErrFormat, version, formatVersion)
	}
	return nil
}

func lockDirectory(path string, shared bool) (*directory, error) {
	path, err := filepath.Abs(path) // the process may change its working directory
	if err == nil {
		err = os.MkdirAll(path, 0o700)
	}
	if err != nil {
		return nil, err
	}
	d := &directory{path: path, lock: flock.New(filepath.Join(path, lockFile)), gate: flock.New(filepath.Join(path, gateFile))}
	try := d.lock.TryLock
	if shared {
		try = d.lock.TryRLock
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	locked, err := d.gate.TryLockContext(ctx, 2*time.Millisecond)
	if locked {
		locked, err = try()
	}
	if locked {
		return d, nil
	}
	if err == nil || errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w: another process, or another Open in this one, holds it", plugin.ErrLocked)
	}
	return nil, errors.Join(err, d.release())
}

// establish makes the directory a store whose data is the given generation, at that version.
func (d *directory) establish(generation, version uint64) error {
	if err := errors.Join(disk.SyncDir(d.path), d.witness.create(d.path, generation, version)); err != nil {
		return err
	}
	f, err := os.Create(filepath.Join(d.path, markerFile))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, markerText, formatVersion)
	_ = disk.SyncDir(filepath.Dir(d.path)) // which we may have no right to read
	return errors.Join(err, f.Sync(), f.Close(), disk.SyncDir(d.path))
}

func (d *directory) release() error {
	return errors.Join(d.witness.close(), d.lock.Unlock(), d.gate.Unlock())
}

func (d *directory) generation(number uint64) string {
	return filepath.Join(d.path, fmt.Sprintf(generationName, number))
}

// generations lists the numbers of the generations under path, in ascending order.
func generations(path string) (numbers []uint64) {
	files, _ := os.ReadDir(path) // whoever needs one of them will meet the error
	for _, f := range files {
		var number uint64
		if _, err := fmt.Sscanf(f.Name(), generationName, &number); err == nil && f.Name() == fmt.Sprintf(generationName, number) {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func (d *directory) nextGeneration() uint64 {
	return slices.Max(append(generations(d.path), d.witness.generation)) + 1
}

// aside returns the folder for what the given generation replaces, if a repair wrote it.
func (d *directory) aside(generation uint64) string {
	return filepath.Join(d.path, fmt.Sprintf(asideName, generation-1))
}

// clearOtherGenerations deletes what an interrupted compaction left, and sets aside what a repair
// has replaced. A repair makes the folder for that before it puts its own generation in force.
func (d *directory) clearOtherGenerations() (err error) {
	current := d.witness.generation
	aside := d.aside(current)
	for _, number := range generations(d.path) {
		path := d.generation(number)
		switch target := filepath.Join(aside, filepath.Base(path)); {
		case number < current && !isMissing(aside) && isMissing(target):
			err = errors.Join(err, os.Rename(path, target))
		case number != current:
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}
