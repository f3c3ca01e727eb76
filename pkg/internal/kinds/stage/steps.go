package stage

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/templates"
)

// step is an action before it is rendered for an object.
type step struct {
	Action
	finalizers *v1alpha1.Finalizers
	template   *templates.Template
	root       string
}

func (c *compiler) steps(spec v1alpha1.StageSpec) []step {
	var steps []step
	for i, source := range spec.Steps {
		steps = append(steps, c.step(fmt.Sprintf("spec.steps[%d]", i), source)...)
	}
	if len(spec.Steps) == 0 && spec.Next != nil {
		steps = c.next(spec.Next)
	}
	var kept []step
	deleted := false
	for _, s := range steps {
		if !deleted || s.Verb == Event {
			kept = append(kept, s)
		}
		deleted = deleted || s.Verb == Delete
	}
	return kept
}

func (c *compiler) next(next *v1alpha1.Next) []step {
	steps := c.step("spec.next", v1alpha1.Step{Event: next.Event, Finalizers: next.Finalizers})
	for i, patch := range next.Patches {
		field := fmt.Sprintf("spec.next.patches[%d]", i)
		steps = append(steps, c.patch(field, field+".template", patch))
	}
	if len(next.Patches) == 0 && next.StatusTemplate != "" {
		steps = append(steps, c.patch("spec.next", "spec.next.statusTemplate", v1alpha1.Patch{
			Template:      next.StatusTemplate,
			Root:          "status",
			Subresource:   ptr.Deref(next.StatusSubresource, "status"),
			Impersonation: next.StatusPatchAs,
		}))
	}
	return append(steps, c.step("spec.next", v1alpha1.Step{Delete: next.Delete})...)
}

func (c *compiler) step(field string, source v1alpha1.Step) []step {
	var steps []step
	if event := source.Event; event != nil {
		// client-go's recorder drops an event of any other type.
		if event.Type != corev1.EventTypeNormal && event.Type != corev1.EventTypeWarning {
			c.check(field+".event.type", fmt.Errorf("unknown type %q; use Normal or Warning", event.Type))
		}
		steps = append(steps, step{Action: Action{Verb: Event, Field: field + ".event", Event: *event}})
	}
	if source.Finalizers != nil {
		steps = append(steps, step{
			Action:     Action{Verb: Patch, Field: field + ".finalizers", PatchType: types.JSONPatchType},
			finalizers: source.Finalizers,
		})
	}
	if source.Delete {
		steps = append(steps, step{Action: Action{Verb: Delete, Field: field + ".delete"}})
	}
	if source.Patch != nil {
		steps = append(steps, c.patch(field+".patch", field+".patch.template", *source.Patch))
	}
	if source.Apply != nil {
		steps = append(steps, c.apply(field+".apply", *source.Apply))
	}
	return steps
}

func (c *compiler) patch(field, templateField string, source v1alpha1.Patch) step {
	patchType := types.MergePatchType
	switch source.Type {
	case "":
		if c.kind == PodKind || c.kind == NodeKind {
			patchType = types.StrategicMergePatchType
		}
	case "merge":
	case "strategic":
		patchType = types.StrategicMergePatchType
	case "json":
		patchType = types.JSONPatchType
	default:
		c.check(field+".type", fmt.Errorf("unknown type %q; use json, merge or strategic", source.Type))
	}
	return step{
		Action:   Action{Verb: Patch, Field: templateField, PatchType: patchType, Subresource: source.Subresource, User: userOf(source.Impersonation)},
		template: c.template(templateField, source.Template),
		root:     source.Root,
	}
}

func (c *compiler) apply(field string, source v1alpha1.Apply) step {
	patchType := types.ApplyPatchType
	switch source.Type {
	case "", "apply":
	case "merge":
		patchType = types.MergePatchType
	case "strategic":
		patchType = types.StrategicMergePatchType
	default:
		c.check(field+".type", fmt.Errorf("unknown type %q; use apply, merge or strategic", source.Type))
	}
	field += ".template"
	return step{
		Action:   Action{Verb: Apply, Field: field, PatchType: patchType, Subresource: source.Subresource, User: userOf(source.Impersonation)},
		template: c.template(field, source.Template),
	}
}

func (c *compiler) template(field, text string) *templates.Template {
	if strings.TrimSpace(text) == "" {
		c.check(field, errors.New("it is empty; write a template, or remove the action"))
	}
	compiled, err := templates.Compile("template", text, templates.Options{Host: c.options.Host, Functions: addressFunctions(c.kind, nil, nil)})
	c.check(field, err)
	return compiled
}

func userOf(impersonation *v1alpha1.Impersonation) string {
	return ptr.Deref(impersonation, v1alpha1.Impersonation{}).Username
}
