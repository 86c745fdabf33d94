package job

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/nodestate"
	"github.com/node-herald/node-herald/pkg/internal/plan"
	"github.com/node-herald/node-herald/pkg/internal/repair"
)

// repairs takes sick nodes through their policies' actions. All policies are one owner, so that a node has one count, and one repair.
type repairs struct {
	*repair.Survey
	owner *Owner
}

// OfRepairs returns the owner of all repairs, or nil if there is no policy.
func OfRepairs(survey *repair.Survey) *Owner {
	if survey == nil || len(survey.Policies) == 0 {
		return nil
	}
	return newRepairs(survey)
}

func newRepairs(survey *repair.Survey) *Owner {
	r := &repairs{Survey: survey}
	r.owner = &Owner{Source: r, Name: v1alpha1.RepairsPlanName, Revision: emptyRevision, Survey: survey}
	return r.owner
}

func (r *repairs) Selects(node *corev1.Node) bool { return r.Sick[node.Name].Policy != "" }
func (r *repairs) Disowns(*corev1.Node) bool      { return false }
func (r *repairs) KeepsOut(string) bool           { return false }

// Limit leaves the count to each policy's maxConcurrent.
func (r *repairs) Limit(_, _ int) int { return math.MaxInt }

func (r *repairs) Need(s plan.Subject) plan.Need {
	idle := plan.Need{Settled: true, Reason: v1alpha1.ReasonNothingToDo, Message: "No policy finds the node sick any more."}
	finding, sick := r.Sick[s.Node.Name]
	if storm := r.StormOver(s.Node); storm != nil {
		idle.Message = "Too many nodes of RepairPolicy " + storm.Name + " show a fault, so none is repaired."
	}
	if !sick || !plan.Shows(s.Node, finding.Fault) {
		return idle
	}
	if past := s.Status.Repair; past != nil && past.EndedAt != nil && past.EndedAt.Add(finding.For).After(s.Now) {
		idle.Again = past.EndedAt.Add(finding.For)
		return idle
	}
	if since, ours := downAfterAction(s); ours {
		if idle.Again = since.Add(r.Job(v1alpha1.TriggerRepair, s.Node.Name).RebootTimeout()); idle.Again.After(s.Now) {
			idle.Message = "The node went down after its last action, and has reboot.timeout to come back."
			return idle
		}
	}
	return plan.Need{Trigger: v1alpha1.TriggerRepair, Since: finding.SickAt}
}

// downAfterAction reports whether an action may be why the node is down. It is for one whose attempt was ended in the middle.
func downAfterAction(s plan.Subject) (since time.Time, ours bool) {
	claim, past := s.Status.Claim, s.Status.Repair
	since = nodestate.Condition(s.Node, corev1.NodeReady).LastTransitionTime.Time
	return since, !nodestate.Ready(s.Node) && claim != nil && claim.Disrupted && claim.CordonedAt != nil &&
		past != nil && past.TriedAt != nil && !since.Before(past.TriedAt.Truncate(time.Second))
}

func (r *repairs) Job(trigger v1alpha1.Trigger, nodeName string) *Job {
	j := &Job{Owner: r.owner, Trigger: trigger, Priority: Repairing, Stages: []Stage{Repair}, Rules: PolicyTerms | Budgets | Terminations}
	j.choosePolicy(r.Sick[nodeName].Policy)
	j.withdrawn = func(s plan.Subject) bool {
		attempt := s.Status.Attempt
		finding := r.Sick[nodeName]
		named := func(c v1alpha1.SickCondition) bool { return c.Fault() == attempt.Repair.Fault }
		if j.Policy == nil || !j.Policy.Selects(s.Node) || finding.Policy == "" && !slices.ContainsFunc(j.Policy.Spec.Conditions, named) ||
			r.Excused.Has(nodeName) && !repair.DownForRepair(s.Node, attempt) {
			return true
		}
		// Detectors report healthy whenever they restart. Once the node has lost a pod, that is no reason to stop.
		earlier := len(attempt.Repair.Actions) > 1 || len(attempt.Repair.Actions) == 1 && !attempt.Repair.Begun
		if attempt.Admitted && (attempt.Evicted || earlier) {
			return false
		}
		// Nor is it a reason that the fault's time starts anew, once an action has reached the node.
		if attempt.Repair.Begun && attempt.Step != nil && attempt.Step.Created {
			return len(j.Policy.Shown(s.Node)) == 0
		}
		return finding.Policy == "" || !plan.Shows(s.Node, finding.Fault) || !attempt.Admitted && finding.Policy != j.Policy.Name
	}
	return j
}

// choosePolicy leaves Policy nil if there is none of that name. The job can then only see an action through.
func (j *Job) choosePolicy(name string) {
	j.Policy = j.Owner.Survey.Policy(name)
	p := j.Policy
	if p == nil {
		p = plan.CompilePolicy(&v1alpha1.RepairPolicy{})
	}
	j.Drain, j.Reboot, j.Pods = p.Drain, p.Spec.Reboot, p.Pods()
}

// NextAction returns the first action from that index on that the node can have.
func (j *Job) NextAction(from int32, hasKubelet bool) (index int32, action v1alpha1.RepairAction) {
	needKubelet := []v1alpha1.RepairActionType{v1alpha1.RepairStep, v1alpha1.RepairReboot}
	for index = from; ; index++ {
		if action = j.Policy.Action(index); hasKubelet || !slices.Contains(needKubelet, action.Type) {
			return index, action
		}
	}
}
