//go:build e2e && linux

package fidelity

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const generatedPrefix = "generated: "

// generator draws one pod, and what happens to it. One thing happens at a time, as a kubelet writes what happens together in any order.
type generator struct {
	*rand.Rand
	spec     corev1.PodSpec
	settings map[string]*string
	reboots  bool
	// held is true if the pod waits for a ConfigMap, and stuck if for an image.
	held, stuck, rejected bool
}

// generate returns the same case for a seed and a number, however many are asked for.
func generate(seed uint64, count int) (list []scenario) {
	for number := range uint64(count) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, number)), settings: map[string]*string{}}
		g.reboots = g.chance(12)
		g.drawPod()
		name := fmt.Sprintf("%s%04d", generatedPrefix, number)
		if g.reboots {
			name += " with a reboot"
		}
		list = append(list, scenario{Name: name, Steps: g.drawSteps()})
	}
	return list
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) containers() (all []*corev1.Container) {
	for _, list := range [][]corev1.Container{g.spec.InitContainers, g.spec.Containers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

func amounts(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory)}
}

func (g *generator) drawPod() {
	spec := &g.spec
	spec.RestartPolicy = oneOf(g, corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	spec.HostNetwork, spec.AutomountServiceAccountToken = g.chance(10), new(g.chance(30))
	for _, name := range []string{"setup", "helper", "last"}[:oneOf(g, 0, 0, 1, 1, 2, 3)] {
		c := corev1.Container{Name: name}
		if g.chance(45) {
			c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		} else if g.chance(30) {
			g.settings["run-time."+name] = new("forever")
		}
		spec.InitContainers = append(spec.InitContainers, c)
	}
	for _, name := range []string{"web", "app"}[:oneOf(g, 1, 1, 2)] {
		c := corev1.Container{Name: name}
		// After a reboot, a kubelet ignores a container's own policy, and the API server then refuses its statuses.
		if g.chance(25) && !g.reboots {
			c.RestartPolicy = new(oneOf(g, corev1.ContainerRestartPolicyAlways, corev1.ContainerRestartPolicyOnFailure, corev1.ContainerRestartPolicyNever))
			if g.chance(70) {
				c.RestartPolicyRules = []corev1.ContainerRestartRule{{
					Action:    oneOf(g, corev1.ContainerRestartRuleActionRestart, corev1.ContainerRestartRuleActionRestartAllContainers),
					ExitCodes: &corev1.ContainerRestartRuleOnExitCodes{Operator: corev1.ContainerRestartRuleOnExitCodesOpIn, Values: []int32{oneOf[int32](g, 1, 42)}},
				}}
			}
		}
		spec.Containers = append(spec.Containers, c)
	}
	if g.chance(15) {
		spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "example.test/gate"}}
	}
	g.drawResources()
	g.drawSecurity()
	g.drawVolumes()
	g.drawLifecycle()
}

func (g *generator) drawResources() {
	class := oneOf(g, corev1.PodQOSBestEffort, corev1.PodQOSBurstable, corev1.PodQOSBurstable, corev1.PodQOSGuaranteed)
	for _, c := range g.containers() {
		switch {
		case class == corev1.PodQOSGuaranteed:
			c.Resources = corev1.ResourceRequirements{Requests: amounts("500m", "128Mi"), Limits: amounts("500m", "128Mi")}
		case class == corev1.PodQOSBurstable && g.chance(80):
			if c.Resources.Requests = amounts(oneOf(g, "100m", "250m"), "64Mi"); g.chance(50) {
				c.Resources.Limits = amounts("1", "256Mi")
			}
		}
	}
	if class == corev1.PodQOSBurstable && g.chance(15) {
		g.spec.Resources = &corev1.ResourceRequirements{Requests: amounts("3", "1Gi"), Limits: amounts("4", "2Gi")}
	}
	if g.spec.RestartPolicy != corev1.RestartPolicyNever && g.chance(30) {
		g.spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: "cpu", RestartPolicy: corev1.RestartContainer}}
	}
}

func (g *generator) drawSecurity() {
	if g.chance(20) {
		g.spec.SecurityContext = &corev1.PodSecurityContext{RunAsNonRoot: new(true), RunAsUser: new(int64(1000))}
		g.spec.AutomountServiceAccountToken = new(false) // In a user namespace, the kubelet cannot give a file to that user.
		if g.chance(25) {
			oneOf(g, g.containers()...).SecurityContext = &corev1.SecurityContext{RunAsUser: new(int64(0))}
		}
		if g.chance(25) {
			g.spec.SecurityContext.Sysctls = []corev1.Sysctl{{Name: oneOf(g, "kernel.shm_rmid_forced", "kernel.msgmax"), Value: "1"}}
			g.rejected = g.spec.SecurityContext.Sysctls[0].Name == "kernel.msgmax"
		}
	}
}

