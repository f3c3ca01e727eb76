package kubelet

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (o Options) serveLog(w http.ResponseWriter, r *http.Request, cluster *Cluster, pod *corev1.Pod) (int, error) {
	options, err := readOptions(r.URL.Query())
	if err != nil {
		return http.StatusBadRequest, err
	}
	if o.isSandboxed(pod, r.PathValue("container")) {
		return o.serveSandboxedLog(w, r, cluster, pod, options)
	}
	entry, err := logsKinds().find(r.Context(), cluster, pod, r.PathValue("container"))
	switch {
	case err == nil:
		return serveLogFile(w, r, cluster, pod, entry, options)
	case !errors.Is(err, errNotCovered):
		return http.StatusBadRequest, err
	case !o.SimulateLogs:
		return http.StatusBadRequest, errors.New("the cluster was created with --simulate-logs=false, and no Logs or ClusterLogs object covers this container")
	}
	return serveSimulatedLog(w, r, cluster, pod, options)
}

func serveSimulatedLog(w http.ResponseWriter, r *http.Request, cluster *Cluster, pod *corev1.Pod, options *corev1.PodLogOptions) (int, error) {
	ctx := r.Context()
	chosen, err := chooseRun(pod, r.PathValue("container"), options.Previous)
	if err != nil {
		return http.StatusBadRequest, err
	}
	behaviorOf, err := cluster.Behaviors(ctx)
	if err != nil {
		return http.StatusInternalServerError, err
	}
	lines, hasText := behaviorOf(pod).Log(chosen.container, chosen.restarts)
	read := func(r run) ([]entry, time.Time) {
		switch {
		case *options.Stream == corev1.LogStreamStderr:
			return nil, time.Time{} // Every line counts as standard output.
		case hasText:
			return r.output(lines, cluster.Now())
		}
		return r.history(), time.Time{}
	}

	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	entries, next := read(chosen)
	printer := newPrinter(w, options, len(entries), cluster.Now())
	changes := &podWatch{cluster: cluster, pod: pod}
	defer changes.stop()
	for printer.print(entries) == nil && options.Follow && chosen.end == nil && http.NewResponseController(w).Flush() == nil {
		later := changes.await(ctx, next)
		if later == nil {
			break
		}
		var known bool
		if chosen, known = chosen.in(later); !known {
			break
		}
		entries, next = read(chosen)
	}
	return http.StatusOK, nil
}

// readOptions reads a query. The API server has validated it, unless it came through the node proxy.
func readOptions(query url.Values) (*corev1.PodLogOptions, error) {
	if tail := query.Get("tail"); tail != "" && tail != "all" && !query.Has("tailLines") {
		query.Set("tailLines", tail) // Its old name.
	}
	options := &corev1.PodLogOptions{
		Follow: query.Get("follow") == "true", Previous: query.Get("previous") == "true", Timestamps: query.Get("timestamps") == "true",
		Stream: new(query.Get("stream")),
	}
	for key, field := range map[string]**int64{"tailLines": &options.TailLines, "limitBytes": &options.LimitBytes, "sinceSeconds": &options.SinceSeconds} {
		if query.Has(key) {
			number, err := strconv.ParseInt(query.Get(key), 10, 64)
			if err != nil {
				return nil, fmt.Errorf("read %s: %w", key, err)
			}
			*field = &number
		}
	}
	if query.Has("sinceTime") {
		options.SinceTime = &metav1.Time{}
		if err := options.SinceTime.UnmarshalQueryParameter(query.Get("sinceTime")); err != nil {
			return nil, fmt.Errorf("read sinceTime: %w", err)
		}
	}
	return options, nil
}
