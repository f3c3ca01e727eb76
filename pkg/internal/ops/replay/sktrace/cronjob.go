package sktrace

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/workload"
)

type cronJobState struct {
	workload.Moment
	object *unstructured.Unstructured
}

// addJobs makes up the Jobs that had a CronJob's pods, as a trace leaves out owned objects. Each starts with its first pod.
func (c *converter) addJobs(states []cronJobState, runs []workload.Run) error {
	var minute int64
	for len(runs) > 0 {
		for len(states) > 1 && states[1].At <= runs[0].At {
			states = states[1:]
		}
		cronJob, moment := states[0].object, workload.Moment{At: runs[0].At, Origin: states[0].Origin}
		template, found, _ := unstructured.NestedMap(cronJob.Object, "spec", "jobTemplate")
		if !found {
			return fmt.Errorf("%s: CronJob %.100q has no spec.jobTemplate: export the trace again", moment.Origin, cronJob.GetName())
		}
		job := &unstructured.Unstructured{Object: template}
		job.SetAPIVersion("batch/v1")
		job.SetKind(workload.JobKind.Kind)
		job.SetNamespace(cronJob.GetNamespace())
		// This is the controller's naming, except that two Jobs may have started in one minute.
		minute = max(minute+1, (c.start+int64(moment.At/time.Second))/60)
		job.SetName(fmt.Sprintf("%s-%d", cronJob.GetName(), minute))
		job.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(cronJob, cronJob.GroupVersionKind())})

		count, set, _ := unstructured.NestedInt64(template, "spec", "completions")
		if !set {
			count, _, _ = unstructured.NestedInt64(template, "spec", "parallelism")
		}
		count = min(max(count, 1), int64(len(runs)))
		for _, run := range runs[:count] {
			c.history.Ran(workload.NameOf(job), run)
		}
		runs = runs[count:]
		if err := c.history.Put(moment, job); err != nil {
			return err
		}
	}
	return nil
}
