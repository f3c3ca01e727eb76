package plan

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// CheckClock refuses the settings that cannot work on a virtual clock. It also works before the programs are chosen or fetched.
func CheckClock(cluster *v1alpha1.KwokctlConfiguration, dir workdir.Dir) error {
	b := builder{cluster: cluster, options: cluster.Options, dir: dir}
	if !b.hasVirtualClock() {
		return nil
	}
	return errors.Join(cmp.Or(b.checkClockRuntime(), b.checkClockPlacement()), b.checkClockArguments())
}

func (b builder) hasVirtualClock() bool { return b.options.Clock == config.VirtualClock }

func clockError(cause, remedy string) error {
	return fmt.Errorf("the virtual clock cannot work, as %s: %s, or create the cluster with --clock real", cause, remedy)
}

func (b builder) checkClockRuntime() error {
	switch runtime := b.options.Runtime; {
	case runtime == config.Binary:
		return clockError("--runtime binary makes each component a child process, which stays on real time", "use --runtime embedded")
	case config.InContainer(runtime):
		return clockError("--runtime "+runtime+" runs the cluster in a container", "use --runtime embedded")
	case !ptr.Deref(b.options.FastPaths, true):
		return clockError("--fast-paths=false connects the components by sockets, which stop it", "leave that out")
	}
	return nil
}

// checkClockPlacement names the first child among the components that must share the clock, as others may only follow it.
func (b builder) checkClockPlacement() error {
	for _, name := range []string{componentname.Etcd, componentname.KubeApiserver, componentname.KubeControllerManager, componentname.KwokController} {
		if reason, remedy := b.leavesClock(name); reason != "" {
			return clockError(fmt.Sprintf("%s would be a child process (%s), which stays on real time", name, reason), remedy)
		}
	}
	return nil
}

// ClockWarnings tells of a scheduler that works on a virtual clock, but does not share it.
func ClockWarnings(cluster *v1alpha1.KwokctlConfiguration, dir workdir.Dir) []string {
	b := builder{cluster: cluster, options: cluster.Options, dir: dir}
	if !b.hasVirtualClock() {
		return nil
	}
	if reason, _ := b.leavesClock(componentname.KubeScheduler); reason != "" {
		return []string{fmt.Sprintf("%s is a child process (%s), so its own timers, such as a pod's back-off, stay on real time", componentname.KubeScheduler, reason)}
	}
	return nil
}

// leavesClock says why one of the cluster's components would be a child. The reason is empty if it would not.
func (b builder) leavesClock(name string) (reason, remedy string) {
	if !b.has(name) {
		return "", ""
	}
	named := config.Binaries(&b.options)
	named[componentname.KwokController] = &b.options.KwokControllerBinary
	program := b.program(name)
	switch source := skew.Source(program.Source); {
	case source == skew.Named || *named[name] != "":
		return "runs " + cmp.Or(*named[name], program.Path), "name no program or image for it"
	case source == skew.Disk || source == skew.Download:
		return "runs the real release " + program.Version, "choose a version that is linked or emulated, as `kwokctl get versions` shows"
	case !isOurs(name) && slices.ContainsFunc(b.patches(name), func(p v1alpha1.ComponentPatch) bool { return len(p.ExtraEnvs) > 0 }):
		return "has an environment of its own", "leave that out"
	}
	if reason = b.childReason(name, ""); reason == ownVersion {
		return reason, "keep it at the version of " + componentname.KubeApiserver
	}
	return reason, "leave that out"
}

// checkClockArguments refuses what has the API server wait on a socket or a file watcher. The clock moves only while
// all of its goroutines wait on each other or on timers.
func (b builder) checkClockArguments() error {
	const connects, watches = "open connections of its own", "watch files"
	stoppers := []flagGroup{
		{connects, "etcd-servers etcd-servers-overrides authorization-webhook-config-file authentication-token-webhook-config-file " +
			"audit-webhook-config-file tracing-config-file peer-* service-account-signing-endpoint " + config.EgressFlag},
		{watches, "authorization-config"},
	}
	var problems []error
	for _, given := range b.extraArgs(componentname.KubeApiserver) {
		value := ptr.Deref(given.Value, "")
		subject, effect := "the argument "+given.Key, firstMatch(stoppers, arguments{given})
		switch given.Key {
		case "encryption-provider-config":
			if b.usesKMS(value) {
				subject, effect = "the kms provider in "+value, connects
			}
		case "admission-control-config-file":
			if plugin := b.staticManifestsPlugin(value); plugin != "" {
				subject, effect = "the staticManifestsDir of "+plugin+" in "+value, watches
			}
		}
		if effect != "" {
			problems = append(problems, clockError(fmt.Sprintf("%s has %s %s, which would stop it", subject, componentname.KubeApiserver, effect), "leave that out"))
		}
	}
	return errors.Join(problems...)
}

// readSettings decodes as much of a component's file as it can. The component reports what is wrong with it.
func readSettings[Settings any](path string) (settings Settings) {
	if content, err := os.ReadFile(path); err == nil {
		_ = yaml.Unmarshal(content, &settings)
	}
	return settings
}

// resolve returns the file that a path names for a program that looks for it from dir.
func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (b builder) usesKMS(path string) bool {
	type encryption struct {
		Resources []struct{ Providers []struct{ KMS *struct{} } }
	}
	for _, resource := range readSettings[encryption](resolve(string(b.dir), path)).Resources {
		for _, provider := range resource.Providers {
			if provider.KMS != nil {
				return true
			}
		}
	}
	return false
}

// staticManifestsPlugin returns the first admission plugin that is configured with a directory of manifests, or "".
func (b builder) staticManifestsPlugin(path string) string {
	type settings struct{ StaticManifestsDir string }
	type admission struct {
		Plugins []struct {
			Name, Path    string
			Configuration *settings
		}
	}
	path = resolve(string(b.dir), path)
	for _, plugin := range readSettings[admission](path).Plugins {
		if plugin.Configuration == nil {
			plugin.Configuration = new(readSettings[settings](resolve(filepath.Dir(path), plugin.Path)))
		}
		if plugin.Configuration.StaticManifestsDir != "" {
			return plugin.Name
		}
	}
	return ""
}