func (g *generator) drawVolumes() {
	if !g.chance(30) {
		return
	}
	settings := corev1.LocalObjectReference{Name: "settings"}
	source := oneOf(g, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}},
		corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: settings, Optional: new(g.chance(50))}})
	g.held = source.ConfigMap != nil && !*source.ConfigMap.Optional
	g.spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
	oneOf(g, g.containers()...).VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data", ReadOnly: g.chance(50)}}
}

func (g *generator) drawLifecycle() {
	lasting := slices.DeleteFunc(g.containers(), func(c *corev1.Container) bool { return c.RestartPolicy == nil && c.Name != "web" && c.Name != "app" })
	probe := func(command string) *corev1.Probe {
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{command}}}, PeriodSeconds: 1, InitialDelaySeconds: 1, FailureThreshold: 1}
	}
	if c := oneOf(g, lasting...); g.chance(25) {
		// A sidecar would become ready at the same time as later containers start.
		if c.Name == "web" || c.Name == "app" {
			c.ReadinessProbe = probe("ready")
		}
		if c.ReadinessProbe == nil || g.chance(30) {
			c.StartupProbe = probe("started")
		}
	}
	if c := oneOf(g, lasting...); g.chance(15) {
		c.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 1}}}
	}
	if c := oneOf(g, g.containers()...); g.chance(10) {
		c.ImagePullPolicy = corev1.PullAlways
	} else if g.stuck = g.chance(4); g.stuck {
		c.ImagePullPolicy, g.settings["image-pull-failure."+c.Name] = corev1.PullNever, new("true")
	}
}

func (g *generator) drawSteps() []step {
	steps := []step{{Pod: &g.spec, Set: g.settings, Shows: []string{"status.startTime"}}}
	if g.rejected {
		return steps
	}
	deletion := step{Delete: &metav1.DeleteOptions{}, Shows: []string{"deletionGracePeriodSeconds=0"}}
	if g.held && !g.reboots && g.chance(30) {
		return append(steps, deletion) // While a kubelet waits for a volume, it looks at other changes only every two minutes.
	} else if g.held {
		steps = append(steps, step{Create: json.RawMessage(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}`)})
	}
	if g.reboots {
		if g.chance(40) {
			steps = append(steps, g.drawExit())
		}
		steps = append(steps, step{Reboot: true, Wait: metav1.Duration{Duration: 20 * time.Second}})
	}
	for number := range 1 + g.IntN(3) {
		steps = append(steps, g.drawStep(number))
	}
	if g.chance(50) {
		steps = append(steps, deletion)
	}
	return steps
}

func (g *generator) drawExit() step {
	return step{Exit: &exit{oneOf(g, g.containers()...).Name, oneOf(g, 0, 0, 1, 42)}}
}

func (g *generator) drawStep(number int) step {
	c, list := oneOf(g, g.containers()...), "initContainers"
	if c.Name == "web" || c.Name == "app" {
		list = "containers"
	}
	raw := func(format string, args ...any) json.RawMessage { return fmt.Appendf(nil, format, args...) }
	switch draw := g.IntN(100); {
	case draw < 12 && !g.stuck && (!g.reboots || list == "containers"): // differences.yaml has the other case.
		return step{Patch: raw(`{"spec":{%q:[{"name":%q,"image":"%s:%d"}]}}`, list, c.Name, c.Name, number+2)}
	case draw < 30 && c.Resources.Requests != nil:
		cpu := fmt.Sprintf(`{"cpu":"%dm"}`, 300+50*number)
		resources := `"requests":` + cpu
		if c.Resources.Requests.Cpu().Equal(*c.Resources.Limits.Cpu()) {
			resources += `,"limits":` + cpu
		}
		return step{IfRunning: c.Name, Resize: raw(`{"spec":{%q:[{"name":%q,"resources":{%s}}]}}`, list, c.Name, resources)}
	case draw < 40 && g.spec.Resources != nil:
		return step{IfRunning: c.Name, Resize: raw(`{"spec":{"resources":{"requests":{"cpu":"%dm"}}}}`, 3250+250*number)}
	case draw < 45 && g.spec.ReadinessGates != nil:
		return step{Status: raw(`{"status":{"conditions":[{"type":"example.test/gate","status":%q}]}}`, oneOf(g, "True", "True", "False"))}
	case draw < 50 && c.ReadinessProbe != nil:
		return step{Set: map[string]*string{"never-ready." + c.Name: oneOf(g, new("true"), new("true"), nil)}}
	case draw >= 94:
		return step{Ephemeral: raw(`{"spec":{"ephemeralContainers":[{"name":"debug%d","image":"debug:%[1]d"}]}}`, 3-number)}
	case draw >= 88:
		return step{Patch: raw(`{"spec":{"activeDeadlineSeconds":1}}`)}
	}
	return g.drawExit()
}
