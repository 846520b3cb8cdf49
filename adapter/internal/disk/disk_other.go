//go:build !(linux || darwin || freebsd)

package disk

import "io/fs"

// Allocated returns the bytes that a file takes.
func Allocated(file fs.FileInfo) int64 { return file.Size() }

// SyncDir does nothing: Windows cannot sync a directory.
func SyncDir(string) error { return nil }
