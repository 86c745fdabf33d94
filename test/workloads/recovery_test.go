//go:build e2e

package workloads_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/internal/test/harness"
	api "github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

// job runs a Job's pod on the node, even under a cordon.
func (p *pool) job(app string, k *harness.Kubelet) {
	p.t.Helper()
	template := p.template(app)
	template.Spec.NodeName, template.Spec.RestartPolicy = k.Name, corev1.RestartPolicyNever
	_, err := p.cluster.Client.BatchV1().Jobs(p.name).Create(p.t.Context(), &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: app}, Spec: batchv1.JobSpec{Template: template},
	}, metav1.CreateOptions{})
	require.NoError(p.t, err)
	p.awaitPods(app, 1, "Ready", harness.Serves)
}

// operator returns a way to create the pods of an owner of a kind that node-herald does not know.
func (p *pool) operator(app string) (createPod func(name string)) {
	p.t.Helper()
	owner, err := p.cluster.Client.CoreV1().ConfigMaps(p.name).Create(p.t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: app}}, metav1.CreateOptions{})
	require.NoError(p.t, err)
	return func(name string) {
		template := p.template(app)
		template.Name, template.OwnerReferences = name, []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
		_, err := p.cluster.Client.CoreV1().Pods(p.name).Create(p.t.Context(), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{})
		require.NoError(p.t, err)
	}
}

func TestANodeKeepsItsSlotUntilItsWorkloadsAreBackOrWantNoMore(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*pool, *harness.Kubelet){
		"it recovers":       func(_ *pool, spare *harness.Kubelet) { spare.StartAllPods(atOnce) },
		"it is scaled down": func(p *pool, _ *harness.Kubelet) { p.kubectl("scale", "statefulset", "db", "--replicas=0") },
		"it is deleted":     func(p *pool, _ *harness.Kubelet) { p.kubectl("delete", "statefulset", "db") },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t)
			a, b := p.node("a"), p.node("b", labelled(labelPool, "none"))
			p.database(1)
			spare := p.spareInPlaceOf(a, never)
			p.plan()

			assert.Contains(t, p.await(a, api.ReasonAwaitingWorkloads).Message, "StatefulSet "+p.name+"/db")
			assert.False(t, p.cordoned(a))
			p.await(b, api.ReasonWaitingForSlot)
			assert.Zero(t, b.Reboots())
			end(p, spare)
			p.awaitUpToDate(a, b)
		})
	}
}

func TestAPlanThatIsRenamedMeanwhileFinishesWithTheWorkloads(t *testing.T) {
	const steps, noReboot = "steps: {apply: {image: example.com/upgrade}}", "reboot: {policy: Never}"
	p := newPool(t)
	a := p.node("a")
	p.database(1)
	spare := p.spareInPlaceOf(a, never)
	p.plan(steps, noReboot)
	p.await(a, api.ReasonAwaitingWorkloads)

	renamed := p.name + "-renamed"
	p.cluster.DeletePlan(t, p.name)
	p.cluster.CreatePlan(t, renamed, steps+"\n"+noReboot+"\nnodeSelector: {matchLabels: {"+labelPlan+": "+p.name+"}}")
	p.awaitIn(renamed, a, api.ReasonNodeBusy)
	spare.StartAllPods(atOnce)
	p.cluster.WaitForPlanReason(t, renamed, api.ReasonUpToDate)
	assert.Equal(t, []api.StepName{api.StepApply}, a.Steps())
}

func TestRetryAcceptsTheLossOfAWorkload(t *testing.T) {
	p := newPool(t)
	a, b := p.node("a"), p.node("b", labelled(labelPool, "none"))
	p.deploy("web", 1, recreates)
	p.spareInPlaceOf(a, crash)
	p.plan("drain: {recoveryTimeout: 1s}")

	p.awaitStalled(api.ReasonWorkloadsNotRecovered, "Deployment "+p.name+"/web", "kubectl herald retry")
	assert.Zero(t, b.Reboots())
	p.herald("retry", a.Name)
	p.awaitUpToDate(a, b)
}

func TestARecoveryTimeoutOfZeroDoesNotWait(t *testing.T) {
	p := newPool(t)
	a := p.node("a")
	p.database(1)
	p.spareInPlaceOf(a, crash)
	p.plan("drain: {recoveryTimeout: 0s}")

	p.awaitUpToDate(a)
	p.awaitPods("db", 1, "crashing", crashing)
}

func TestWhatWasNotWellBeforeHoldsNothingBack(t *testing.T) {
	p := newPool(t)
	a := p.node("a")
	p.deploy("short", 2, recreates)
	p.daemonSet("broken", 1)
	p.job("batch", a)
	p.operator("spark")("executor")
	p.awaitPods("spark", 1, "Ready", harness.Serves)
	a.StartAllPods(crash)
	a.RestartPod(&p.pods("short")[0])
	a.RestartPod(&p.pods("broken")[0])
	p.awaitPods("short", 1, "crashing", crashing)
	p.awaitPods("broken", 1, "crashing", crashing)
	var lucky string
	p.spare(crash).StartPods(func(pod *corev1.Pod) harness.Start {
		if pod.Labels[harness.LabelApp] == "short" && (lucky == "" || lucky == pod.Name) {
			lucky = pod.Name
			return atOnce
		}
		return crash
	})
	p.plan()

	p.awaitUpToDate(a)
	p.awaitPods("short", 1, "Ready", harness.Serves)
	assert.Empty(t, p.pods("spark"))
}

func TestAnotherOwnersPodIsWaitedForOnlyWhileItExists(t *testing.T) {
	p := newPool(t)
	a := p.node("a")
	createPod := p.operator("spark")
	createPod("first")
	p.awaitPods("spark", 1, "Ready", harness.Serves)
	p.spareInPlaceOf(a, never)
	replaced := make(chan struct{})
	a.On(api.StepReboot, harness.After(replaced, a.HeraldReboot))
	p.plan()

	p.awaitPods("spark", 0, "there", exists)
	createPod("second")
	close(replaced)
	assert.Contains(t, p.await(a, api.ReasonAwaitingWorkloads).Message, p.name+"/spark")
	p.kubectl("delete", "pod", "second")
	p.awaitUpToDate(a)
}
