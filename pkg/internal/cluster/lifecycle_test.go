package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/programs"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/load"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/etcdfile"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

const daemonFailure = "the stub daemon does not start"

// TestMain also serves as the daemon, as a launch runs the current executable.
// That daemon changes etcd's data, logs its handover and fails.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == daemonapi.DaemonCommand {
		dir := workdir.Dir(os.Args[2])
		if backup, changing := dir.PendingBackup(); changing {
			_ = writeData(dir.EtcdData(), "changed during the "+string(backup.Change))
		}
		fmt.Println(daemonFailure, os.Args[3])
		os.Exit(1)
	}
	m.Run()
}

func writeData(dataDir, text string) error {
	return errors.Join(os.MkdirAll(dataDir, 0o700), os.WriteFile(filepath.Join(dataDir, "db"), []byte(text), 0o600))
}

// stubEtcd writes text for data, and records whose revision is advanced past whose.
type stubEtcd struct{ advanced []string }

func (e *stubEtcd) Prepare(string, etcdfile.Target) (etcdfile.Restore, error) { return e.Empty(), nil }

func (*stubEtcd) Empty() etcdfile.Restore {
	return etcdfile.Restore{Write: func(dataDir, _ string) error { return writeData(dataDir, "new") }}
}

func (e *stubEtcd) Advance(dataDir, replaced string) error {
	e.advanced = []string{dataDir, replaced}
	return nil
}

type fixture struct {
	*Manager
	t              *testing.T
	dir            workdir.Dir
	kubeconfig     string
	etcd           stubEtcd
	stdout, stderr strings.Builder
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	console := ui.NewConsole(ui.Streams{Out: &f.stdout, Err: &f.stderr}, func(string) string { return "" })
	f.Manager = &Manager{Etcd: &f.etcd, Manager: &handle.Manager{Runner: &step.Runner{Console: console}, WorkDir: workdir.WorkDir(t.TempDir())}}
	f.dir = testutil.Must(f.WorkDir.Cluster("test"))(t)
	return f
}

func (f *fixture) options(args ...string) CreateOptions {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := config.AddFlags(set)
	testutil.NoError(f.t, set.Parse(args))
	return CreateOptions{Config: testutil.Must(load.Cluster(config.Sources{}, flags))(f.t), Kubeconfigs: []string{f.kubeconfig}}
}

func (f *fixture) write(path, content string) string {
	testutil.NoError(f.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// withStoppedCluster stores a cluster of Kubernetes 1.35 whose data is "old".
func (f *fixture) withStoppedCluster() *fixture {
	t, stored := f.t, f.options("--kube-version", "1.35").Config.Cluster
	stored.Status.Version, stored.Status.FormatVersion = version.Kwokctl(), workdir.FormatVersion
	stored.Status.AutomaticPort, stored.Status.Kubeconfigs = true, []string{f.kubeconfig}
	c := &locked{Cluster: f.New(f.dir, &stored), manager: f.Manager}
	var reserved ports.Reservations
	defer reserved.Release()
	testutil.NoError(t, errors.Join(os.MkdirAll(string(f.dir), 0o700), programs.Choose(t.Context(), c.Cluster), c.reservePort(&reserved)))
	testutil.NoError(t, f.Run(t.Context(), append(testutil.Must(c.fileSteps())(t), step.Func(f.dir.MarkFinished))...))
	testutil.NoError(t, writeData(f.dir.EtcdData(), "old"))
	// A file with the magic number of an etcd database.
	f.write(f.dir.InitialSnapshot(), string(binary.NativeEndian.AppendUint32(make([]byte, 16), 0xED0CDAED)))
	return f
}

func (f *fixture) wantRolledBack(change workdir.Change) {
	f.t.Helper()
	if data, err := os.ReadFile(filepath.Join(f.dir.EtcdData(), "db")); string(data) != "old" {
		f.t.Errorf("the data is %q (%v), want the old", data, err)
	}
	if _, pending := f.dir.PendingBackup(); pending {
		f.t.Error("the backup is left behind")
	}
	if want := []string{f.dir.Backup(change).EtcdData(), f.dir.EtcdData()}; !slices.Equal(f.etcd.advanced, want) {
		f.t.Errorf("advanced the revisions of %q, want %q", f.etcd.advanced, want)
	}
}

func (f *fixture) wantScript(parts ...string) {
	f.t.Helper()
	rest, found := f.stdout.String(), false
	for _, part := range parts {
		if _, rest, found = strings.Cut(rest, part); !found {
			f.t.Fatalf("%q is missing or out of order in:\n%s", part, &f.stdout)
		}
	}
}

func TestOrderOfCreate(t *testing.T) {
	f := newFixture(t)
	f.DryRun = true
	manifest := f.write(filepath.Join(t.TempDir(), "app.yaml"), "{apiVersion: v1, kind: Namespace, metadata: {name: app}}")
	testutil.NoError(t, f.Create(t.Context(), "test", f.options("--nodes", "2", "--ttl", "1h", "--apply", manifest)))
	f.wantScript("mkdir -p", "Save the configuration", "Generate keys", "Start the daemon", "Applying 1 object", "start every stopped component",
		"Scale resource node", "nodes are Ready", "snapshot save", "Add context", "removed after 1h")
	if entries := testutil.Must(os.ReadDir(string(f.WorkDir)))(t); len(entries) > 0 || f.stderr.Len() > 0 {
		t.Errorf("a dry run wrote %v, and said %q", entries, &f.stderr)
	}
}

func TestOrderOfReset(t *testing.T) {
	f := newFixture(t).withStoppedCluster()
	f.DryRun = true
	testutil.NoError(t, f.Reset(t.Context(), "test", "", Timeouts{}))
	f.wantScript("Move the data", "Write the new data", "Start the daemon", "rm -rf "+f.dir.Backup(workdir.Reset).Path())
}

func TestOrderOfDelete(t *testing.T) {
	f := newFixture(t).withStoppedCluster()
	f.DryRun = true
	testutil.NoError(t, f.Delete(t.Context(), "test", DeleteOptions{}))
	f.wantScript("Send SIGTERM", "Remove context", "rm -rf "+string(f.dir))
}

// logCollector is an Owner that reads the daemon's log.
type logCollector struct {
	dir workdir.Dir
	log []byte
}

func (o *logCollector) Own(_ context.Context, c *handle.Cluster) error {
	o.dir = c.Dir
	return nil
}

func (o *logCollector) CollectLogs(context.Context) (err error) {
	o.log, err = os.ReadFile(o.dir.Log(workdir.DaemonLog))
	return err
}

func TestFailedCreateCollectsLogsAndLeavesNothing(t *testing.T) {
	f, owner := newFixture(t), &logCollector{}
	options := f.options()
	options.Owner = owner
	testutil.WantError(t, f.Create(t.Context(), "test", options), daemonFailure)
	if !strings.Contains(string(owner.log), daemonFailure) {
		t.Errorf("the owner collected %q", owner.log)
	}
	for _, path := range []string{string(f.dir), f.kubeconfig} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s is left behind", path)
		}
	}
}

