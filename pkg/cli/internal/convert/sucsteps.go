package convert

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
	"github.com/node-herald/node-herald/pkg/internal/plan"
)

const sucSecretsDirectory = "/run/system-upgrade/secrets"

// upgradesKubernetes reports whether the image is k3s's or RKE2's own upgrader.
func (c *sucContainer) upgradesKubernetes() bool {
	name := path.Base(c.Image)
	return strings.HasPrefix(name, "k3s-upgrade") || strings.HasPrefix(name, "rke2-upgrade")
}

// waitsFor returns the Plan for which those upgraders' "prepare NAME" waits. It
// asks system-upgrade-controller, so as a step it would wait for ever.
func (c *sucContainer) waitsFor() (string, bool) {
	if c.upgradesKubernetes() && len(c.Command) == 0 && len(c.Args) == 2 && c.Args[0] == "prepare" {
		return c.Args[1], true
	}
	return "", false
}

func (p *sucPlan) convertSteps(r *Result, tag string) {
	spec, old := &r.Plan.Spec, &p.Spec
	shared := v1alpha1.Step{Secrets: p.convertSecrets(r)}
	if deadline := old.JobActiveDeadlineSecs; deadline != nil && *deadline == 0 {
		r.lostf("spec.jobActiveDeadlineSecs: every step has a timeout, by default %s.", *duration(plan.DefaultStepTimeout))
	} else if deadline != nil {
		shared.Timeout = seconds(*deadline)
	}
	spec.Steps = &v1alpha1.Steps{Apply: &v1alpha1.ApplyStep{Step: old.Upgrade.step(r, "spec.upgrade", shared, tag), MayReboot: !old.Upgrade.upgradesKubernetes()}}
	spec.Reboot.Policy = v1alpha1.RebootNever
	if spec.Steps.Apply.MayReboot {
		r.changedf("As before, only the script reboots the node, so each node stays out for two minutes after it in case it does. It is safer and quicker to take the reboot out of the script, and to set spec.reboot.policy to IfPending.")
		r.changedf("Steps get no SYSTEM_UPGRADE_PLAN_LATEST_HASH, no SYSTEM_UPGRADE_POD_ variables and no /run/system-upgrade/pod, and use the host's DNS.")
	}
	if old.Prepare != nil {
		if other, waits := old.Prepare.waitsFor(); waits {
			spec.DependsOn = []v1alpha1.ObjectName{r.objectName("spec.prepare.args", other)}
			r.changedf("spec.prepare only waited for Plan %s, and became spec.dependsOn. Import that Plan too.", other)
		} else {
			spec.Steps.Prepare = new(old.Prepare.step(r, "spec.prepare", shared, tag))
		}
	}
	r.changedf("A failed step is not tried again by itself, and halts the plan. See the step's retries, and spec.maxFailures.")

	var needed []string
	for _, secret := range old.Secrets {
		needed = append(needed, "Secret "+secret.Name)
	}
	for _, secret := range old.ImagePullSecrets {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, v1alpha1.SecretName{Name: r.objectName("spec.imagePullSecrets", secret.Name)})
		needed = append(needed, "Secret "+secret.Name)
	}
	if old.ServiceAccountName != "" {
		spec.ServiceAccountName = r.objectName("spec.serviceAccountName", old.ServiceAccountName)
		needed = append(needed, "ServiceAccount "+old.ServiceAccountName+" (or remove spec.serviceAccountName: the cordon and the drain do not need it)")
	}
	if len(needed) > 0 {
		r.changedf("Steps run in node-herald's namespace. Create these there: %s.", strings.Join(needed, ", "))
	}
}

func (p *sucPlan) convertSecrets(r *Result) []v1alpha1.SecretMount {
	var mounts []v1alpha1.SecretMount
	for _, secret := range p.Spec.Secrets {
		mount := v1alpha1.SecretMount{Name: r.objectName("spec.secrets", secret.Name), Path: secret.Path}
		if secret.Path == "" {
			mount.Path = secret.Name
		}
		if !path.IsAbs(mount.Path) {
			mount.Path = path.Join(sucSecretsDirectory, mount.Path)
		}
		taken := slices.ContainsFunc(mounts, func(other v1alpha1.SecretMount) bool { return other.Path == mount.Path })
		if taken || strings.Contains(mount.Path, ":") || len(mount.Path) > 1024 {
			r.faultf("spec.secrets: %s needs a path of its own, without a colon and of at most 1024 characters.", secret.Name)
		}
		if !secret.IgnoreUpdates {
			r.lostf("spec.secrets: editing Secret %s no longer runs the steps again. Change spec.revision for that.", secret.Name)
		}
		if secret.DefaultMode != nil {
			r.lostf("spec.secrets: the defaultMode of %s. Its files are read-only and executable.", secret.Name)
		}
		mounts = append(mounts, mount)
	}
	return mounts
}

func (c *sucContainer) step(r *Result, field string, step v1alpha1.Step, tag string) v1alpha1.Step {
	step.Image, step.Command, step.Args = v1alpha1.Image(c.Image), c.Command, c.Args
	version := "$(" + v1alpha1.EnvVersion + ")"
	if tag != "" {
		if version = tag; c.Image != "" && !strings.ContainsAny(path.Base(c.Image), ":@") {
			step.Image += v1alpha1.Image(":" + tag)
		}
	}
	// Scripts in Secrets and images cannot be seen from here, so the variables that they may use are always given.
	step.Env = append([]corev1.EnvVar{
		{Name: "SYSTEM_UPGRADE_NODE_NAME", Value: "$(" + v1alpha1.EnvNodeName + ")"},
		{Name: "SYSTEM_UPGRADE_PLAN_NAME", Value: "$(" + v1alpha1.EnvPlanName + ")"},
		{Name: "SYSTEM_UPGRADE_PLAN_LATEST_VERSION", Value: version},
	}, c.Env...)
	if tag == "" && !c.upgradesKubernetes() {
		r.changedf("%s: SYSTEM_UPGRADE_PLAN_LATEST_VERSION has a + where it had a -.", field)
	}
	if len(c.EnvFrom) > 0 {
		r.lostf("%s.envFrom: name each variable in the step's env, with valueFrom.", field)
	}
	if c.SecurityContext != nil {
		r.lostf("%s.securityContext: steps are always privileged, and run as root.", field)
	}
	for _, volume := range c.Volumes {
		r.lostf("%s.volumes: nothing is mounted at %s. The step finds it at %s.", field, volume.Destination, path.Join(plan.HostMount, volume.Source))
	}
	return step
}
