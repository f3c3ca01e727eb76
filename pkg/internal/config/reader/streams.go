package reader

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	kwok "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/hostexec"
)

// checkStreams checks the objects that serve pods' streams, and makes their paths absolute.
func (l *loader) checkStreams() {
	l.warnOfHostPowers()
	for _, object := range l.KwokObjects {
		where := fmt.Sprintf("%s: %s %s: spec", object.Source, object.Kind, object.Object.GetName())
		switch o := object.Object.(type) {
		case *kwok.Logs:
			checkEach(where+".logs", o.Spec.Logs, l.checkLogsEntry)
		case *kwok.ClusterLogs:
			checkEach(where+".logs", o.Spec.Logs, l.checkLogsEntry)
		case *kwok.Attach:
			checkEach(where+".attaches", o.Spec.Attaches, l.checkAttachEntry)
		case *kwok.ClusterAttach:
			checkEach(where+".attaches", o.Spec.Attaches, l.checkAttachEntry)
		case *kwok.Exec:
			checkEach(where+".execs", o.Spec.Execs, l.checkExecEntry)
		case *kwok.ClusterExec:
			checkEach(where+".execs", o.Spec.Execs, l.checkExecEntry)
		case *kwok.PortForward:
			checkEach(where+".forwards", o.Spec.Forwards, l.checkForwardEntry)
		case *kwok.ClusterPortForward:
			checkEach(where+".forwards", o.Spec.Forwards, l.checkForwardEntry)
		}
	}
}

func checkEach[T any](where string, list []T, check func(string, *T)) {
	for i := range list {
		check(fmt.Sprintf("%s[%d]", where, i), &list[i])
	}
}

func (l *loader) warnOfHostPowers() {
	for _, power := range []struct {
		verb  string
		kinds []string
	}{
		{"run any program", []string{kwok.ExecKind, kwok.ClusterExecKind, kwok.PortForwardKind, kwok.ClusterPortForwardKind}},
		{"read any log file", []string{kwok.LogsKind, kwok.ClusterLogsKind, kwok.AttachKind, kwok.ClusterAttachKind}},
	} {
		enabled := slices.DeleteFunc(power.kinds, func(kind string) bool { return !slices.Contains(l.options.EnableCRDs, kind) })
		if len(enabled) > 0 {
			l.warn(l.name("enableCRDs"), fmt.Sprintf("whoever may write %s objects in this cluster can %s on this machine, as you", strings.Join(enabled, " or "), power.verb))
		}
	}
}

// anchor leaves a file's existence to each request, as it may be written later.
func (l *loader) anchor(where string, path *string) {
	if *path == "" {
		return
	}
	var err error
	if *path, err = l.absolute(*path); err != nil {
		l.fail(where, err)
	}
}

func (l *loader) checkLogsEntry(where string, entry *kwok.LogsEntry) {
	l.anchor(where+".logsFile", &entry.LogsFile)
	l.anchor(where+".previousLogsFile", &entry.PreviousLogsFile)
	if entry.Follow != nil && !*entry.Follow {
		l.warn(where+".follow", "has no effect, as each request says whether to follow; remove it")
	}
}

func (l *loader) checkAttachEntry(where string, entry *kwok.AttachEntry) {
	l.anchor(where+".logsFile", &entry.LogsFile)
}

func (l *loader) checkExecEntry(where string, entry *kwok.ExecEntry) {
	if entry.Local == nil {
		l.warn(where, "kubectl exec will fail; add local: {}")
		return
	}
	l.anchor(where+".local.workDir", &entry.Local.WorkDir)
	checkEach(where+".local.envs", entry.Local.Envs, func(where string, variable *kwok.EnvVar) {
		if variable.Name == "" || strings.Contains(variable.Name, "=") {
			l.fail(where+".name", fmt.Errorf("want a variable's name, found %q", variable.Name))
		}
	})
	if ids := entry.Local.SecurityContext; ids != nil {
		if err := hostexec.CheckIDs(ids.RunAsUser, ids.RunAsGroup); err != nil {
			l.fail(where+".local.securityContext", err)
		}
	}
}

func (l *loader) checkForwardEntry(where string, entry *kwok.ForwardEntry) {
	checkPort := func(where string, port *int32) {
		if *port < 1 || *port > math.MaxUint16 {
			l.fail(where, fmt.Errorf("want a port from 1 to 65535, found %d", *port))
		}
	}
	checkEach(where+".ports", entry.Ports, checkPort)
	switch {
	case len(entry.Command) > 0:
		if strings.Contains(entry.Command[0], "/") {
			l.anchor(where+".command[0]", &entry.Command[0])
		}
	case entry.Target == nil:
		l.warn(where, "kubectl port-forward will fail; add command or target")
	case entry.Target.Address == "":
		l.fail(where+".target.address", errors.New("is missing; give an IP address or a host name, such as 127.0.0.1"))
	default:
		checkPort(where+".target.port", &entry.Target.Port)
	}
}
