// Package gctune tunes the garbage collector for a program that runs for a moment. Import it for its effect.
//
// By default the first collection starts at 4 MB, before main does, and a render causes several more while the heap
// is still tiny. Here each cycle waits for at least headroom of new objects. A large heap is collected as usual, so
// the peak grows by no more than that. GOGC, if set, overrides this.
package gctune

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	headroom = 8 << 20
	// heapUnit is the heap at which the runtime first collects with GOGC=100. It scales with the percentage.
	heapUnit = 4 << 20
)

func init() {
	if os.Getenv("GOGC") == "" {
		pace(0)
	}
}

func pace(live uint64) {
	debug.SetGCPercent(percent(live))
	runtime.AddCleanup(new(*byte), func(struct{}) { // runs after the next cycle
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		pace(sample[0].Value.Uint64())
	}, struct{}{})
}

func percent(live uint64) int {
	if live == 0 {
		return 100 * (headroom + heapUnit) / heapUnit
	}
	return int(max(100, 100*headroom/max(live, heapUnit)))
}
