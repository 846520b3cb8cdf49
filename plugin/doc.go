// Package plugin is the contract between a vector store and the code that uses one: what a
// [Record] holds, what a [Query] asks, what a [Store] does and which errors it returns.
//
// It depends on the standard library alone. Package adapter implements it on Badger.
package plugin
