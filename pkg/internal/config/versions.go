package config

import (
	"fmt"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

func checkVersionOf(component string) func(string) error {
	return func(text string) error {
		_, err := skew.ParseConstraintFor(component, text)
		return err
	}
}

func checkComponentVersion(text string) error {
	_, _, err := parseComponentVersion(text)
	return err
}

func parseComponentVersion(text string) (string, skew.Constraint, error) {
	name, version, _ := strings.Cut(text, "=")
	if strings.TrimSpace(version) == "" {
		return "", skew.Constraint{}, fmt.Errorf("want name=constraint, as in kubelet=oldest, found %q", text)
	}
	constraint, err := skew.ParseConstraintFor(name, version)
	return name, constraint, err
}

// Constraints returns what the options ask of each component's version. An
// entry of componentVersions wins over kubeVersion, etcdVersion and earlier entries.
func Constraints(options v1alpha1.KwokctlOptions) (map[string]skew.Constraint, error) {
	var entries []string
	for component, text := range map[string]string{skew.KubeApiserver: options.KubeVersion, skew.Etcd: options.EtcdVersion} {
		if text != "" {
			entries = append(entries, component+"="+text)
		}
	}
	constraints := map[string]skew.Constraint{}
	for _, entry := range append(entries, options.ComponentVersions...) {
		name, constraint, err := parseComponentVersion(entry)
		if err != nil {
			return nil, err
		}
		constraints[name] = constraint
	}
	return constraints, nil
}

// Binaries returns the option that names each component's program.
func Binaries(options *v1alpha1.KwokctlOptions) map[string]*string {
	return map[string]*string{
		skew.Etcd:                  &options.EtcdBinary,
		skew.KubeApiserver:         &options.KubeApiserverBinary,
		skew.KubeControllerManager: &options.KubeControllerManagerBinary,
		skew.KubeScheduler:         &options.KubeSchedulerBinary,
		skew.Kubectl:               &options.KubectlBinary,
	}
}

// resolveEtcdArchive folds the deprecated option into its successor.
func (l *loader) resolveEtcdArchive() {
	if o := l.options; o.EtcdBinaryTar != "" && o.EtcdBinary == "" {
		o.EtcdBinary, l.origins["etcdBinary"] = o.EtcdBinaryTar+"#etcd", l.origins["etcdBinaryTar"]
	}
}

// warnOfDefaultFile names the settings of runtime and version that came from
// the work directory's own file. kwok reads and writes that file too, so its
// owner may not expect them.
func (l *loader) warnOfDefaultFile() {
	fields := []string{
		"runtime", "kubeVersion", "etcdVersion", "componentVersions",
		"etcdBinary", "kubeApiserverBinary", "kubeControllerManagerBinary", "kubeSchedulerBinary", "kwokControllerBinary",
		"etcdImage", "kubeApiserverImage", "kubeControllerManagerImage", "kubeSchedulerImage", "kwokControllerImage", "kubeImagePrefix", "etcdImagePrefix",
	}
	if l.origins["runtime"] == "" {
		fields[0] = "runtimes"
	}
	file := l.sources.DefaultFile
	for _, field := range fields {
		if origin := l.origins[field]; file != "" && strings.HasPrefix(origin, file) {
			asked := download.Redact(strings.Join(textsOf(l.fields[field]), ", "))
			l.warn(origin, fmt.Sprintf("the work directory's own file asks for %s; kubernetes-sigs/kwok shares that file", asked))
		}
	}
}
