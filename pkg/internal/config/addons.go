package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/release/addon"
)

// AddOn is an enabled add-on, with the values of its options.
type AddOn struct {
	addon.AddOn
	Release, ControllerImage string
	// Sources are its manifests: paths and URLs.
	Sources []string
}

// AddOns lists the add-ons of a resolved configuration.
func AddOns(o v1alpha1.KwokctlOptions) []AddOn {
	var enabled []AddOn
	for _, a := range addon.Among(o.Enable) {
		fields := FieldsOf(&o)
		enabled = append(enabled, AddOn{a, fields[a.Field+"Version"].String(), fields[a.Field+a.ImageOption].String(), TextsOf(fields[a.Field+"Manifests"])})
	}
	return enabled
}

// addOnOptions have no Default, which every cluster would store. Package load fills in those of an enabled add-on.
func addOnOptions() []Option {
	var options []Option
	for _, a := range addon.All() {
		option := func(field, variable string, check func(string) error) Option {
			return Option{Field: a.Field + field, Variable: a.Variable + "_" + variable, Component: a.Name, Check: check, IsPath: check == nil}
		}
		options = append(options, option("Version", "VERSION", checkRelease), option("ImagePrefix", "IMAGE_PREFIX", checkImagePrefix))
		if a.SchedulerImage == "" {
			options = append(options, option(a.ImageOption, "IMAGE", checkPodImage))
		} else {
			options = append(options, option(a.ImageOption, "CONTROLLER_IMAGE", checkPodImage), option("SchedulerImage", "SCHEDULER_IMAGE", CheckImage))
		}
		options = append(options, option("Manifests", "MANIFESTS", nil))
	}
	return options
}

func checkRelease(text string) error {
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v")); err != nil {
		return fmt.Errorf("want a release with its patch number, such as v1.2.3, found %q", text)
	}
	return nil
}

func checkPodImage(text string) error {
	if strings.Contains(text, "#") || strings.Contains(text, "://") {
		return errors.New("want an image as a pod names it, with no # and no scheme")
	}
	return CheckImage(text)
}
