// Package run decides what becomes of one owner's work on one node. It makes no request: package upgrade does what Next asks for.
//
// Each stage has a file, and answers with a verdict. Only this file sets a phase.
package run

import (
	"slices"
	"time"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/fleet"
	"github.com/node-herald/node-herald/pkg/internal/job"
	"github.com/node-herald/node-herald/pkg/internal/plan"
	"github.com/node-herald/node-herald/pkg/internal/text"
)

// Next returns a state to store, or else an effect, or neither once there is nothing to do before the time that it returns.
// Since no effect comes with a state that is yet to be stored, it is safe to stop after any call.
func Next(o *Observed) (*State, Effect, time.Time) {
	r := &round{Observed: o, status: workingCopy(&o.Upgrade.Status)}
	asked := parts
	switch {
	case o.Grant != nil:
		asked = []part{{takeGrant, anyRecord}}
	case o.Refusal != nil:
		asked = []part{{refused, anyRecord}}
	}
	for _, part := range asked {
		r.grounds = everything
		mayChange := part.changes(r)
		r.apply(part.decide(r))
		changed := r.effect == nil && mayChange && !same(r.status, &o.Upgrade.Status)
		if changed {
			r.confirm()
		}
		switch {
		case r.effect != nil:
			return nil, r.effect, time.Time{}
		case changed:
			r.trackLabels()
			fleet.Stamp(r.status, o.Upgrade.Status.Phase, o.Owner, o.Now)
			return r.status, nil, time.Time{}
		}
	}
	return nil, nil, r.alarm.At()
}

// part is one of the things that Next sees to. Comparing statuses is most of what a call costs, so each says whose it can change.
type part struct {
	decide  func(*round) verdict
	changes func(*round) bool
}

var parts = []part{
	{interrupt, anyRecord},
	{stopStrayPods, noRecord},
	{withdrawReplacement, noRecord},
	{endRemediations, (*round).repairs},
	{returnToService, func(r *round) bool { return r.status.Claim != nil && !r.atWork() }},
	{syncMarks, noRecord},
	{protectMachineAgain, func(r *round) bool { return r.atWork() && r.status.Attempt.MachineReleased }},
	{advance, (*round).atWork},
	{releaseMachine, func(r *round) bool { return r.status.Machine != nil }},
	{syncMetadata, noRecord},
	{deleteLateRemediations, noRecord},
	{endRefusal, func(r *round) bool { return r.atWork() && r.status.Attempt.RefusedSince != nil }},
}

func anyRecord(*round) bool { return true }
func noRecord(*round) bool  { return false }

// verdict is a stage's answer. The zero value has no objection, and lets whatever comes next be asked.
type verdict struct {
	kind verdictKind
	// why is empty for a wait that has nothing new to say.
	why  fleet.Note
	move job.Move
	// lasting is for a failure of work that no attempt is still doing.
	lasting bool
}

type verdictKind int

const (
	goesOn verdictKind = iota
	waits
	moves
	givesBack
	standsAside
	leavesAlone
	startsOver
	ends
	forgets
	fails
)

var (
	carryOn     = verdict{}
	keepWaiting = verdict{kind: waits}
	// startOver ends any attempt, and begins a new one if the node is due.
	startOver = verdict{kind: startsOver}
	// forget drops all that the record knows of a Node that is gone.
	forget = verdict{kind: forgets}
)

func (v verdict) stops() bool { return v.kind != goesOn }

func wait(why fleet.Note) verdict          { return verdict{kind: waits, why: why} }
func moveTo(phase v1alpha1.Phase) verdict  { return verdict{kind: moves, move: job.Move{To: phase}} }
func fail(why fleet.Note) verdict          { return verdict{kind: fails, why: why} }
func failLastingly(why fleet.Note) verdict { return verdict{kind: fails, why: why, lasting: true} }

// giveBack gives the slot back, and keeps the node's place. standAside also sends it to the end of the queue for a while.
func giveBack(why fleet.Wait) verdict   { return verdict{kind: givesBack, why: why.Note()} }
func standAside(why fleet.Wait) verdict { return verdict{kind: standsAside, why: why.Note()} }

