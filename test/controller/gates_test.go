package controller_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

// gateInterval is how often a shut gate is read again.
const gateInterval = 10 * time.Second

func TestBlockingPodsAndNodesThatAreNotReady(t *testing.T) {
	p := ownPool(t)
	busy, free := p.node("a", withoutAgent), p.node("b", withoutAgent)
	bystander := p.node("z", withoutAgent, labelled("role", "bystander"))
	bystander.GoOffline()
	job := p.pod(busy, "backup", func(pod *corev1.Pod) { pod.Labels["job"] = "backup" })
	p.plan(applyStep, noReboot, "paused: true", "gates: {maxNotReady: 0, blockingPods: [{namespace: default, selector: {matchLabels: {job: backup}}}]}")
	p.awaitBlocked(bystander, api.ReasonPaused)
	p.edit("paused: false")
	assert.Contains(t, p.awaitBlocked(free, api.ReasonTooManyNotReady), "1 of the cluster's nodes")

	bystander.ComeOnline()
	p.awaitDone(free, bystander)
	assert.Contains(t, p.awaitBlocked(busy, api.ReasonBlockingPod), "default/"+job.Name)
	assert.Equal(t, oneByOne(free, bystander), p.cordons.soFar())

	cluster.FinishPod(t, job)
	p.clock.Advance(t, gateInterval)
	p.awaitDone(busy)
}

// The real Prometheus is in test/interop. This one can ask for a token, and misbehave.
func TestTheAlertGateUsesItsSecretAndFailsClosed(t *testing.T) {
	p := ownPool(t)
	var body atomic.Pointer[string]
	body.Store(new("<html>"))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer sesame" || request.URL.Path != "/prefix/api/v1/alerts" {
			reply.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(reply, *body.Load())
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	k := p.node("a", withoutAgent)
	p.plan(applyStep, noReboot, fmt.Sprintf("gates: {alerts: {url: '%s/prefix', ignore: Watchdog}}", server.URL))
	assert.Contains(t, p.awaitBlocked(k, api.ReasonGateUnreadable), "certificate")

	p.edit("gates: {alerts: {secretName: " + p.name + "}}")
	p.awaitMessage(k, "not found")
	_, err := cluster.Client.CoreV1().Secrets(api.DefaultNamespace).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: p.name},
		Data: map[string][]byte{
			"token": []byte("sesame\n"), "ca.crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	p.clock.Advance(t, gateInterval)
	p.awaitMessage(k, "bad_response")

	firing := func(name string) *string {
		const own = `{"labels":{"alertname":"HeraldRebootPendingTooLong"},"state":"firing"}`
		return new(`{"status":"success","data":{"alerts":[` + own + `,{"labels":{"alertname":"` + name + `"},"state":"firing"}]}}`)
	}
	body.Store(firing("DiskFull"))
	p.clock.Advance(t, gateInterval)
	assert.Contains(t, p.awaitBlocked(k, api.ReasonAlertsFiring), "DiskFull")
	assert.Empty(t, p.cordons.soFar().order)

	body.Store(firing("Watchdog"))
	p.clock.Advance(t, gateInterval)
	p.awaitDone(k)
}

func TestControlPlaneNodesGoOneAtATimeAndOnlyWhileAllAreReady(t *testing.T) {
	p := ownPool(t)
	a, b, down := p.node("a", withoutAgent, controlPlane), p.node("b", withoutAgent, controlPlane), p.node("c", withoutAgent, controlPlane)
	down.GoOffline()
	finishA := p.pauseIn(a, api.StepApply)
	p.plan(applyStep, noReboot, "maxUnavailable: 3")
	assert.Contains(t, p.awaitBlocked(a, api.ReasonControlPlaneBusy), down.Name+" is not Ready")

	down.ComeOnline()
	p.awaitMessage(b, a.Name+" is out")
	finishA()
	p.awaitDone(a, b, down)
	assert.Equal(t, oneByOne(a, b, down), p.cordons.soFar())
}

func TestAControlPlaneNodeGoesBackIfAnotherFailsDuringItsDrain(t *testing.T) {
	p := ownPool(t)
	a, b := p.node("a", withoutAgent, controlPlane), p.node("b", withoutAgent, controlPlane)
	lift := cluster.ForbidEviction(t, p.pod(a, "guarded").Name)
	p.plan(applyStep, noReboot)
	p.await(a, api.PhaseDraining, api.ReasonDrainBlocked)
	b.GoOffline()
	lift()
	assert.Contains(t, p.awaitBlocked(a, api.ReasonControlPlaneBusy), b.Name)
	p.awaitInService(a)
	assert.Empty(t, a.Steps())
}

func TestNoKubeletIsTakenPastTheAPIServer(t *testing.T) {
	p := sharedPool(t)
	k := p.node("a", withoutAgent)
	p.plan(applyStep, noReboot, "version: v1.99.0")
	assert.Contains(t, p.awaitBlocked(k, api.ReasonVersionSkew), "upgrade the control plane first")
	assert.Empty(t, k.StepPods())
}
