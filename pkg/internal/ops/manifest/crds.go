package manifest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// crdTimeout is how long the CRDs may take without any of them becoming ready.
const crdTimeout = 30 * time.Second

// waitForCRDs waits for each CRD that was applied, and records in failures those that are never served.
func (a *applier) waitForCRDs(ctx context.Context, crds []object, failures []error) {
	lastServed := time.Now()
	for i, crd := range crds {
		if failures[i] != nil {
			continue
		}
		if failures[i] = a.served.WaitForCRD(ctx, a.discovery, crd.GetName(), lastServed, crdTimeout); failures[i] == nil {
			lastServed = time.Now()
		}
	}
}

// unknownKindError suggests the served kinds that differ only in case, group or version.
func (a *applier) unknownKindError(kind schema.GroupVersionKind) error {
	var similar []string
	for _, served := range a.served.Resources {
		if strings.EqualFold(served.Kind, kind.Kind) {
			similar = append(similar, served.Kind+" in "+served.GVK().GroupVersion().String())
		}
	}
	hint := "check the spelling, or apply its CustomResourceDefinition too"
	if slices.Sort(similar); len(similar) > 0 {
		hint = "it has " + strings.Join(similar, " and ")
	}
	return fmt.Errorf("the cluster has no kind %s in %s; %s", kind.Kind, kind.GroupVersion(), hint)
}
