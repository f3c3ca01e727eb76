// Package addon describes the projects that --enable installs. Each is a set of manifests whose controller really runs.
package addon

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// AddOn is one project, with kwok's names for it.
type AddOn struct {
	Name string
	// Field and Variable start the names of its options.
	Field, Variable string
	// Version is the default release.
	Version string
	// Image is its controller's image, without a tag.
	Image string
	// ImageOption ends the name of the option that replaces Image.
	ImageOption string
	// SchedulerImage, if set, replaces kube-scheduler.
	SchedulerImage string
	// Manifests are URLs, in which {version} stands for the release's tag.
	Manifests []string

	// OldestMinor is the oldest Kubernetes that Version supports, or 0 if the project names none.
	OldestMinor int
	// FollowsKubernetes is for a project whose release v0.N supports Kubernetes from 1.(N-Below) to 1.(N+Above).
	FollowsKubernetes bool
	Below, Above      int
}

const (
	registry     = "registry.k8s.io/"
	releaseFiles = "https://github.com/kubernetes-sigs/{name}/releases/download/{version}/"
	sourceFiles  = "https://raw.githubusercontent.com/kubernetes-sigs/{name}/{version}/"
)

// All lists the add-ons in the order of their installation. Kueue is last, so that it finds the others' kinds when it starts.
func All() []AddOn {
	return []AddOn{
		{
			Name: "scheduler-plugins", Field: "schedulerPlugins", Variable: "SCHEDULER_PLUGINS", Version: "v0.34.7",
			Image: registry + "scheduler-plugins/controller", ImageOption: "ControllerImage", SchedulerImage: registry + "scheduler-plugins/kube-scheduler",
			Manifests: under(sourceFiles+"manifests/", "install/all-in-one.yaml", "capacityscheduling/crd.yaml", "coscheduling/crd.yaml",
				"appgroup/crd.yaml", "networktopology/crd.yaml", "sysched/crd.yaml", "noderesourcetopology/crd.yaml"),
			// Its scheduler is that of Kubernetes 1.N, to which the skew policy applies.
			FollowsKubernetes: true, Above: 1,
		},
		{
			Name: "node-readiness-controller", Field: "nodeReadinessController", Variable: "NODE_READINESS", Version: "v0.3.0",
			Image: registry + "node-readiness-controller/node-readiness-controller", ImageOption: "Image",
			Manifests: under(releaseFiles, "crds.yaml", "install.yaml"),
		},
		{
			Name: "descheduler", Field: "descheduler", Variable: "DESCHEDULER", Version: "v0.36.0",
			Image: registry + "descheduler/descheduler", ImageOption: "Image",
			Manifests:         under(sourceFiles+"kubernetes/", "base/configmap.yaml", "base/rbac.yaml", "deployment/deployment.yaml"),
			FollowsKubernetes: true, Below: 2,
		},
		{
			Name: "jobset", Field: "jobset", Variable: "JOBSET", Version: "v0.12.0",
			Image: registry + "jobset/jobset", ImageOption: "Image",
			// It supports the last three minors, and was built with the libraries of 1.36.
			Manifests: under(releaseFiles, "manifests.yaml"), OldestMinor: 34,
		},
		{
			Name: "lws", Field: "lws", Variable: "LWS", Version: "v0.9.0",
			Image: registry + "lws/lws", ImageOption: "Image",
			Manifests: under(releaseFiles, "manifests.yaml"), OldestMinor: 26,
		},
		{
			Name: "kueue", Field: "kueue", Variable: "KUEUE", Version: "v0.18.1",
			Image: registry + "kueue/kueue", ImageOption: "Image",
			Manifests: under(releaseFiles, "manifests.yaml"), OldestMinor: 29,
		},
	}
}

func under(directory string, files ...string) []string {
	for index := range files {
		files[index] = directory + files[index]
	}
	return files
}

// Names lists the add-ons' names.
func Names() []string {
	var names []string
	for _, a := range All() {
		names = append(names, a.Name)
	}
	return names
}

// Among returns the add-ons that are named, in the order of All.
func Among(names []string) []AddOn {
	return slices.DeleteFunc(All(), func(a AddOn) bool { return !slices.Contains(names, a.Name) })
}

// ManifestsOf returns the URLs of a release's manifests.
func (a AddOn) ManifestsOf(version string) []string {
	var urls []string
	for _, url := range a.Manifests {
		urls = append(urls, strings.NewReplacer("{name}", a.Name, "{version}", version).Replace(url))
	}
	return urls
}

// Supports returns the Kubernetes versions that a release supports. Nothing is known of a release
// that is older than the default, unless its number says it.
func (a AddOn) Supports(version string) skew.AddOn {
	supported := skew.AddOn{Name: a.Name, Version: version}
	switch release, err := semver.NewVersion(version); {
	case err != nil:
	case a.FollowsKubernetes:
		supported.OldestMinor, supported.NewestMinor = int(release.Minor())-a.Below, int(release.Minor())+a.Above
	case release.Minor() >= semver.MustParse(a.Version).Minor():
		supported.OldestMinor = a.OldestMinor
	}
	return supported
}
