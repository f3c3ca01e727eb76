package kubelet

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/hostexec"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

var errRefused = errors.New("the simulator's KwokConfiguration has enableDebuggingHandlers: false; remove that, and recreate the cluster or restart kwok")

// Options say how pods' streams are served.
type Options struct {
	// SimulateLogs gives a log to the containers that no Logs object covers.
	SimulateLogs bool
	// Programs runs the commands of exec and port-forward. They end with their requests' contexts.
	Programs *hostexec.Runner
	// Targets says where ports may be forwarded to, besides the hosts that are named in configuration files.
	Targets simconfig.ForwardPolicy
	// RefusesStreams turns off all but those of containers that really run.
	RefusesStreams bool
	// Containers is nil unless containers may really run.
	Containers podruntime.Containers
}

// NewHandler serves pods' streams, and refuses the rest of a kubelet's API. Streams run
// programs and read files of this machine, so the caller must check each client's credentials.
func NewHandler(connect Connect, options Options) http.Handler {
	stream := func(serve podHandler) http.HandlerFunc {
		if !options.RefusesStreams {
			return forPod(connect, serve)
		}
		// kwok answers 405, but the API server would drop the text of that.
		if options.Containers == nil {
			return func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusBadRequest, errRefused.Error()) }
		}
		return forPod(connect, func(w http.ResponseWriter, r *http.Request, cluster *Cluster, pod *corev1.Pod) (int, error) {
			// A port-forward names no container.
			container := r.PathValue("container")
			if sandboxed, _ := options.countSandboxed(pod); options.isSandboxed(pod, container) || container == "" && sandboxed > 0 {
				return serve(w, r, cluster, pod)
			}
			return http.StatusBadRequest, errRefused
		})
	}
	routes := http.NewServeMux()
	routes.Handle("GET /containerLogs/{namespace}/{pod}/{container}", stream(options.serveLog))
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		for _, pod := range []string{"/{namespace}/{pod}", "/{namespace}/{pod}/{uid}"} {
			routes.Handle(method+" /exec"+pod+"/{container}", stream(options.serveExec))
			routes.Handle(method+" /attach"+pod+"/{container}", stream(options.serveAttach))
			routes.Handle(method+" /portForward"+pod, stream(options.servePortForward))
		}
	}
	for _, path := range []string{"/run/", "/runningpods/", "/logs/"} {
		routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, http.StatusMethodNotAllowed, "kwokctl simulates this node, and its kubelet does not serve "+path)
		})
	}
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, "kwokctl simulates this node, and its kubelet does not serve this path")
	})
	return routes
}

// refuse adds no line break, as the API server quotes the body in its own message.
func refuse(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, message)
}

// A podHandler returns an error, with its status, only before it has written
// anything. The API server passes on the text of a 400 and of a 500.
type podHandler func(http.ResponseWriter, *http.Request, *Cluster, *corev1.Pod) (int, error)

// forPod serves the pod that a path names, if its node answers.
func forPod(connect Connect, serve podHandler) http.HandlerFunc {
	answer := func(w http.ResponseWriter, r *http.Request) (int, error) {
		cluster, err := connect()
		if err != nil {
			return http.StatusInternalServerError, err
		}
		pod, err := cluster.Core.Pods(r.PathValue("namespace")).Get(r.Context(), r.PathValue("pod"), metav1.GetOptions{})
		switch uid := r.PathValue("uid"); {
		case apierrors.IsNotFound(err):
			return http.StatusNotFound, err
		case err != nil:
			return http.StatusInternalServerError, err
		case uid != "" && uid != string(pod.UID):
			return http.StatusNotFound, fmt.Errorf("pod %q has another UID than %q", pod.Name, uid)
		}
		node, err := cluster.Core.Nodes().Get(r.Context(), pod.Spec.NodeName, metav1.GetOptions{})
		if err == nil {
			err = cluster.CheckReachable(node, cluster.Now())
		}
		if err != nil {
			return http.StatusInternalServerError, err
		}
		return serve(w, r, cluster, pod)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if code, err := answer(w, r); err != nil {
			refuse(w, code, err.Error())
		}
	}
}
