package source

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/node-herald/node-herald/pkg/agent/internal/wake"
	"github.com/node-herald/node-herald/pkg/api/notice"
)

func startOne(t *testing.T, spec Spec) (*Set, func() State) {
	set := NewSet(Options{Changed: wake.New(), Observe: func(notice.Source, bool) {}})
	spec.Name, spec.Interval, spec.Timeout = "test", time.Second, 2*time.Second
	set.Start(t.Context(), spec)
	return set, func() State {
		synctest.Wait()
		return set.States()["test"]
	}
}

func taking(duration time.Duration) Reader {
	return ReaderFunc(func(ctx context.Context) (Reading, error) {
		wake.Sleep(ctx, duration)
		return Found(notice.Notice{ID: "n"}), ctx.Err()
	})
}

func TestAFirstReplyAfter110SecondsIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, state := startOne(t, Spec{Reader: taking(110 * time.Second), FirstTimeout: 150 * time.Second})
		<-time.After(111 * time.Second)
		assert.Len(t, state().Notices, 1)
	})
}

func TestASlowSourceIsGivenLongerAndKeepsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, state := startOne(t, Spec{Reader: taking(3 * time.Second)})
		<-time.After(6 * time.Second)
		for range 30 {
			assert.True(t, state().Up)
			<-time.After(time.Second)
		}
	})
}

func TestSourcesThatStartApartAreReadTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, began := NewSet(Options{Changed: wake.New(), Observe: func(notice.Source, bool) {}}), time.Now()
		<-time.After(100 * time.Millisecond)
		reads := make(chan time.Duration, 3)
		set.Start(t.Context(), Spec{Interval: time.Second, Timeout: time.Second, Reader: ReaderFunc(func(context.Context) (Reading, error) {
			reads <- time.Since(began)
			return Reading{}, nil
		})})
		assert.Equal(t, []time.Duration{100 * time.Millisecond, time.Second, 2 * time.Second}, []time.Duration{<-reads, <-reads, <-reads})
	})
}

func TestAReadThatIgnoresItsContextIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, state := startOne(t, Spec{Reader: ReaderFunc(func(context.Context) (Reading, error) {
			<-t.Context().Done()
			return Reading{}, t.Context().Err()
		})})
		<-time.After(3 * time.Second)
		assert.Equal(t, "no answer within 2s", state().Failure)
	})
}

func TestAReadBegunBeforeRefreshIsNotFresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finish := make(chan struct{})
		set, state := startOne(t, Spec{Reader: ReaderFunc(func(context.Context) (Reading, error) {
			select {
			case <-finish:
			case <-t.Context().Done():
			}
			return Reading{}, nil
		})})
		synctest.Wait()
		set.Refresh(func(Spec) bool { return true })
		finish <- struct{}{}
		assert.True(t, state().Up)
		assert.False(t, state().Fresh)
		finish <- struct{}{}
		assert.True(t, state().Fresh)
	})
}
