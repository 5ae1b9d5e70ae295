package parallel

import (
	"runtime"
	"sync"
)

// Queue runs jobs on the spare cores while its owner keeps producing them.
type Queue struct {
	jobs    chan func()
	helpers sync.WaitGroup
}

// NewQueue starts a queue. Call Wait to end it.
func NewQueue() *Queue {
	q := &Queue{jobs: make(chan func(), 1024)}
	for range runtime.GOMAXPROCS(0) - 1 {
		q.helpers.Go(q.drain)
	}
	return q
}

// Add queues job, or runs it at once when the helpers are far behind.
func (q *Queue) Add(job func()) {
	select {
	case q.jobs <- job:
	default:
		job()
	}
}

// Wait helps with the jobs that are left, and returns when all are done.
func (q *Queue) Wait() {
	close(q.jobs)
	q.drain()
	q.helpers.Wait()
}

func (q *Queue) drain() {
	for job := range q.jobs {
		job()
	}
}
