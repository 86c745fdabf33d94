package daemon

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/agent/internal/source"
	"github.com/node-herald/node-herald/pkg/api/notice"
)

// askForFreshReads has the host read again when the nonce, or the boot, is new.
func (d *daemon) askForFreshReads(node *corev1.Node) {
	if node == nil {
		return
	}
	var asked notice.Freshness
	if nonce := node.Annotations[notice.AnnotationFreshnessRequest]; nonce != "" && len(nonce) <= notice.MaxNonceBytes {
		asked = notice.Freshness{Nonce: nonce, BootID: d.boot.ID}
	}
	if asked != d.asked && asked.Nonce != "" {
		d.sources.Refresh(func(spec source.Spec) bool { return spec.Upgrade })
	}
	d.asked = asked
}

// freshness is the reply that these states justify, or zero.
func (d *daemon) freshness(states source.States) notice.Freshness {
	if d.waitForPackageManager(states) || !allFresh(states, func(state source.State) bool { return state.Upgrade }) {
		return notice.Freshness{}
	}
	return d.asked
}

// waitForPackageManager holds the reply back while one is at work, and then has everything read again.
func (d *daemon) waitForPackageManager(states source.States) bool {
	busy, before := states[notice.SourceHostUpgrade].Busy, d.waitingFor
	if d.asked.Nonce == "" {
		busy, before = "", ""
	}
	d.waitingFor = busy
	switch {
	case busy != "" && before == "":
		d.log.Info("Freshness replies wait for a package manager", "program", busy)
	case busy == "" && before != "":
		d.sources.Refresh(func(spec source.Spec) bool { return spec.Upgrade })
	}
	return busy != "" || before != ""
}

func allFresh(states source.States, chosen func(source.State) bool) bool {
	for _, state := range states {
		if chosen(state) && !state.Fresh {
			return false
		}
	}
	return true
}
