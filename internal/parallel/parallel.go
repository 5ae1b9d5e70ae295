// Package parallel spreads work for the processor over all cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Map calls work on every item, and returns the results in order. Of several errors it returns the first in
// that order, so that the outcome does not depend on timing.
func Map[T, R any](items []T, work func(T) (R, error)) ([]R, error) {
	results, errs := make([]R, len(items)), make([]error, len(items))
	var next atomic.Int64
	drain := func() {
		for i := int(next.Add(1)) - 1; i < len(items); i = int(next.Add(1)) - 1 {
			results[i], errs[i] = work(items[i])
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(items)) - 1 {
		helpers.Go(drain)
	}
	drain()
	helpers.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

// Do runs all jobs, and returns the error of the first in order that failed.
func Do(jobs ...func() error) error {
	_, err := Map(jobs, func(job func() error) (struct{}, error) { return struct{}{}, job() })
	return err
}
