// Package draft writes files that take their names only when they are complete, for exports and
// backups.
package draft

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A File is open under a temporary name, beside the path that it is meant for.
type File struct {
	*os.File
	path string
}

// Create starts a draft of path, or of the file that it links to. The draft has no permissions
// beyond mode, or beyond those of the file that it will replace.
func Create(path string, mode os.FileMode) (*File, error) {
	if _, err := os.Lstat(path); err == nil {
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("%s is a link that cannot be followed: %w", path, errors.Unwrap(err))
		}
		if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file", path)
		}
		mode &= info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return nil, err
		}
	}
	name := filepath.Join(filepath.Dir(path), ".bisectdb-"+rand.Text()+".partial")
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, fmt.Errorf("creating %s: %w", path, errors.Unwrap(err))
	}
	return &File{f, path}, nil
}

// Discard removes the draft. It does nothing to one that was published.
func (f *File) Discard() {
	_ = f.Close()
	_ = os.Remove(f.Name())
}

// Publish syncs and closes all the drafts, and then gives each its name, replacing any other file.
func Publish(drafts ...*File) error {
	for _, f := range drafts {
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	for _, f := range drafts {
		if err := os.Rename(f.Name(), f.path); err != nil {
			return err
		}
		if dir, err := os.Open(filepath.Dir(f.path)); err == nil {
			_ = errors.Join(dir.Sync(), dir.Close()) // so that the name survives a power loss; not every system can
		}
	}
	return nil
}
