package daemon

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/base/virtualclock"
	"github.com/kwokctl/kwokctl/pkg/internal/daemon/insecureproxy"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/explain"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/hostexec"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/scrape"
)

const (
	// startTimeout is generous because a large cluster's caches handle long to fill.
	startTimeout = 10 * time.Minute
	// A new cluster's controllers have little to read, so a slow one is missing an API or a CRD, and will never be ready.
	freshEmbeddedTimeout = 20 * time.Second
	freshChildTimeout    = time.Minute
)

// launcher starts components, embedded or as children.
type launcher struct {
	dir   workdir.Dir
	plan  *plan.Plan
	ports plan.Ports
	host  Host
	load  func() (*v1alpha1.KwokctlConfiguration, error)
	// logger writes to the daemon's log.
	logger *slog.Logger
	// scrapes is set by routes.
	scrapes scrape.Server
	// record is nil unless scheduling decisions are kept.
	record func(explain.Decision)
	// history is nil while a snapshot is loaded.
	history *clusterHistory
	// failed is called when an embedded component that has been healthy ends by itself.
	failed func(component string, cause error)
	// programs are those that exec and port-forward have started.
	programs hostexec.Runner
	// runner is nil unless some containers really run.
	runner Runner
	// clock is nil on the real clock.
	clock *virtualclock.Clock
}

// now is the cluster's time. What the daemon compares with objects' times, or writes into them, must use it.
func (l *launcher) now() time.Time {
	if l.clock == nil {
		return time.Now()
	}
	return l.clock.Now()
}

// launch returns once the component is healthy.
func (l *launcher) launch(ctx context.Context, slot *slot) (instance, error) {
	switch {
	case slot.Name == componentname.KwokController:
		return l.startSimulator(ctx, slot)
	case slot.Name == componentname.InsecureProxy:
		return l.startInsecureProxy(ctx, slot)
	case slot.ChildReason != "":
		return l.startChild(ctx, slot, slot.ChildReason)
	case slot.ranEmbedded && l.plan.VirtualClock:
		return nil, fmt.Errorf("%s has failed to start, and needs a new daemon to stay on the virtual clock: stop the cluster, and start it again", slot.Name)
	case slot.ranEmbedded:
		// Upstream's components register globals, so a second run would fail.
		return l.startChild(ctx, slot, "was started again")
	}
	if err := l.setCertGroups(slot.Component); err != nil {
		return nil, err
	}
	slot.ranEmbedded = true
	return l.startEmbedded(ctx, slot.Name, l.runOnClock(func(ctx context.Context, started func(health)) error {
		return l.host.Run(ctx, slot.Name, slot.Args, slot.log, started)
	}))
}

// setCertGroups gives the certificate of the controller manager or the scheduler the groups that the plan asks for.
func (l *launcher) setCertGroups(component plan.Component) error {
	if component.Name != componentname.KubeControllerManager && component.Name != componentname.KubeScheduler {
		return nil
	}
	return pki.Dir(l.dir.PKI()).SetAdmin(component.Name, component.IsAdmin)
}

// startTimeoutOf is how long a component has to become healthy. fresh applies to a new cluster's controllers.
func (l *launcher) startTimeoutOf(name string, fresh time.Duration) time.Duration {
	if l.dir.IsUnfinished() && !l.plan.FromSnapshot && (name == componentname.KubeControllerManager || name == componentname.KubeScheduler) {
		return fresh
	}
	return startTimeout
}

// current plans a component again, as its program may have been replaced since the daemon started.
func (l *launcher) current(name string) (plan.Component, error) {
	stored, err := l.load()
	if err != nil {
		return plan.Component{}, err
	}
	planned, err := plan.New(stored, l.dir, l.ports)
	if err != nil {
		return plan.Component{}, err
	}
	component, found := planned.Component(name)
	if !found {
		return component, fmt.Errorf("%s no longer lists %s", l.dir.ConfigFile(), name)
	}
	return component, nil
}

