package kubelet

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NewHandler serves containers' logs, and refuses the rest of a kubelet's API.
func NewHandler(connect Connect) http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		if code, err := serveLog(w, r, connect); err != nil {
			refuse(w, code, err.Error())
		}
	})
	for path, verb := range map[string]string{"/exec/": "exec", "/attach/": "attach", "/portForward/": "port-forward"} {
		routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			// With a colon, older clients would read the text as a Status in YAML, and show nothing.
			refuse(w, http.StatusBadRequest, verb+" is not possible, as kwokctl simulates this pod and no program runs in it")
		})
	}
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, "kwokctl simulates this node, and its kubelet serves only containers' logs")
	})
	return routes
}

// refuse adds no line break, as the API server quotes the body in its own message.
func refuse(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, message)
}

// serveLog returns an error, with its status, only before it has written
// anything. The API server passes on the text of a 400 and of a 500.
func serveLog(w http.ResponseWriter, r *http.Request, connect Connect) (int, error) {
	ctx := r.Context()
	options, err := readOptions(r.URL.Query())
	if err != nil {
		return http.StatusBadRequest, err
	}
	cluster, err := connect()
	if err != nil {
		return http.StatusInternalServerError, err
	}
	pod, err := cluster.Core.Pods(r.PathValue("namespace")).Get(ctx, r.PathValue("pod"), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return http.StatusNotFound, err
	} else if err != nil {
		return http.StatusInternalServerError, err
	}
	node, err := cluster.Core.Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{})
	if err == nil {
		err = cluster.Silence(node, time.Now())
	}
	if err != nil {
		return http.StatusInternalServerError, err
	}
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
			return r.output(lines, time.Now())
		}
		return r.history(), time.Time{}
	}

	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	entries, next := read(chosen)
	printer := newPrinter(w, options, len(entries), time.Now())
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

// readOptions reads a query that the API server has validated.
func readOptions(query url.Values) (*corev1.PodLogOptions, error) {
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
