package load

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// resolveImages folds each image, given or made from a prefix, into the option of its program.
func (l *selected) resolveImages() {
	for _, c := range config.ImageComponents() {
		image, binary := c.Stem+"Image", c.Stem+"Binary"
		text, origin := l.Fields[image].String(), l.Origins[image]
		// The deprecated prometheusBinaryTar has not been converted yet.
		binaryOrigin := cmp.Or(l.Origins[binary], l.Origins[binary+"Tar"])
		l.Fields[image].SetZero()
		delete(l.Origins, image)
		switch {
		case text == "" && binaryOrigin == "" && l.Origins[c.Prefix] != "" && slices.Contains(l.Options.Components, c.Component):
			origin = l.Origins[c.Prefix]
			tag, err := l.imageTag(c.Component)
			if err != nil {
				l.Fail(origin, err)
				continue
			}
			text = strings.TrimRight(l.Fields[c.Prefix].String(), "/") + "/" + c.Component + ":" + tag
		case text == "":
			continue
		case binaryOrigin == "":
		case l.precedence(origin) == l.precedence(binaryOrigin):
			l.Fail(origin, fmt.Errorf("%s also names the program of %s; give one of the two", binaryOrigin, c.Component))
			continue
		case l.precedence(origin) < l.precedence(binaryOrigin):
			l.Warn(origin, "has no effect, as "+binaryOrigin+" names the program")
			continue
		}
		l.Fields[binary].SetString(imagestore.Scheme + strings.TrimPrefix(text, imagestore.Scheme))
		l.Origins[binary] = origin
	}
}

// precedence orders origins: the higher one overrides the lower.
func (l *selected) precedence(origin string) int {
	for index, d := range slices.Backward(l.Documents) {
		if strings.HasPrefix(origin, d.Source+": options.") {
			return index
		}
	}
	if strings.HasPrefix(origin, config.VariablePrefix) {
		return len(l.Documents)
	}
	return len(l.Documents) + 1
}

var fullVersion = regexp.MustCompile(`^\d+\.\d+\.\d+([-+][\w.+-]+)?$`)

// imageTag returns the image tag for the version that the user asked of a component.
func (l *selected) imageTag(component string) (string, error) {
	o := l.Options
	asked := map[string]string{componentname.KubeApiserver: cmp.Or(o.KubeVersion, version.Kubernetes), componentname.Etcd: cmp.Or(o.EtcdVersion, version.Etcd), componentname.Prometheus: cmp.Or(o.PrometheusVersion, config.DefaultPrometheusVersion)}
	for _, entry := range o.ComponentVersions {
		name, text, _ := strings.Cut(entry, "=")
		asked[name] = text
	}
	text := cmp.Or(asked[component], asked[componentname.KubeApiserver])
	number := strings.TrimPrefix(strings.TrimSpace(text), "v")
	switch {
	case !fullVersion.MatchString(number):
		return "", fmt.Errorf("the tag of the image of %s needs a whole version, with its patch number, found %q; give one, or name the image", component, text)
	case component != componentname.Etcd:
		return "v" + strings.ReplaceAll(number, "+", "_"), nil
	case strings.Contains(number, "-"):
		return number, nil
	}
	return number + "-0", nil
}

// resolveUserImage folds the image and the command of a user's component into its Binary and Args.
func resolveUserImage(c *v1alpha1.Component) error {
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
	return config.CheckImage(c.Binary)
}
