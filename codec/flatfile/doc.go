// Package flatfile reads vector files as people saved them, and writes them out again.
package flatfile
