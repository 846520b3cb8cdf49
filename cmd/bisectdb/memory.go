package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// limitGarbage keeps uncollected memory to a fixed amount until stop is called. By default Go lets
// the heap reach twice what is live, which would double the index. Collecting more often costs
// little, since the index has few pointers.
func limitGarbage() (stop func()) {
	const mostGarbage = 48 << 20
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	done := make(chan struct{})
	go func() {
		defer debug.SetGCPercent(100)
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for tick := time.Tick(200 * time.Millisecond); ; {
			select {
			case <-done:
				return
			case <-tick:
				metrics.Read(live)
				debug.SetGCPercent(max(1, int(100*mostGarbage/max(mostGarbage, live[0].Value.Uint64()))))
			}
		}
	}()
	return func() { close(done) }
}