func TestFailedCreateKeepsAnExistingCluster(t *testing.T) {
	f := newFixture(t).withStoppedCluster()
	testutil.WantError(t, f.Create(t.Context(), "test", f.options()), daemonFailure)
	if !f.dir.Exists() {
		t.Error("the cluster was removed")
	}
}

func TestFailedChangeIsRolledBack(t *testing.T) {
	for change, run := range map[workdir.Change]func(context.Context, *fixture) error{
		workdir.Reset: func(ctx context.Context, f *fixture) error { return f.Reset(ctx, "test", "", Timeouts{}) },
		workdir.Restore: func(ctx context.Context, f *fixture) error {
			return f.RestoreSnapshot(ctx, "test", Snapshot{Path: f.dir.InitialSnapshot()}, Timeouts{})
		},
		workdir.Upgrade: func(ctx context.Context, f *fixture) error {
			return f.Upgrade(ctx, "test", UpgradeOptions{Wanted: f.options("--kube-version", "1.36").Config.Cluster.Options})
		},
	} {
		t.Run(string(change), func(t *testing.T) {
			f := newFixture(t).withStoppedCluster()
			before := testutil.Must(f.dir.Load())(t).Status.Programs
			testutil.WantError(t, run(t.Context(), f), daemonFailure)
			f.wantRolledBack(change)
			if after := testutil.Must(f.dir.Load())(t).Status.Programs; !slices.Equal(after, before) {
				t.Errorf("the programs are %v, want %v", after, before)
			}
		})
	}
}

func TestNextCommandRollsBackAKilledChange(t *testing.T) {
	f := newFixture(t).withStoppedCluster()
	testutil.NoError(t, errors.Join(f.dir.Backup(workdir.Restore).Move(), writeData(f.dir.EtcdData(), "half written")))
	testutil.NoError(t, f.Stop(t.Context(), "test"))
	f.wantRolledBack(workdir.Restore)
}

func TestFailedDeleteCanBeRetried(t *testing.T) {
	f := newFixture(t).withStoppedCluster()
	f.write(f.kubeconfig, "contexts: [kwok-test")
	testutil.WantError(t, f.Delete(t.Context(), "test", DeleteOptions{}), "add --force")
	if !f.dir.Exists() {
		t.Fatal("the directory was removed before the context")
	}
	testutil.NoError(t, f.Delete(t.Context(), "test", DeleteOptions{Force: true}))
	if f.dir.Exists() {
		t.Error("--force left the cluster")
	}
}

func TestRecoverRestartsWhatRanUpToALimit(t *testing.T) {
	for crashes, want := range map[int]string{
		0:                daemonFailure + ` {"stopped":["kube-scheduler"],"crashes":1}`,
		maxCrashRestarts: "it has crashed 4 times",
	} {
		f := newFixture(t).withStoppedCluster()
		f.write(f.dir.Crash(), "panic")
		f.write(f.dir.DaemonInfo(), "{}")
		f.write(f.dir.Handover(), fmt.Sprintf(`{"stopped":["kube-scheduler"],"crashes":%d}`, crashes))
		testutil.NoError(t, f.Recover(t.Context(), f.dir))
		testutil.WantError(t, testutil.Must(f.Open("test"))(t).RequireRunning(), want)
	}
}

func TestCreateNamesTheComponentWithABadArgument(t *testing.T) {
	f := newFixture(t)
	f.DryRun = true
	err := f.Create(t.Context(), "test", f.options("--nodes", "1", "--extra-args", "kwok-controller=bogus=1"))
	testutil.WantError(t, err, "kwok-controller: unknown flag")
}
