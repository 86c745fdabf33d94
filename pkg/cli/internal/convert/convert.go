// Package convert turns other tools' settings into UpgradePlans, and lists what does not carry over.
package convert

import (
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/cli/internal/manifest"
	"github.com/node-herald/node-herald/pkg/cli/internal/output"
)

// Result is one plan, and what its owner has to know.
type Result struct {
	Plan v1alpha1.UpgradePlan
	// From names the original.
	From string
	// Lost lists what does not carry over, and Changed what works differently or needs a look.
	Lost, Changed []string

	faults []string
}

func newResult(name, from string) *Result {
	return &Result{From: from, Plan: v1alpha1.UpgradePlan{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "UpgradePlan"}, ObjectMeta: metav1.ObjectMeta{Name: name},
	}}
}

func (r *Result) lostf(format string, args ...any) {
	r.Lost = append(r.Lost, fmt.Sprintf(format, args...))
}

func (r *Result) changedf(format string, args ...any) {
	r.Changed = append(r.Changed, fmt.Sprintf(format, args...))
}

func (r *Result) faultf(format string, args ...any) {
	r.faults = append(r.faults, fmt.Sprintf(format, args...))
}

// finish gives no plan at all rather than one that is refused or does something else.
func (r *Result) finish() (Result, error) {
	if len(r.faults) == 0 {
		r.checkLimits()
	}
	if len(r.faults) > 0 {
		return Result{}, output.Problemf("%s cannot be converted.", r.From).Because(r.faults...)
	}
	return *r, nil
}

// Print lists the notes.
func (r Result) Print(p *output.Printer) {
	p.Say(output.Strong, "%s became UpgradePlan %s.", r.From, r.Plan.Name)
	list := func(heading string, notes []string) {
		if len(notes) > 0 {
			p.Say(output.Wary, "%s", heading)
		}
		for _, note := range notes {
			p.Item("%s", note)
		}
	}
	list("Does not carry over:", r.Lost)
	list("Works differently:", r.Changed)
}

// Document returns the one plan, or a List of several.
func Document(results []Result) any {
	if len(results) == 1 {
		return results[0].Plan
	}
	list := struct {
		metav1.TypeMeta `json:",inline"`
		Items           []v1alpha1.UpgradePlan `json:"items"`
	}{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
	for _, result := range results {
		list.Items = append(list.Items, result.Plan)
	}
	return list
}

// File converts manifests, or a file that holds kured's command line. It passes over other kinds of object.
func File(content string) ([]Result, error) {
	if words, isCommand, err := commandLine(content); isCommand {
		if err != nil {
			return nil, err
		}
		result, err := KuredArguments(words)
		return []Result{result}, err
	}
	objects, err := manifest.Parse(content)
	if err != nil {
		return nil, err
	}
	var results []Result
	names := map[string]bool{}
	for _, object := range objects {
		var result Result
		switch {
		case object.Kind == "Plan" && strings.HasPrefix(object.APIVersion, "upgrade.cattle.io/"):
			result, err = fromPlan(object)
		case object.Kind == "DaemonSet":
			result, err = fromDaemonSet(object)
		default:
			continue
		}
		switch {
		case errors.Is(err, errNotKured):
			continue
		case err != nil:
			return nil, err
		case names[result.Plan.Name]:
			return nil, fmt.Errorf("two of its objects are named %s, and UpgradePlans have no namespace: rename one", result.Plan.Name)
		}
		names[result.Plan.Name], results = true, append(results, result)
	}
	if len(results) == 0 {
		return nil, fmt.Errorf("%s. Give a Plan of system-upgrade-controller's, a DaemonSet that runs kured, or kured's command line", manifest.Contents(objects))
	}
	return results, nil
}
