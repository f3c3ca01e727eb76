package load

import (
	"fmt"
	"math"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// Variable returns the value of KWOK_ followed by name. An empty name has no value.
func (l *Merged) Variable(name string) string {
	if name == "" {
		return ""
	}
	return strings.TrimSpace(l.Sources.Getenv(config.VariablePrefix + name))
}

func (l *Merged) readVariables() {
	for _, o := range config.Options() {
		if text := l.Variable(o.Variable); text != "" {
			o.Unsplit = false // A variable cannot be repeated.
			l.Set(o, config.VariablePrefix+o.Variable, text)
		}
	}
	for _, u := range kwokcompat.UnsupportedOptions() {
		if u.AsksFor(l.Variable(u.Variable)) {
			l.Fail(config.VariablePrefix+u.Variable, fmt.Errorf("%w; unset it: %s", kwokcompat.ErrUnsupported, kwokcompat.RemedyFor(u.Field)))
		}
	}
	// Install scripts export this one, so it is not an error.
	if l.Variable("VERSION") != "" {
		l.Warn(config.VariablePrefix+"VERSION", "has no effect, as "+componentname.KwokController+" is part of this program")
	}
}

// deriveDefaults runs before flags are read, as in kwok: --kube-authorization=false leaves admission on.
func (l *Merged) deriveDefaults() {
	for _, o := range config.Options() {
		if o.Follows == "" || l.Origins[o.Field] != "" {
			continue
		}
		if err := config.SetText(l.Fields[o.Field], config.TextsOf(l.Fields[o.Follows])...); err != nil {
			l.Fail(l.Origin(o.Follows), err)
		}
	}
}

func (l *Merged) readFlags(flags *config.Flags) {
	for _, o := range config.Options() {
		if texts := flags.Given(o.Flag); len(texts) > 0 {
			l.Set(o, "flag --"+o.Flag, texts...)
		}
	}
	for _, u := range kwokcompat.UnsupportedOptions() {
		if slices.ContainsFunc(flags.Given(u.Flag), u.AsksFor) {
			l.Refuse("flag --"+u.Flag, kwokcompat.RemedyFor(u.Field))
		}
	}
	for _, text := range flags.Given(config.ExtraArgsFlag) {
		l.addExtraArg(text)
	}
}

// inheritVersion defaults to the version of an enclosing run, so that the clusters of a test suite follow
// `run --kube-version`. Any option that chooses the API server wins over it, except the default file's kubeVersion.
func (l *Merged) inheritVersion() {
	inherited, defaultFile := l.Sources.RunVersion, l.Sources.DefaultFile
	// The linked release is already the default. As a constraint, it would keep the solver from choosing an older API server.
	if inherited == "" || inherited == version.Kubernetes {
		return
	}
	origin := l.Origins["kubeVersion"]
	asked := origin != "" && (defaultFile == "" || !strings.HasPrefix(origin, defaultFile))
	named := l.Options.KubeApiserverBinary != "" || l.Options.KubeApiserverImage != ""
	constrained := slices.ContainsFunc(l.Options.ComponentVersions, func(entry string) bool { return strings.HasPrefix(entry, skew.KubeApiserver+"=") })
	if !asked && !named && !constrained {
		l.Options.KubeVersion, l.Origins["kubeVersion"] = inherited, config.VersionVariable
	}
}

// warnOfDefaultFile warns of runtime and version options that came from the work directory's kwok.yaml.
// kwok reads and writes that file too, so the user may not expect them.
func (l *overridden) warnOfDefaultFile() {
	fields := []string{
		"runtime", "kubeVersion", "etcdVersion", "componentVersions",
		"etcdBinary", "kubeApiserverBinary", "kubeControllerManagerBinary", "kubeSchedulerBinary", "kwokControllerBinary",
		"etcdImage", "kubeApiserverImage", "kubeControllerManagerImage", "kubeSchedulerImage", "kwokControllerImage", "kubeImagePrefix", "etcdImagePrefix",
		"runImages",
	}
	if l.Origins["runtime"] == "" {
		fields[0] = "runtimes"
	}
	file := l.Sources.DefaultFile
	for _, field := range fields {
		if origin := l.Origins[field]; file != "" && strings.HasPrefix(origin, file) {
			asked := download.Redact(strings.Join(config.TextsOf(l.Fields[field]), ", "))
			l.Warn(origin, fmt.Sprintf("the work directory's own file asks for %s; kubernetes-sigs/kwok shares that file", asked))
		}
	}
}

// checkOptions validates each option that the user set, on its own.
func (l *overridden) checkOptions() {
	for _, o := range config.Options() {
		origin, field := l.Origins[o.Field], l.Fields[o.Field]
		if origin == "" {
			continue
		}
		if o.Replacement != "" && !field.IsZero() {
			l.Warn(origin, "deprecated; use "+o.Replacement)
		}
		if o.IsFile {
			path, err := l.ExistingFile(field.String())
			if err != nil {
				l.Fail(origin, err)
			}
			field.SetString(path)
		}
		if o.IsPath {
			l.ResolvePaths(origin, field)
		}
		l.Check(o)
	}
}

func (l *overridden) checkPorts() {
	owners := map[uint64]string{}
	for _, o := range config.Options() {
		if !o.IsPort {
			continue
		}
		switch port := l.Fields[o.Field].Uint(); {
		case port == 0:
		case port > math.MaxUint16:
			l.Fail(l.Origin(o.Field), fmt.Errorf("%d is not a port; give 1 to 65535, or 0 for a free one", port))
		case owners[port] != "":
			l.Fail(l.Origin(o.Field), fmt.Errorf("port %d is also given by %s; each needs its own", port, owners[port]))
		default:
			owners[port] = l.Origin(o.Field)
		}
	}
}

// resolveRuntime picks the first usable entry of Runtimes, unless the user named a runtime.
func (l *overridden) resolveRuntime() {
	candidates := l.Options.Runtimes
	l.Options.Runtimes = nil
	if len(candidates) == 0 || l.Origins["runtime"] != "" {
		return
	}
	for _, name := range candidates {
		if slices.Contains(config.Runtimes(), name) && (!config.InContainer(name) || l.isInstalled(name)) {
			l.Options.Runtime = name
			return
		}
	}
	l.Fail(l.Origin("runtimes"), fmt.Errorf("none of %q is both supported and installed; add %s", candidates, config.Embedded+" or "+config.Binary))
}

func (l *overridden) isInstalled(program string) bool {
	return slices.ContainsFunc(filepath.SplitList(l.Sources.Getenv("PATH")), func(dir string) bool {
		_, err := exec.LookPath(filepath.Join(dir, program))
		return filepath.IsAbs(dir) && err == nil
	})
}

// checkContainer refuses the settings that only a container can have, and those that it cannot.
func (l *overridden) checkContainer() {
	if !config.InContainer(l.Options.Runtime) {
		if l.Options.Network != "" {
			l.Fail(l.Origin("network"), fmt.Errorf("runtime %s has no container; remove it, or add --runtime docker or podman", l.Options.Runtime))
		}
		return
	}
	for _, field := range []string{"bindAddress", "kubeApiserverBindAddress"} {
		// Components call each other there, so the address must be the container's as well as the host's.
		if address := net.ParseIP(l.Fields[field].String()); address != nil && (address.To4() == nil || !address.IsLoopback() && !address.IsUnspecified()) {
			l.Fail(l.Origin(field), fmt.Errorf("runtime %s cannot listen on %s; give 127.0.0.1 or 0.0.0.0", l.Options.Runtime, address))
			return
		}
	}
}

// resolveEtcdArchive converts the deprecated etcdBinaryTar to etcdBinary.
func (l *overridden) resolveEtcdArchive() {
	if o := l.Options; o.EtcdBinaryTar != "" && o.EtcdBinary == "" {
		o.EtcdBinary, l.Origins["etcdBinary"] = o.EtcdBinaryTar+"#etcd", l.Origins["etcdBinaryTar"]
	}
}
