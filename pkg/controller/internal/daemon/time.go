package daemon

import (
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Queue has the passes that one controller is to make, now and later.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Time is what tests replace to move the controller ahead. The queues must wait on the clock.
type Time struct {
	Clock    clock.WithTicker
	NewQueue func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) Queue
}

// RealTime is the shipped program's.
var RealTime = Time{
	Clock: clock.RealClock{},
	NewQueue: func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) Queue {
		return workqueue.NewTypedRateLimitingQueueWithConfig(limiter, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: name})
	},
}
