// Package adapter is the vector store: records, their distance rows and their termination
// thresholds, kept in Badger and searched exactly.
//
// [Open] gives a [DB], which holds named [Collection]s. A collection implements [plugin.Store], and
// package plugin has the types and errors that its methods use. Everything here is safe for
// concurrent use. Writes to one collection take turns, and hold up no search but the first after
// opening and the first with a filter.
//
// A write that has returned survives a crash, and damage gives [plugin.ErrCorrupt] rather than a
// wrong answer. [DB.Check], [Repair], [DB.Backup], [Restore] and [DB.Compact] look after a store.
//
// Importing Badger registers /debug/vars and /debug/requests on [net/http.DefaultServeMux]. If you
// serve that mux to the public, use one of your own instead.
package adapter
