package manifest

import (
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Join returns one bundle with the objects of all.
func Join(bundles ...*Bundle) *Bundle {
	joined := &Bundle{}
	for _, bundle := range bundles {
		if bundle != nil {
			joined.objects = append(joined.objects, bundle.objects...)
		}
	}
	return joined
}

func (b *Bundle) only(wanted func(object) bool) *Bundle {
	return &Bundle{objects: slices.DeleteFunc(slices.Clone(b.objects), func(o object) bool { return !wanted(o) })}
}

// KindsAndRoles returns the CRDs and the cluster-wide RBAC, without which a scheduler with plugins may not start.
func (b *Bundle) KindsAndRoles() *Bundle {
	return b.only(func(o object) bool {
		return o.GetName() != "" &&
			(rankOf(o) == definitions || o.is("ClusterRole.rbac.authorization.k8s.io") || o.is("ClusterRoleBinding.rbac.authorization.k8s.io"))
	})
}

// ContainerEdit changes a container. Args and Env, as NAME=value, come after its own.
type ContainerEdit struct {
	Image     string
	Args, Env []string
}

// EditContainers changes each container of a Deployment whose image has the name of one of the given images, in
// any registry and with any tag. It returns the number of such containers.
func (b *Bundle) EditContainers(edit ContainerEdit, images ...string) (edited int) {
	for _, o := range b.only(func(o object) bool { return o.is("Deployment.apps") }).objects {
		found, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "template", "spec", "containers")
		containers, _ := found.([]any)
		for _, item := range containers {
			container, _ := item.(map[string]any)
			image, isNamed := container["image"].(string)
			if isNamed && slices.ContainsFunc(images, func(wanted string) bool { return imageName(wanted) == imageName(image) }) {
				edit.applyTo(container)
				edited++
			}
		}
	}
	return edited
}

func (e ContainerEdit) applyTo(container map[string]any) {
	container["image"] = e.Image
	for _, arg := range e.Args {
		args, _ := container["args"].([]any)
		container["args"] = append(args, arg)
	}
	for _, variable := range e.Env {
		name, value, _ := strings.Cut(variable, "=")
		env, _ := container["env"].([]any)
		// Server-side apply refuses a repeated name.
		env = slices.DeleteFunc(env, func(item any) bool {
			old, _ := item.(map[string]any)
			return old["name"] == name
		})
		container["env"] = append(env, map[string]any{"name": name, "value": value})
	}
}

// imageName is the last part of an image's repository.
func imageName(image string) string {
	repository, _, _ := strings.Cut(image, "@")
	name, _, _ := strings.Cut(path.Base(repository), ":")
	return name
}