// openLog opens a component's log, which is bounded at twice its rotation size.
func (l *launcher) openLog(name string) (io.Writer, error) {
	log := &lumberjack.Logger{Filename: l.dir.Log(name), MaxSize: 64, MaxBackups: 1}
	// Open it now. A lazy open could recreate the directory of a deleted cluster.
	_, err := log.Write(nil)
	return log, err
}

// logPath is the path of a component's log, or empty during a create, which
// removes the logs if it fails.
func (l *launcher) logPath(name string) string {
	if l.dir.IsUnfinished() {
		return ""
	}
	return l.dir.Log(name)
}

// seeLog is the suffix of an error: the path of a component's log, or its tail.
func (l *launcher) seeLog(name string) string {
	if path := l.logPath(name); path != "" {
		return "; see " + path
	}
	return "; its log ends:\n" + process.Tail(l.dir.Log(name), 10)
}

// connect returns the simulator's connection, which the daemon also uses.
func (l *launcher) connect() (*rest.Config, error) {
	remote, err := clientcmd.BuildConfigFromFlags("", l.dir.ComponentKubeconfig(componentname.KwokController))
	if err != nil {
		return nil, err
	}
	remote.QPS = -1
	remote.UserAgent = componentname.KwokController + "/" + version.Kwokctl()
	if l.clock != nil && !virtualclock.Inside() {
		return remote, nil
	}
	return l.host.Connect(remote)
}

// newClient builds a client on that connection.
func newClient[Client any](l *launcher, build func(*rest.Config) (*Client, error)) (*Client, error) {
	connection, err := l.connect()
	if err != nil {
		return nil, err
	}
	return build(connection)
}

// ensureDefaultAccount returns once pods can be created in the default
// namespace. Where no controller would make the account, it does so itself.
func (l *launcher) ensureDefaultAccount(ctx context.Context, controllersRun bool) error {
	client, err := newClient(l, kubernetes.NewForConfig)
	if err != nil {
		return err
	}
	accounts := client.CoreV1().ServiceAccounts(metav1.NamespaceDefault)
	var last error
	err = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, last = accounts.Get(ctx, "default", metav1.GetOptions{})
		if apierrors.IsNotFound(last) && (!controllersRun || !l.plan.AccountsAreManaged) {
			_, last = accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, metav1.CreateOptions{})
		}
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("wait for the default ServiceAccount: %w (%w)%s", err, last, l.seeLog(componentname.KubeControllerManager))
	}
	return nil
}

// startInsecureProxy serves the API with the administrator's credentials. It keeps no globals, so it starts any number of times.
func (l *launcher) startInsecureProxy(ctx context.Context, slot *slot) (instance, error) {
	server, err := clientcmd.BuildConfigFromFlags("", l.dir.Kubeconfig())
	if err != nil {
		return nil, err
	}
	return l.startEmbedded(ctx, slot.Name, func(ctx context.Context, started func(health)) error {
		return insecureproxy.Serve(ctx, l.plan.Insecure, server, slot.log, func() { started(func(context.Context) error { return nil }) })
	})
}

// ensureSystemNamespaces does the work of the API server's own controller, which may never run: its post-start hook
// asks for the informer of namespaces while another hook starts the informers, unless an admission plugin has asked before.
func (l *launcher) ensureSystemNamespaces(ctx context.Context) error {
	if !l.plan.AdmissionIsCustom {
		return nil
	}
	client, err := newClient(l, kubernetes.NewForConfig)
	if err != nil {
		return err
	}
	namespaces := client.CoreV1().Namespaces()
	for _, name := range []string{metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease, metav1.NamespaceDefault} {
		_, err := namespaces.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			_, err = namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{FieldManager: componentname.KubeApiserver})
		}
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("create namespace %s: %w", name, err)
		}
	}
	return nil
}
