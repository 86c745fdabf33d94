package notify

import (
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

func TestAPlanIsCompletedWhicheverWatchComesFirst(t *testing.T) {
	plan := &v1alpha1.UpgradePlan{ObjectMeta: metav1.ObjectMeta{Name: "os", UID: "plan"}}
	plan.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(noon)}}
	work := func(planName string, at time.Time) *v1alpha1.NodeUpgrade {
		upgrade := &v1alpha1.NodeUpgrade{}
		upgrade.Spec.PlanName, upgrade.Status.CompletedAt = planName, &metav1.MicroTime{Time: at}
		return upgrade
	}
	last, old := work("os", noon), work("os", noon.Add(-time.Hour))
	for name, c := range map[string]struct {
		events func(n *Notifier)
		want   int
	}{
		"the node's":                  {func(n *Notifier) { n.post(last); n.post(plan) }, 1},
		"the plan's":                  {func(n *Notifier) { n.post(plan); n.post(last) }, 1},
		"older work is listed later":  {func(n *Notifier) { n.post(last); n.post(old); n.post(plan) }, 1},
		"the last node is removed":    {func(n *Notifier) { n.post(last); n.withdraw(last); n.post(plan) }, 1},
		"the plan is created again":   {func(n *Notifier) { n.post(last); n.withdraw(plan); n.post(plan) }, 1},
		"only another plan has ended": {func(n *Notifier) { n.post(old); n.post(work("other", noon)); n.post(plan) }, 0},
	} {
		n := New(Options{Clock: clocktesting.NewFakePassiveClock(noon)}, prometheus.NewRegistry())
		n.board.subscribe([]*receiver{{name: "ops", topics: []notice.Topic{notice.TopicPlanCompleted}}}, nil, noon)
		c.events(n)
		batch, _ := n.board.next("ops", noon)
		assert.Len(t, batch, c.want, name)
	}
}
