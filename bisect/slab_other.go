//go:build !linux

package bisect

func preferHugePages([]byte) {}
