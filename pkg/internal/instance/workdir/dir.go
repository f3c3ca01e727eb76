package workdir

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Dir is the absolute path of one cluster's directory.
type Dir string

// EgressSocket is relative to the cluster's directory, in which the daemon and
// its children run, because a socket's path is limited to about 100 bytes.
const EgressSocket = "egress.sock"

// Name is the cluster's name.
func (d Dir) Name() string { return filepath.Base(string(d)) }

// WorkDir is the work directory that holds the cluster.
func (d Dir) WorkDir() WorkDir { return WorkDir(filepath.Dir(filepath.Dir(string(d)))) }

// Context names the cluster's kubeconfig context, cluster and user.
func (d Dir) Context() string { return "kwok-" + d.Name() }

// Path joins elements to the directory.
func (d Dir) Path(elements ...string) string {
	return filepath.Join(append([]string{string(d)}, elements...)...)
}

// ConfigFile is the stored configuration.
func (d Dir) ConfigFile() string { return d.Path("kwok.yaml") }

// KwokObjects holds the Stages and the objects of kwok's other kinds that came from files.
func (d Dir) KwokObjects() string { return d.Path("objects.yaml") }

// Kubeconfig is the administrator's kubeconfig.
func (d Dir) Kubeconfig() string { return d.Path("kubeconfig.yaml") }

// ComponentKubeconfig is the kubeconfig with a component's own credentials.
func (d Dir) ComponentKubeconfig(component string) string { return d.Path(component + ".kubeconfig") }

// PKI holds keys and certificates.
func (d Dir) PKI() string { return d.Path("pki") }

// StubPKI holds only the CA of the stub for unserved webhooks. Existing clusters have it under this name.
func (d Dir) StubPKI() string { return d.Path("pki", "stand-in") }

// SkippedWebhooks lists the calls that the stub has answered.
func (d Dir) SkippedWebhooks() string { return d.Path("skipped-webhooks.json") }

// EtcdData holds the cluster's objects.
func (d Dir) EtcdData() string { return d.Path("etcd") }

// InitialSnapshot holds the cluster's objects as they were when it had just been created.
func (d Dir) InitialSnapshot() string { return d.Path("initial.db") }

// AuditPolicy is the copy of the user's audit policy.
func (d Dir) AuditPolicy() string { return d.Path("audit.yaml") }

// SchedulerConfig is the adjusted copy of the user's scheduler configuration.
func (d Dir) SchedulerConfig() string { return d.Path("scheduler.yaml") }

// ControllerConfig is the configuration of a kwok-controller that runs as a child.
func (d Dir) ControllerConfig() string { return d.Path("kwok-controller.yaml") }

// PrometheusConfig lists what Prometheus scrapes.
func (d Dir) PrometheusConfig() string { return d.Path("prometheus.yaml") }

// PrometheusData holds its samples.
func (d Dir) PrometheusData() string { return d.Path("prometheus") }

// Scratch is the working directory of exec and port-forward commands, apart from the cluster's own files.
func (d Dir) Scratch() string { return d.Path("scratch") }

// Pods holds the files of the pods that run: logs, Secrets, and what their containers wrote, links included.
func (d Dir) Pods() string { return d.Path("pods") }

// Volumes holds the data of the claims that running pods have mounted.
func (d Dir) Volumes() string { return d.Path("volumes") }

// Sandbox holds the writable layers of running containers.
func (d Dir) Sandbox() string { return d.Path("sandbox") }

// Decisions holds the scheduler's decisions, for `explain pod`.
func (d Dir) Decisions() string { return d.Path("decisions") }

// History holds the waits, utilization and cost so far, for `report`.
func (d Dir) History() string { return d.Path("history.json") }

// EgressConfig sends the API server's cluster traffic to EgressSocket.
func (d Dir) EgressConfig() string { return d.Path("egress.yaml") }

// KubectlCache keeps discovery results, which would otherwise outlive the
// cluster in ~/.kube and be reused for the next cluster on the same port.
func (d Dir) KubectlCache() string { return d.Path("cache") }

// The logs that are not a component's.
const (
	AuditLog  = "audit"
	DaemonLog = "daemon"
)

// Logs holds every log.
func (d Dir) Logs() string { return d.Path("logs") }

// Log is the log of a component, or AuditLog or DaemonLog.
func (d Dir) Log(name string) string { return d.Path("logs", name+".log") }

// PIDs holds the pid files of child processes.
func (d Dir) PIDs() string { return d.Path("pids") }

// PID is the pid file of a component that runs as a child.
func (d Dir) PID(component string) string { return d.Path("pids", component+".pid") }

// DaemonLock is held by the daemon for as long as it lives.
func (d Dir) DaemonLock() string { return d.Path("daemon.lock") }

// DaemonInfo says how to reach the daemon. A daemon that is stopped removes
// it, so without a daemon it marks a crash.
func (d Dir) DaemonInfo() string { return d.Path("daemon.json") }

// Container records what the cluster has in a container engine.
func (d Dir) Container() string { return d.Path("container.json") }

// ContainerLock exists while the cluster may have a container. The daemon in there holds it.
func (d Dir) ContainerLock() string { return d.Path("container.lock") }

// Failure holds the error with which the daemon gave up.
func (d Dir) Failure() string { return d.Path("failure.txt") }

// Unfinished exists from before a create writes anything until it has
// succeeded, and from the moment that a delete begins to remove files.
func (d Dir) Unfinished() string { return d.Path("unfinished") }

// IsUnfinished reports whether a create or delete is under way or was killed.
func (d Dir) IsUnfinished() bool { return exists(d.Unfinished()) }

// Exists reports whether the directory holds a complete cluster.
func (d Dir) Exists() bool { return exists(d.ConfigFile()) && !d.IsUnfinished() }

// HoldsFiles reports whether there is anything but directories in it. What cannot be read counts as a file.
func (d Dir) HoldsFiles() bool {
	// The separator makes the walk follow a link to the directory.
	return exists(string(d)) && filepath.WalkDir(string(d)+string(filepath.Separator), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			return fs.ErrExist
		}
		return err
	}) != nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Crash is where a daemon that has been ready records a fatal error. A kill leaves it empty.
func (d Dir) Crash() string { return d.Path("crash.txt") }

// HasCrash reports whether the daemon has recorded a fatal error, after which the cluster is restarted.
func (d Dir) HasCrash() bool {
	info, err := os.Stat(d.Crash())
	return err == nil && info.Size() > 0
}

// Handover holds what the next daemon needs to know about the components after a crash.
func (d Dir) Handover() string { return d.Path("handover.json") }
