// Package disk asks the operating system what the os package does not.
package disk
