package view

import (
	"maps"
	"slices"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

// Compact returns the NodeUpgrade as the cache keeps it, with only the last run of its history. It changes nothing in the original.
// A cluster can have a hundred thousand, so what most of them repeat is kept once.
func Compact(whole *v1alpha1.NodeUpgrade) *v1alpha1.NodeUpgrade {
	upgrade := *whole
	status := &upgrade.Status
	upgrade.TypeMeta, upgrade.ManagedFields = metav1.TypeMeta{}, nil
	status.History, status.Conditions = slices.Clone(status.History[max(0, len(status.History)-1):]), slices.Clone(status.Conditions)
	share(&upgrade.Spec.PlanName, &upgrade.Spec.NodeName, &status.Message, &status.CurrentVersion, &status.TargetVersion,
		&status.CompletedRevision)
	share(&status.Phase)
	share(&status.Reason)
	share(&status.NodeUID)
	for i := range status.Conditions {
		share(&status.Conditions[i].Type, &status.Conditions[i].Reason, &status.Conditions[i].Message)
		share(&status.Conditions[i].Status)
	}
	for i := range status.History {
		run := &status.History[i]
		share(&run.Before.Version, &run.Before.Kernel, &run.After.Version, &run.After.Kernel)
		share(&run.Trigger)
		share(&run.Result)
		share(&run.Reason)
	}
	shareLabels(&upgrade)
	return &upgrade
}

func share[Text ~string](texts ...*Text) {
	for _, text := range texts {
		*text = Text(unique.Make(string(*text)).Value())
	}
}

// usualLabels has, by plan, the labels that most of its NodeUpgrades have.
var usualLabels = lru.New(maxSharedPlans)

const maxSharedPlans = 256

func shareLabels(upgrade *v1alpha1.NodeUpgrade) {
	known, _ := usualLabels.Get(upgrade.Spec.PlanName)
	if usual, found := known.(map[string]string); found && maps.Equal(usual, upgrade.Labels) {
		upgrade.Labels = usual
	} else if !metav1.HasLabel(upgrade.ObjectMeta, v1alpha1.LabelAdmitted) {
		usualLabels.Add(upgrade.Spec.PlanName, upgrade.Labels)
	}
}
