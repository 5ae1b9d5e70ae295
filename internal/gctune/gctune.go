// Package gctune tunes the garbage collector for a program that runs for a moment. Import it for its effect.
//
// By default the first collection starts at 4 MB, before main does, and a render causes several more while the heap
// is still tiny. Here a small heap may grow by at least leastGrowth between two cycles. By default a large heap
// doubles; here it grows by half, which lowers the peak for a chart with large CRDs. GOGC, if set, overrides this.
package gctune

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	leastGrowth = 8 << 20
	// largeHeap is the size from which a heap no longer doubles.
	largeHeap = 20 << 20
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
		return 100 * (leastGrowth + heapUnit) / heapUnit
	}
	growth := max(leastGrowth, min(live, largeHeap), live/2)
	return int(100 * growth / max(live, heapUnit))
}
