package plugin

import "errors"

// The errors that callers can act on. They come wrapped with their cause: test with [errors.Is].
var (
	// ErrNotFound means that there is no such record, collection or store.
	ErrNotFound = errors.New("not found")
	// ErrDimension means that a vector's length is not the collection's.
	ErrDimension = errors.New("wrong dimension")
	// ErrBadVector means that a vector is empty or too long, holds NaN or an infinity, or is zero
	// under the cosine metric.
	ErrBadVector = errors.New("bad vector")
	// ErrBadRecord means that a record's ID, text or metadata cannot be stored.
	ErrBadRecord = errors.New("bad record")
	// ErrBadQuery means that a query's fields contradict each other or are out of range.
	ErrBadQuery = errors.New("bad query")
	// ErrBadFilter means that a filter is malformed or past a limit.
	ErrBadFilter = errors.New("bad filter")
	// ErrSettings means that a collection's name or options are invalid, or differ from those it
	// was made with, or that a collection with the full distance table has reached its limit.
	ErrSettings = errors.New("wrong collection settings")
	// ErrClosed means that the store has been closed.
	ErrClosed = errors.New("store is closed")
	// ErrReadOnly means that the store was opened for reading alone.
	ErrReadOnly = errors.New("store is read-only")
	// ErrLocked means that the store is open elsewhere, in this process or another.
	ErrLocked = errors.New("store is in use")
	// ErrFormat means that the data is not a store, or is one in a newer format.
	ErrFormat = errors.New("unknown store format")
	// ErrDiskFull means that a write was refused for want of disk space. Nothing is lost, reads go
	// on, and so do writes once there is room.
	ErrDiskFull = errors.New("disk is full")
	// ErrCorrupt means that stored data is damaged or missing.
	ErrCorrupt = errors.New("store is corrupt")
)
