package load

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

const imageForms = "; IMAGE#PATH names the program in it"

// imaged is a component whose program an image can give. A resolved configuration holds
// that image in the option of the program, so that no code can see one and miss the other.
type imaged struct {
	component string
	// stem starts the names of its options, and prefix is the option that holds its registry.
	stem, prefix string
}

func imagedComponents() []imaged {
	return []imaged{
		{componentname.Etcd, "etcd", "etcdImagePrefix"},
		{componentname.KubeApiserver, "kubeApiserver", "kubeImagePrefix"},
		{componentname.KubeControllerManager, "kubeControllerManager", "kubeImagePrefix"},
		{componentname.KubeScheduler, "kubeScheduler", "kubeImagePrefix"},
		{componentname.KwokController, "kwokController", ""},
		{skew.Kubectl, "kubectl", ""},
		{componentname.Prometheus, "prometheus", "prometheusImagePrefix"},
	}
}

func checkImage(text string) error {
	_, err := imagestore.Parse(text)
	return err
}

func checkImagePrefix(text string) error {
	if strings.ContainsAny(text, "#@") || checkImage(strings.TrimRight(text, "/")+"/name:tag") != nil {
		return errors.New("want what comes before the last / of an image, such as example.test/kubernetes, with no scheme or credentials")
	}
	return nil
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

// resolveImages folds each image, given or made from a prefix, into the option of its program.
func (l *loader) resolveImages() {
	for _, c := range imagedComponents() {
		image, binary := c.stem+"Image", c.stem+"Binary"
		text, origin := l.fields[image].String(), l.origins[image]
		// The deprecated archive of Prometheus has yet to be folded.
		rival := cmp.Or(l.origins[binary], l.origins[binary+"Tar"])
		l.fields[image].SetZero()
		delete(l.origins, image)
		switch {
		case text == "" && rival == "" && l.origins[c.prefix] != "" && slices.Contains(l.options.Components, c.component):
			origin = l.origins[c.prefix]
			tag, err := l.imageTag(c.component)
			if err != nil {
				l.fail(origin, err)
				continue
			}
			text = strings.TrimRight(l.fields[c.prefix].String(), "/") + "/" + c.component + ":" + tag
		case text == "":
			continue
		case rival == "":
		case l.strength(origin) == l.strength(rival):
			l.fail(origin, fmt.Errorf("%s also names the program of %s; give one of the two", rival, c.component))
			continue
		case l.strength(origin) < l.strength(rival):
			l.warn(origin, "has no effect, as "+rival+" names the program")
			continue
		}
		l.fields[binary].SetString(imagestore.Scheme + strings.TrimPrefix(text, imagestore.Scheme))
		l.origins[binary] = origin
	}
}

// strength orders origins as their values override each other.
func (l *loader) strength(origin string) int {
	for index, d := range slices.Backward(l.documents) {
		if strings.HasPrefix(origin, d.Source+": options.") {
			return index
		}
	}
	if strings.HasPrefix(origin, variablePrefix) {
		return len(l.documents)
	}
	return len(l.documents) + 1
}

var wholeVersion = regexp.MustCompile(`^\d+\.\d+\.\d+([-+][\w.+-]+)?$`)

// imageTag spells the version asked of a component as its project tags images.
func (l *loader) imageTag(component string) (string, error) {
	o := l.options
	asked := map[string]string{componentname.KubeApiserver: cmp.Or(o.KubeVersion, version.Kubernetes), componentname.Etcd: cmp.Or(o.EtcdVersion, version.Etcd), componentname.Prometheus: cmp.Or(o.PrometheusVersion, prometheusVersion)}
	for _, entry := range o.ComponentVersions {
		name, text, _ := strings.Cut(entry, "=")
		asked[name] = text
	}
	text := cmp.Or(asked[component], asked[componentname.KubeApiserver])
	number := strings.TrimPrefix(strings.TrimSpace(text), "v")
	switch {
	case !wholeVersion.MatchString(number):
		return "", fmt.Errorf("the tag of the image of %s needs a whole version, with its patch number, found %q; give one, or name the image", component, text)
	case component != componentname.Etcd:
		return "v" + strings.ReplaceAll(number, "+", "_"), nil
	case strings.Contains(number, "-"):
		return number, nil
	}
	return number + "-0", nil
}

// resolveOwnImage folds the image and the command of a user's component into its Binary and Args.
func resolveOwnImage(c *v1alpha1.Component) error {
	reference, err := imagestore.Parse(c.Image)
	if err != nil {
		return fmt.Errorf("image: %w", err)
	}
	c.Binary, c.Image = imagestore.Scheme+strings.TrimPrefix(c.Image, imagestore.Scheme), ""
	if len(c.Command) == 0 {
		return nil
	}
	if reference.Program != "" {
		return errors.New("both image and command name the program; leave out the # and what follows it")
	}
	c.Binary, c.Args, c.Command = c.Binary+"#"+c.Command[0], slices.Concat(c.Command[1:], c.Args), nil
	return checkImage(c.Binary)
}
