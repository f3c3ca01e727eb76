package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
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

// ImageOf returns the image that a component's program is taken from, or "".
func ImageOf(cluster *v1alpha1.KwokctlConfiguration, component string) string {
	var source string
	if named := Binaries(&cluster.Options)[component]; named != nil {
		source = *named
	}
	for _, own := range OutsidePrograms(cluster) {
		if own.Name == component {
			source = own.Binary
		}
	}
	if !imagestore.Is(source) {
		return ""
	}
	return source
}

// CheckImage fails for a malformed image reference.
func CheckImage(text string) error {
	_, err := imagestore.Parse(text)
	return err
}

func checkImagePrefix(text string) error {
	if strings.ContainsAny(text, "#@") || CheckImage(strings.TrimRight(text, "/")+"/name:tag") != nil {
		return errors.New("want what comes before the last / of an image, such as example.test/kubernetes, with no scheme or credentials")
	}
	return nil
}

// DefaultPrometheusVersion is the release of Prometheus that is downloaded by default.
const DefaultPrometheusVersion = "3.12.0"

func checkPrometheusVersion(text string) error {
	// That release brought service discovery over HTTP.
	if release, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v")); err != nil || release.LessThan(semver.MustParse("2.28.0")) {
		return fmt.Errorf("want a release from 2.28.0 on, such as %s, found %q", DefaultPrometheusVersion, text)
	}
	return nil
}
