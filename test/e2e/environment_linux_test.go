//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// inNamespaces runs a shell script with mounts and a network of its own, where a cluster has no default route.
func inNamespaces(t *testing.T, script string) string {
	t.Helper()
	if err := exec.Command("unshare", "--map-root-user", "--mount", "--net", "ip", "link", "set", "lo", "up").Run(); err != nil {
		t.Skipf("this test needs unshare, ip and user namespaces: %v", err)
	}
	s := newSandbox(t)
	command := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--mount", "--net", "sh", "-euc", `
		ip link set lo up
		mkdir "$KWOK_WORKDIR"
		trap 'kwokctl delete cluster --force >/dev/null 2>&1' EXIT
		refused() { if "$@"; then echo "$* did not fail"; exit 1; fi; }
		`+script)
	command.Dir, command.Env = string(s), s.env()
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	return string(output)
}

func mustMatch(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
		t.Errorf("want %#q in:\n%s", pattern, text)
	}
}

func TestDiskTooSmallForACluster(t *testing.T) {
	t.Parallel()
	// They run out at the keys, and at etcd's first log file.
	for _, size := range []string{"16k", "8m"} {
		mustMatch(t, inNamespaces(t, `
			mount -t tmpfs -o size=`+size+` small "$KWOK_WORKDIR"
			refused kwokctl create cluster
			refused test -e "$KWOK_WORKDIR/clusters/kwok" -o -e "$KUBECONFIG"`), `^Error: .*(no space left on device|has only \d+ MiB free)`)
	}
}

func TestDiskFillsUnderACluster(t *testing.T) {
	t.Parallel()
	mustMatch(t, inNamespaces(t, `
		mount -t tmpfs -o size=300m small "$KWOK_WORKDIR"
		kwokctl create cluster
		kwokctl kubectl create configmap kept
		refused cp /dev/zero "$KWOK_WORKDIR/filler" 2>/dev/null
		head -c 700000 /dev/urandom >large
		for i in $(seq 200); do kwokctl kubectl create configmap "large-$i" --from-file large --request-timeout 10s >/dev/null 2>&1 || break; done
		refused kwokctl check health
		rm "$KWOK_WORKDIR/filler"
		kwokctl start cluster
		kwokctl kubectl get configmap kept
		refused cp /dev/zero "$KWOK_WORKDIR/filler" 2>/dev/null
		kwokctl delete cluster
		refused test -e "$KWOK_WORKDIR/clusters/kwok"`), `no space left on device`)
}

func TestReadOnlyWorkDirectory(t *testing.T) {
	t.Parallel()
	mustMatch(t, inNamespaces(t, `
		mount -t tmpfs -o ro frozen "$KWOK_WORKDIR"
		kwokctl get clusters
		refused kwokctl create cluster`), `^Error: .*read-only file system; set KWOK_WORKDIR`)
}

func TestUnusualPathsAndProxyVariables(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("/a name with spaces, 'quotes', = and ü "+strings.Repeat("x", 150), 5)
	mustMatch(t, inNamespaces(t, fmt.Sprintf(`
		unset HOME
		export KWOK_WORKDIR="$KWOK_WORKDIR%s" KUBECONFIG="$PWD/my config"
		export HTTP_PROXY=http://127.0.0.1:1 https_proxy=http://127.0.0.1:1 ALL_PROXY=socks5://127.0.0.1:1
		kwokctl create cluster --nodes 1 --extra-args kube-scheduler=v=1
		kwokctl kubectl run web --image example.test/web
		kwokctl kubectl wait --for condition=Ready pod/web --timeout 90s
		kwokctl kubectl logs web
		kwokctl etcdctl endpoint health
		kwokctl snapshot save --path "a snapshot"
		kwokctl snapshot restore --path "a snapshot"
		kwokctl kubectl get pod web`, long)), `^web +1/1 +Running`)
}

func TestPIDFilesOfOtherProcessesAreIgnored(t *testing.T) {
	t.Parallel()
	other := exec.CommandContext(t.Context(), "cat")
	input := testutil.Must(other.StdinPipe())(t)
	testutil.NoError(t, other.Start())
	c := newCluster(t, "--extra-args", "kube-scheduler=v=1")
	for _, command := range []string{"start", "delete"} {
		c.kwokctl("stop", "cluster")
		for _, file := range []string{"daemon.lock", "pids/kube-scheduler.pid", "pids/etcd.pid"} {
			testutil.NoError(t, os.WriteFile(filepath.Join(c.clusterDir("kwok"), file), fmt.Append(nil, other.Process.Pid), 0o600))
		}
		c.kwokctl(command, "cluster")
	}
	testutil.NoError(t, input.Close())
	if err := other.Wait(); err != nil {
		t.Errorf("the unrelated process ended with %v", err)
	}
}
