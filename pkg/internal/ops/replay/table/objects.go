package table

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

const (
	queueLabel = "kueue.x-k8s.io/queue-name"
	// image is under a reserved domain, so that no real cluster can pull it.
	image      = "kwokctl.invalid/job"
	maxClasses = 1000
)

type object = map[string]any

// changes returns the writes of one row.
func (j *job) changes(h *header, template *Template) ([]trace.Change, error) {
	objects := []*unstructured.Unstructured{j.defaultJob(h)}
	if template != nil {
		var err error
		if objects, err = template.render(h, j); err != nil {
			return nil, err
		}
	}
	changes := make([]trace.Change, len(objects))
	for i, o := range objects {
		// Rows may share an object that does not finish, such as a ConfigMap.
		changes[i] = trace.Change{At: j.submit, Action: trace.Apply, Object: o, Origin: "row " + strconv.Itoa(j.number)}
		if o.GetNamespace() == "" {
			o.SetNamespace(j.namespace)
		}
		if changes[i].Finishes = j.setRunTime(o); changes[i].Finishes || o.GetName() == "" {
			changes[i].Action = trace.Create
		}
	}
	return changes, nil
}

// setRunTime gives the row's duration to the object's pods that have none, and reports whether the object finishes.
func (j *job) setRunTime(o *unstructured.Unstructured) (finishes bool) {
	kind := o.GroupVersionKind().GroupKind()
	for pod := range trace.PodsOf(o.Object) {
		policy, _, _ := unstructured.NestedString(pod, "spec", "restartPolicy")
		if kind.Group == "apps" || policy == "Always" || policy == "" && kind.Group == "" {
			continue
		}
		if _, set := trace.RunTime(pod); !set {
			trace.SetRunTime(pod, j.duration.String())
		}
		finishes = kind.String() != "CronJob.batch" && kind.String() != "PodTemplate"
	}
	return finishes
}

// resources returns a container's. Kubernetes wants a limit for all but CPU, memory and storage.
func (j *job) resources(h *header) object {
	requests, limits := object{}, object{}
	for i, amount := range j.amounts {
		if name := h.resources[i].Field; amount != "" {
			if requests[name] = amount; name != "cpu" && name != "memory" && name != "ephemeral-storage" {
				limits[name] = amount
			}
		}
	}
	return object{"requests": requests, "limits": limits}
}

func (j *job) defaultJob(h *header) *unstructured.Unstructured {
	metadata := object{"name": j.name, "namespace": j.namespace}
	pod := object{
		"restartPolicy": "Never",
		"containers":    []any{object{"name": "job", "image": image, "resources": j.resources(h)}},
	}
	if j.queue != "" {
		metadata["labels"] = object{queueLabel: j.queue}
	}
	if j.priorityClass != "" {
		pod["priorityClassName"] = j.priorityClass
	}
	return &unstructured.Unstructured{Object: object{
		"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata,
		"spec": object{
			"completions": j.pods, "parallelism": j.pods, "template": object{"spec": pod},
			// A pod that is preempted or evicted runs again, however often that happens.
			"podFailurePolicy": object{"rules": []any{object{"action": "Ignore", "onPodConditions": []any{object{"type": "DisruptionTarget"}}}}},
		},
	}}
}

// priorityClasses returns a class for each priority that is given as a number.
func priorityClasses(jobs []*job) (classes []*unstructured.Unstructured, err error) {
	values := map[string]int64{}
	for _, j := range jobs {
		if j.priority != nil {
			values[j.priorityClass] = *j.priority
		}
	}
	if len(values) > maxClasses {
		return nil, fmt.Errorf("it has %d different priorities, and each needs a PriorityClass: round them to at most %d, or remove the column", len(values), maxClasses)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		classes = append(classes, &unstructured.Unstructured{Object: object{
			"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": object{"name": name}, "value": values[name],
		}})
	}
	return classes, nil
}
