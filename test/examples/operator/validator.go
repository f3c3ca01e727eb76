package main

import (
	"context"
	"fmt"
	"path"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "github.com/kwokctl/kwokctl/test/examples/operator/api/v1"
)

// validator refuses a Site whose image could change under it.
type validator struct{}

func (validator) ValidateCreate(_ context.Context, site *v1.Site) (admission.Warnings, error) {
	if _, tag, _ := strings.Cut(path.Base(site.Spec.Image), ":"); tag == "" || tag == "latest" {
		return nil, fmt.Errorf("image %q is not pinned; give it a tag other than latest", site.Spec.Image)
	}
	return nil, nil
}

func (v validator) ValidateUpdate(ctx context.Context, _, site *v1.Site) (admission.Warnings, error) {
	return v.ValidateCreate(ctx, site)
}

func (validator) ValidateDelete(context.Context, *v1.Site) (admission.Warnings, error) {
	return nil, nil
}
