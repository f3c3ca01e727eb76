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

// checkStreams checks the objects that configure logs, exec, attach and port-forward, and makes their paths absolute.
func (r *Reader) checkStreams() {
	r.warnOfHostAccess()
	for _, object := range r.KwokObjects {
		where := fmt.Sprintf("%s: %s %s: spec", object.Source, object.Kind, object.Object.GetName())
		switch o := object.Object.(type) {
		case *kwok.Logs:
			checkEach(where+".logs", o.Spec.Logs, r.checkLogsEntry)
		case *kwok.ClusterLogs:
			checkEach(where+".logs", o.Spec.Logs, r.checkLogsEntry)
		case *kwok.Attach:
			checkEach(where+".attaches", o.Spec.Attaches, r.checkAttachEntry)
		case *kwok.ClusterAttach:
			checkEach(where+".attaches", o.Spec.Attaches, r.checkAttachEntry)
		case *kwok.Exec:
			checkEach(where+".execs", o.Spec.Execs, r.checkExecEntry)
		case *kwok.ClusterExec:
			checkEach(where+".execs", o.Spec.Execs, r.checkExecEntry)
		case *kwok.PortForward:
			checkEach(where+".forwards", o.Spec.Forwards, r.checkForwardEntry)
		case *kwok.ClusterPortForward:
			checkEach(where+".forwards", o.Spec.Forwards, r.checkForwardEntry)
		}
	}
}

func checkEach[T any](where string, list []T, check func(string, *T)) {
	for i := range list {
		check(fmt.Sprintf("%s[%d]", where, i), &list[i])
	}
}

func (r *Reader) warnOfHostAccess() {
	for _, access := range []struct {
		verb  string
		kinds []string
	}{
		{"run any program", []string{kwok.ExecKind, kwok.ClusterExecKind, kwok.PortForwardKind, kwok.ClusterPortForwardKind}},
		{"read any log file", []string{kwok.LogsKind, kwok.ClusterLogsKind, kwok.AttachKind, kwok.ClusterAttachKind}},
	} {
		enabled := slices.DeleteFunc(access.kinds, func(kind string) bool { return !slices.Contains(r.Options.EnableCRDs, kind) })
		if len(enabled) > 0 {
			r.Warn(r.Origin("enableCRDs"), fmt.Sprintf("whoever may write %s objects in this cluster can %s on this machine, as you", strings.Join(enabled, " or "), access.verb))
		}
	}
}

func (r *Reader) checkLogsEntry(where string, entry *kwok.LogsEntry) {
	r.MakeAbsolute(where+".logsFile", &entry.LogsFile)
	r.MakeAbsolute(where+".previousLogsFile", &entry.PreviousLogsFile)
	if entry.Follow != nil && !*entry.Follow {
		r.Warn(where+".follow", "has no effect, as each request says whether to follow; remove it")
	}
}

func (r *Reader) checkAttachEntry(where string, entry *kwok.AttachEntry) {
	r.MakeAbsolute(where+".logsFile", &entry.LogsFile)
}

func (r *Reader) checkExecEntry(where string, entry *kwok.ExecEntry) {
	if entry.Local == nil {
		r.Warn(where, "kubectl exec will fail; add local: {}")
		return
	}
	r.MakeAbsolute(where+".local.workDir", &entry.Local.WorkDir)
	checkEach(where+".local.envs", entry.Local.Envs, func(where string, variable *kwok.EnvVar) {
		if variable.Name == "" || strings.Contains(variable.Name, "=") {
			r.Fail(where+".name", fmt.Errorf("want a variable's name, found %q", variable.Name))
		}
	})
	if ids := entry.Local.SecurityContext; ids != nil {
		if err := hostexec.CheckIDs(ids.RunAsUser, ids.RunAsGroup); err != nil {
			r.Fail(where+".local.securityContext", err)
		}
	}
}

func (r *Reader) checkForwardEntry(where string, entry *kwok.ForwardEntry) {
	checkPort := func(where string, port *int32) {
		if *port < 1 || *port > math.MaxUint16 {
			r.Fail(where, fmt.Errorf("want a port from 1 to 65535, found %d", *port))
		}
	}
	checkEach(where+".ports", entry.Ports, checkPort)
	switch {
	case len(entry.Command) > 0:
		if strings.Contains(entry.Command[0], "/") {
			r.MakeAbsolute(where+".command[0]", &entry.Command[0])
		}
	case entry.Target == nil:
		r.Warn(where, "kubectl port-forward will fail; add command or target")
	case entry.Target.Address == "":
		r.Fail(where+".target.address", errors.New("is missing; give an IP address or a host name, such as 127.0.0.1"))
	default:
		checkPort(where+".target.port", &entry.Target.Port)
	}
}
