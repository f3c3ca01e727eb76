package container

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	kwok "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

// Mount is a file or directory of the host. It has the same path in the
// container, so a plan means the same on both sides.
type Mount struct {
	Path     string
	Writable bool
}

// Mounts returns the cluster's directory, and the other host paths that its configuration names.
func Mounts(dir workdir.Dir, stored *v1alpha1.KwokctlConfiguration, planned *plan.Plan) []Mount {
	set := mountSet{{Path: string(dir), Writable: true}}
	for _, patch := range stored.ComponentsPatches {
		for _, volume := range patch.ExtraVolumes {
			set.add(volume.HostPath, !volume.ReadOnly)
		}
	}
	for _, own := range stored.Components {
		for _, volume := range own.Volumes {
			set.add(volume.HostPath, !volume.ReadOnly)
		}
		for _, endpoint := range []*v1alpha1.ComponentMetric{own.Metric, own.MetricsDiscovery} {
			if endpoint != nil {
				set.add(endpoint.CertPath, false)
				set.add(endpoint.KeyPath, false)
			}
		}
	}
	if slices.ContainsFunc(planned.Components, func(c plan.Component) bool { return c.Path != "" }) {
		// A program that is fetched again gets a new path in the cache.
		set.add(cmp.Or(stored.Options.CacheDir, dir.WorkDir().Cache()), false)
	}
	declared := slices.Clone(set)
	for _, component := range planned.Components {
		set.addProgram(component.Path)
		for _, word := range slices.Concat([]string{component.WorkDir}, component.Args, component.Env) {
			// This covers a bare path, --flag=PATH and NAME=PATH.
			if _, value, _ := strings.Cut(word, "="); !filepath.IsAbs(word) {
				word = value
			}
			// A path in a read-only volume stays read-only.
			if !slices.ContainsFunc(declared, func(m Mount) bool { return within(word, m.Path) }) {
				set.add(word, true)
			}
		}
	}
	for _, file := range planned.Files {
		for _, path := range file.Includes {
			if !within(path, string(dir)) && !slices.ContainsFunc(declared, func(m Mount) bool { return within(path, m.Path) }) {
				set.add(path, false)
			}
		}
	}
	set.addStreams(planned.Simulator.Kwok)
	return set.outermost()
}

type mountSet []Mount

// add skips paths that do not exist, and those that must not be replaced in a container.
func (s *mountSet) add(path string, writable bool) {
	path = filepath.Clean(path)
	if !filepath.IsAbs(path) || hidesProgram(path) || slices.ContainsFunc([]string{"/proc", "/sys", "/dev"}, func(own string) bool { return within(path, own) }) {
		return
	}
	if _, err := os.Stat(path); err == nil {
		// A component whose PATH is /usr/bin does not need to write there.
		system := slices.ContainsFunc(systemPaths(), func(system string) bool { return within(path, system) })
		*s = append(*s, Mount{Path: path, Writable: writable && !system})
	}
}

func hidesProgram(path string) bool { return path == "/" || within(program, path) }

// addReplaceable mounts a file's directory. A mount of the file itself would go
// on showing the old one after a rebuild or a rotation.
func (s *mountSet) addReplaceable(path string) {
	target, _ := filepath.EvalSymlinks(path)
	for _, file := range []string{path, target} {
		if hidesProgram(filepath.Dir(file)) {
			s.add(file, false)
		} else {
			s.add(filepath.Dir(file), false)
		}
	}
}

func (s *mountSet) addProgram(path string) {
	if path == "" {
		return
	}
	s.addReplaceable(path)
	// A script is no ELF file, and needs its interpreter.
	if static, _ := isStatic(path); !static {
		s.addSystem()
	}
}

// addSystem mounts the host's programs and libraries, as the image has none.
func (s *mountSet) addSystem() {
	if runtime.GOOS != "linux" {
		return
	}
	for _, path := range systemPaths() {
		s.add(path, false)
	}
}

func systemPaths() []string {
	return []string{
		"/bin", "/sbin", "/lib", "/lib64", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share",
		"/etc/alternatives", "/etc/ld.so.cache",
	}
}

func (s *mountSet) addStreams(objects kwokkind.Set) {
	var (
		logs     []kwok.LogsEntry
		attaches []kwok.AttachEntry
		execs    []kwok.ExecEntry
		forwards []kwok.ForwardEntry
	)
	for _, object := range objects.Files {
		switch o := object.(type) {
		case *kwok.Logs:
			logs = append(logs, o.Spec.Logs...)
		case *kwok.ClusterLogs:
			logs = append(logs, o.Spec.Logs...)
		case *kwok.Attach:
			attaches = append(attaches, o.Spec.Attaches...)
		case *kwok.ClusterAttach:
			attaches = append(attaches, o.Spec.Attaches...)
		case *kwok.Exec:
			execs = append(execs, o.Spec.Execs...)
		case *kwok.ClusterExec:
			execs = append(execs, o.Spec.Execs...)
		case *kwok.PortForward:
			forwards = append(forwards, o.Spec.Forwards...)
		case *kwok.ClusterPortForward:
			forwards = append(forwards, o.Spec.Forwards...)
		}
	}
	for _, entry := range logs {
		s.addReplaceable(entry.LogsFile)
		s.addReplaceable(entry.PreviousLogsFile)
	}
	for _, entry := range attaches {
		s.addReplaceable(entry.LogsFile)
	}
	for _, entry := range execs {
		if entry.Local != nil {
			s.addSystem()
			s.add(entry.Local.WorkDir, true)
		}
	}
	for _, entry := range forwards {
		if len(entry.Command) > 0 {
			s.addSystem()
			s.addReplaceable(entry.Command[0])
		}
	}
	if kwokkind.InAPI[*kwok.Exec](objects) || kwokkind.InAPI[*kwok.ClusterExec](objects) ||
		kwokkind.InAPI[*kwok.PortForward](objects) || kwokkind.InAPI[*kwok.ClusterPortForward](objects) {
		s.addSystem()
	}
}

// outermost drops the mounts that another one already covers, and puts parents first.
func (s mountSet) outermost() []Mount {
	slices.SortFunc(s, func(a, b Mount) int {
		if a.Path == b.Path && a.Writable != b.Writable {
			return map[bool]int{true: -1, false: 1}[a.Writable]
		}
		return cmp.Compare(a.Path, b.Path)
	})
	var kept []Mount
	for _, mount := range s {
		if !slices.ContainsFunc(kept, func(outer Mount) bool { return outer.covers(mount) }) {
			kept = append(kept, mount)
		}
	}
	return kept
}

func (m Mount) covers(inner Mount) bool {
	return within(inner.Path, m.Path) && (m.Writable || !inner.Writable)
}

func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }
