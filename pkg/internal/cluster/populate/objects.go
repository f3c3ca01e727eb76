package populate

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"

	kwokctlv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/manifest"
)

// objectSteps create the rules and fleets of a configuration, and wait until the simulator has accepted
// each. Fleets go last, so that every rule applies to their nodes.
func (c *populator) objectSteps(objects []config.Object) ([]step.Step, error) {
	var steps []step.Step
	for _, fleets := range []bool{false, true} {
		for _, object := range objects {
			if (object.Kind == kwokctlv1alpha1.NodeFleetKind) != fleets {
				continue
			}
			bundle, err := manifest.FromText(object.Source, []string{string(object.JSON)})
			if err != nil {
				return nil, err
			}
			create := step.Step{Script: []string{step.Comment(fmt.Sprintf("Create %s %s", object.Kind, object.Name))}}
			create.Do = func(ctx context.Context, _ step.Progress) error {
				if err := c.apply(ctx, bundle, nil); err != nil {
					return err
				}
				return c.awaitObject(ctx, object, func(objectStatus) (bool, error) { return true, nil })
			}
			steps = append(steps, create)
		}
	}
	return steps, nil
}

// fleetSteps wait for the nodes of a configuration's fleets. Nodes with a boot delay need only exist,
// because the user wants to watch them boot.
func (c *populator) fleetSteps(objects []config.Object) []step.Step {
	var steps []step.Step
	for _, object := range objects {
		if object.Kind != kwokctlv1alpha1.NodeFleetKind {
			continue
		}
		steps = append(steps, step.Step{
			Title: fmt.Sprintf("Waiting for the nodes of fleet %q", object.Name),
			Do: func(ctx context.Context, report step.Progress) error {
				return c.awaitObject(ctx, object, func(fleet objectStatus) (_ bool, err error) {
					done := fleet.Status.ReadyReplicas
					if fleet.Spec.BootDelay != nil {
						done = fleet.Status.Replicas
					} else if c.Config.Options.FromSnapshot != "" && done < fleet.Spec.Replicas && fleet.Status.Replicas == fleet.Spec.Replicas {
						done = 0
						err = c.eachNode(ctx, kwokctlv1alpha1.FleetLabel+"="+object.Name, func(node *corev1.Node) {
							if schedulable(node) || c.expectedDown(node) {
								done++
							}
						})
					}
					report(done, fleet.Spec.Replicas)
					return done >= fleet.Spec.Replicas, err
				})
			},
		})
	}
	return steps
}

// objectStatus holds the fields of a rule or fleet that show how far the simulator has processed it.
type objectStatus struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas  int              `json:"replicas"`
		BootDelay *metav1.Duration `json:"bootDelay"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64              `json:"observedGeneration"`
		Replicas           int                `json:"replicas"`
		ReadyReplicas      int                `json:"readyReplicas"`
		Conditions         []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// awaitObject waits until the simulator has observed the object and done returns true. It fails if the
// simulator rejects the object.
func (c *populator) awaitObject(ctx context.Context, object config.Object, done func(objectStatus) (bool, error)) error {
	seen := false
	err := wait.PollUntilContextCancel(ctx, 25*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		current, err := c.getStatus(ctx, object.Kind, object.Name)
		if err != nil || current.Status.ObservedGeneration < current.Generation {
			return false, err
		}
		if accepted := meta.FindStatusCondition(current.Status.Conditions, kwokctlv1alpha1.ConditionAccepted); accepted != nil && accepted.Status == metav1.ConditionFalse {
			return false, fmt.Errorf("%s: %s %q is refused: %s", object.Source, object.Kind, object.Name, accepted.Message)
		}
		seen = true
		return done(current)
	})
	if seen {
		return err // The step adds its progress to the error.
	}
	return step.TimedOut(ctx, err, fmt.Sprintf("waiting for %s to accept %s %q", componentname.KwokController, object.Kind, object.Name))
}

func (c *populator) getStatus(ctx context.Context, kind, name string) (objectStatus, error) {
	var result objectStatus
	client, err := c.Client()
	if err != nil {
		return result, err
	}
	body, err := client.Discovery().RESTClient().Get().
		AbsPath("/apis", kwokctlv1alpha1.APIVersion, strings.ToLower(kind)+"s", name).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return result, fmt.Errorf("read %s %s: %w", kind, name, err)
	}
	err = json.Unmarshal(body, &result)
	return result, err
}
