package main

import (
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/node-herald/node-herald/pkg/controller/internal/daemon"
)

// repeating makes a pass again if the clock jumped during it. A pass gives the time of the next as a duration,
// which the queue adds to its own reading of the clock, so a jump between the two would put the next pass off by as much.
type repeating struct {
	daemon.Queue
	offset func() time.Duration

	mutex sync.Mutex
	// began has the offset at which each running pass began.
	began map[reconcile.Request]time.Duration
}

func newRepeating(q daemon.Queue, offset func() time.Duration) *repeating {
	return &repeating{Queue: q, offset: offset, began: map[reconcile.Request]time.Duration{}}
}

func (q *repeating) Get() (pass reconcile.Request, shutdown bool) {
	pass, shutdown = q.Queue.Get()
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.began[pass] = q.offset()
	return pass, shutdown
}

func (q *repeating) Done(pass reconcile.Request) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.began[pass] != q.offset() {
		q.Add(pass)
	}
	delete(q.began, pass)
	q.Queue.Done(pass)
}
