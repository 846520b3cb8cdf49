// Package codec turns what a store keeps into bytes and back. Its subpackage flatfile does the
// same for files that people exchange.
//
// Every decoder returns [plugin.ErrCorrupt] for bytes that no encoder wrote.
package codec