// end ends the attempt. Any claim stays until the node is back in service.
func end(phase v1alpha1.Phase, why fleet.Note) verdict {
	return verdict{kind: ends, why: why, move: job.Move{To: phase}}
}

// first returns the first verdict that stops.
func (r *round) first(checks ...func(*round) verdict) verdict {
	for _, check := range checks {
		if v := check(r); v.stops() {
			return v
		}
	}
	return carryOn
}

// stage is the work of one phase. begin goes into the write that enters it.
type stage struct {
	begin func(r *round, from v1alpha1.Phase)
	work  func(*round) verdict
}

var stages = map[v1alpha1.Phase]stage{
	v1alpha1.PhasePreparing:    {beginPreparing, preparing},
	v1alpha1.PhaseQueued:       {nil, queued},
	v1alpha1.PhaseDraining:     {beginDraining, draining},
	v1alpha1.PhaseApplying:     {beginApplying, applying},
	v1alpha1.PhaseRebooting:    {beginRebooting, rebooting},
	v1alpha1.PhaseVerifying:    {beginVerifying, verifying},
	v1alpha1.PhaseOutOfService: {beginKeepingOut, keepingOut},
}

func advance(r *round) verdict {
	if !r.atWork() {
		return carryOn
	}
	if r.repairs() {
		return repairStages[r.status.Phase].work(r)
	}
	return deferFailure(r, stages[r.status.Phase].work(r))
}

func (r *round) apply(v verdict) {
	// A request keeps a node that it has cordoned, whatever it has to wait for.
	if (v.kind == givesBack || v.kind == standsAside) && r.job().Has(job.KeepOut) && r.status.Claim.CordonedAt != nil {
		v.kind = waits
	}
	if r.inAction() && (v.kind == fails || v.kind == standsAside) {
		v = r.endAction(v.why)
	} else if r.repairs() && v.kind == fails {
		v.kind = waits
	}
	switch v.kind {
	case goesOn:
	case waits:
		if v.why.Reason != "" {
			r.say(v.why)
		}
	case moves:
		r.follow(v.move)
	case givesBack:
		r.requeue(v.why)
	case standsAside:
		until := r.Now.Add(r.job().Drain.RetryAfter.Or(plan.DefaultDrainRetryAfter))
		r.requeue(fleet.Notef(v.why.Reason, "%s Other nodes go first, and this one is tried again after %s.", v.why.Message, fleet.Moment(until)))
		r.status.Attempt.NotBefore, r.status.Attempt.WaitingSince = fleet.Micro(until), *fleet.Micro(r.Now)
	case leavesAlone:
		until := r.Now.Add(leftAloneFor)
		r.requeue(leftAloneNote(v.why, until, r.Upgrade))
		r.status.Attempt.NotBefore, r.status.Attempt.WaitingSince = fleet.Micro(until), *fleet.Micro(r.Now)
	case startsOver:
		r.startOver()
	case ends:
		r.endAttempt(v.move.To, v.why)
	case forgets:
		r.forget()
	case fails:
		r.fail(v.why, v.lasting)
	}
}

// enter moves on, and ends the previous phase's waits.
func (r *round) enter(phase v1alpha1.Phase) {
	attempt := r.status.Attempt
	r.status.Phase, attempt.Deadline, attempt.RefusedSince = phase, nil, nil
	if attempt.Step != nil && attempt.Step.Name == v1alpha1.StepPreflight {
		// Its result is good only for the slot in which it ran.
		attempt.Step = nil
	}
	r.forgetDrain()
	r.closeQuestion()
}

func (r *round) follow(move job.Move) {
	switch from := r.status.Phase; move.To {
	case v1alpha1.PhaseQueued:
		r.requeue(fleet.Note{Reason: v1alpha1.ReasonDue, Message: "The node is prepared."})
	case v1alpha1.PhaseCompleted:
		// The node is Completed only once it is back in service.
		r.enter(from)
		r.say(fleet.Note{Reason: v1alpha1.ReasonReturningToService, Message: "The work is done, and the node is returning to service."})
		r.status.Attempt.Result = move.Result
	default:
		r.enter(move.To)
		if r.repairs() {
			repairStages[move.To].begin(r, from)
		} else {
			stages[move.To].begin(r, from)
		}
	}
}

