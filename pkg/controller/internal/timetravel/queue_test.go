package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/client-go/util/workqueue"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestAJumpAtTheEndOfAPassLosesNoAlarm(t *testing.T) {
	for jump, wantDue := range map[time.Duration]int{0: 0, 2 * time.Hour: 1} {
		start := time.Now()
		clock := clocktesting.NewFakeClock(start)
		plain := workqueue.NewTypedRateLimitingQueueWithConfig(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request](),
			workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Clock: clock})
		q := newRepeating(plain, func() time.Duration { return clock.Since(start) })
		t.Cleanup(q.ShutDown)
		q.Add(reconcile.Request{})

		pass, _ := q.Get()
		wait := start.Add(time.Hour).Sub(clock.Now())
		clock.Step(jump)
		q.AddAfter(pass, wait)
		q.Done(pass)
		assert.Equal(t, wantDue, q.Len(), "after a jump of %s", jump)
	}
}
