package daemon

import (
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Queue has the passes that one controller is to make, now and later.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Timing is what tests replace to move the controller's clock ahead.
type Timing struct {
	Clock clock.WithTicker
	// WrapQueue is applied to each controller's queue.
	WrapQueue func(Queue) Queue
}

// RealTime is the Timing of the shipped program.
var RealTime = Timing{Clock: clock.RealClock{}, WrapQueue: func(q Queue) Queue { return q }}