func (r *round) requeue(why fleet.Note) {
	r.forgetUnbegunWork()
	r.enter(v1alpha1.PhaseQueued)
	r.say(why)
	// A node that has prepared has the update on it already, and so stays a canary.
	r.status.Attempt.Admitted, r.status.Attempt.Canary = false, r.status.Attempt.Canary && r.job().Has(job.Prepare)
}

func (r *round) endAttempt(phase v1alpha1.Phase, why fleet.Note) {
	r.forgetUnbegunWork()
	r.status.Attempt, r.status.Phase = nil, phase
	r.say(why)
}

func (r *round) forget() {
	was := r.status
	r.status = &State{
		Phase: v1alpha1.PhasePending, Conditions: was.Conditions, LastUpdatedAt: was.LastUpdatedAt, PhaseStartedAt: was.PhaseStartedAt,
		ObservedPlanGeneration: was.ObservedPlanGeneration, Attempts: was.Attempts,
	}
	r.status.Repair = remediationsOnly(was.Repair)
	r.say(heldWithoutNode)
}

func (r *round) fail(why fleet.Note, lasting bool) {
	status, attempt := r.status, r.status.Attempt
	attempt.Lasting = attempt.Lasting || lasting || fleet.Committed(status) || attempt.Canary && status.Phase == v1alpha1.PhasePreparing
	r.forgetUnaskedReboot()
	r.forgetEvent()
	r.enter(v1alpha1.PhaseFailed)
	if status.Staged != nil {
		status.Staged.Failed = true
	}
	status.Reason, status.Message = why.Reason, why.Message+plan.RetryLeadIn+plan.RetryCommand(r.Upgrade)
	status.ObservedRetryNonce, status.ObservedPlanRetryNonce = r.Upgrade.Spec.RetryNonce, r.Owner.RetryNonce
	status.ObservedPlanUID, attempt.Admitted, attempt.Result = r.Owner.UID, false, ""
	if claim := status.Claim; claim != nil && claim.CordonedAt != nil && r.Owner.KeepCordoned && why.Reason != v1alpha1.ReasonPlanDeleted {
		claim.KeptOut = true
	}
	// A failure is never taken back, whatever the stage was content with.
	r.grounds = everything
}

func (r *round) startOver() {
	status, need := r.status, r.Owner.Need(r.subject())
	why := fleet.Note{Reason: need.Reason, Message: text.Line(need.Message, fleet.MaxMessageBytes)}
	last, planned := status.Attempt, status.PlannedPath
	if target := r.Owner.Target.String(); status.TargetVersion != target {
		status.TargetVersion, status.PlannedPath = target, nil
	}
	status.ObservedRetryNonce = r.Upgrade.Spec.RetryNonce
	switch {
	case need.Due():
		r.endAttempt(r.Owner.Job(need.Trigger, r.Node.Name).First(), why)
		r.beginAttempt(need)
		// The way that was planned stays on record from hop to hop.
		rest := status.PlannedPath
		if last != nil && last.Result != "" && last.Revision == r.Owner.Revision && slices.Equal(planned[max(0, len(planned)-len(rest)):], rest) {
			status.PlannedPath = planned
		}
	case !need.Settled:
		r.endAttempt(v1alpha1.PhasePending, why)
	case last != nil && last.ReturnedLate:
		r.endAttempt(v1alpha1.PhaseCompleted, fleet.Notef(v1alpha1.ReasonReturnedLate,
			"The node rebooted, and came back after reboot.timeout. That failure is cleared. %s", need.Message))
	case status.Reason == v1alpha1.ReasonEventOutlivedTry && lastRun(status).Reason == v1alpha1.ReasonSucceeded:
		r.endAttempt(v1alpha1.PhaseCompleted, fleet.Notef(v1alpha1.ReasonSucceeded,
			"The cloud's event was done early, and the cloud no longer lists it."))
	case status.Phase != v1alpha1.PhaseCompleted || need.Reason == v1alpha1.ReasonAlreadyAtVersion:
		r.endAttempt(v1alpha1.PhaseCompleted, why)
	}
	r.wakeAt(need.Again)
}
