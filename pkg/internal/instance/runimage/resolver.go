package runimage

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/imagepattern"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// The errors for which a kubelet has a reason other than ErrImagePull.
var (
	// ErrNeverPull marks an image that only a registry could give to a container with imagePullPolicy Never.
	ErrNeverPull = errors.New("is not present with pull policy of Never")
	// ErrInvalidName marks an image whose name cannot be parsed.
	ErrInvalidName = errors.New("invalid image name")
)

// Options are what a Resolver needs beside its rules.
type Options struct {
	Store imagestore.Store
	// Private is the cluster's directory, which no directory source may hold.
	Private string
	// Synthetic holds the ranges of the simulated network, where no registry is looked for.
	Synthetic []netip.Prefix
}

// Resolver finds the Image of each container that runs. It is safe for concurrent use.
type Resolver struct {
	options Options
	rules   []compiledRule
	puller  *puller
}

type compiledRule struct {
	Rule
	matcher *regexp.Regexp
	// path is nil unless the source is one.
	path *pathSource
}

// NewResolver returns a Resolver in which the first rule that matches an image counts.
func NewResolver(rules []Rule, options Options) *Resolver {
	r := &Resolver{options: options, puller: newPuller(options.Store)}
	for _, rule := range rules {
		matcher, err := imagepattern.Compile(rule.Pattern)
		if err != nil {
			continue // A pattern that is not UTF-8 matches no image.
		}
		compiled := compiledRule{Rule: rule, matcher: matcher}
		if rule.HasPath() {
			compiled.path = &pathSource{path: rule.Source}
		}
		r.rules = append(r.rules, compiled)
	}
	return r
}

func (r *Resolver) find(image string) int {
	return slices.IndexFunc(r.rules, func(rule compiledRule) bool { return rule.matcher.MatchString(image) })
}

// Matches reports whether the containers of an image run.
func (r *Resolver) Matches(image string) bool { return r.find(image) >= 0 }

// Resolve returns what a container of an image runs now. Call it for each start.
func (r *Resolver) Resolve(ctx context.Context, image string, pull corev1.PullPolicy) (Image, error) {
	index := r.find(image)
	if index < 0 {
		return Image{}, fmt.Errorf("no --run-image matches the image %s", image)
	}
	rule := r.rules[index]
	if rule.path != nil {
		return rule.path.resolve(ctx, r.options)
	}
	var reference imagestore.Reference
	var err error
	if rule.Source == "" {
		reference, err = r.parseOwn(image)
	} else {
		reference, err = imagestore.Parse(rule.Source)
	}
	if err != nil {
		return Image{}, err
	}
	stored, err := r.puller.get(ctx, reference, pull)
	if err != nil {
		return Image{}, err
	}
	return fromStore(stored), nil
}

// parseOwn reads the image that a pod names. Its author is not trusted as the cluster's creator is.
func (r *Resolver) parseOwn(image string) (imagestore.Reference, error) {
	reference, err := imagestore.Parse(image)
	if err == nil && reference.Image != image {
		err = fmt.Errorf("want an image such as example.test/manager:v1, found %q", image)
	}
	if err != nil {
		return reference, fmt.Errorf("%w: %w", ErrInvalidName, err)
	}
	address := reference.RegistryAddress()
	if slices.ContainsFunc(r.options.Synthetic, func(simulated netip.Prefix) bool { return simulated.Contains(address) }) {
		return reference, fmt.Errorf("image %s: %s is in the cluster's simulated network, from which nothing is pulled; if that registry is real, name the image as the SOURCE of --run-image", image, address)
	}
	return reference, nil
}
