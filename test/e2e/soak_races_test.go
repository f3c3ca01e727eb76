//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func TestSoakCreatesIntoOneKubeconfig(t *testing.T) {
	t.Parallel()
	const theirs = "apiVersion: v1\nkind: Config\ncurrent-context: theirs\ncontexts: [{name: theirs, context: {cluster: theirs}}]\n"
	c, count := cluster{sandbox: newSandbox(t), t: t}, quickOrFull(3, 16)
	testutil.NoError(t, os.WriteFile(c.kubeconfig(), []byte(theirs), 0o600))
	forAll := func(args ...string) {
		var commands []*backgroundCommand
		// The last has the name of the first.
		for i := range count + 1 {
			commands = append(commands, c.begin(append(args, "--name", fmt.Sprint(i%count))...))
		}
		for _, command := range commands {
			if !command.end(t) {
				t.Fatal(command)
			}
		}
	}

	forAll("create", "cluster", "--nodes", "1")
	file := testutil.Must(clientcmd.LoadFromFile(c.kubeconfig()))(t)
	if daemons := testutil.Must(c.processes())(t); strings.Count(daemons, "\n") != count || len(file.Contexts) != count+1 {
		t.Fatalf("want %d clusters; there are %d contexts, and the processes:\n%s", count, len(file.Contexts), daemons)
	}
	for i := range count {
		context := clientcmd.NewNonInteractiveClientConfig(*file, fmt.Sprint("kwok-", i), &clientcmd.ConfigOverrides{}, nil)
		c.client = testutil.Must(kubernetes.NewForConfig(testutil.Must(context.ClientConfig())(t)))(t)
		c.mustWork()
	}

	forAll("delete", "cluster")
	c.mustLeaveNothing()
	if file = testutil.Must(clientcmd.LoadFromFile(c.kubeconfig()))(t); file.CurrentContext != "theirs" || file.Contexts["theirs"] == nil {
		t.Errorf("the user's context is not back: %+v", file)
	}
}

func TestSoakCreateAgainstDelete(t *testing.T) {
	t.Parallel()
	c, random := cluster{sandbox: newSandbox(t), t: t}, seeded(t)
	lines := [][]string{{"create", "cluster", "--nodes", "1"}, {"delete", "cluster"}}
	for round := range quickOrFull(2, 20) {
		if round%2 == 1 {
			c.kwokctl(lines[0]...)
		}
		first := c.begin(lines[round%2]...)
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
		second := c.begin(lines[1-round%2]...)
		if succeeded := first.end(t); !second.end(t) || !succeeded {
			t.Fatal(first, second)
		}
		if testutil.Must(c.run("get", "clusters"))(t) != "" {
			c.client = c.connect()
			c.mustWork()
		} else if left := testutil.Must(c.processes())(t); left != "" {
			t.Fatalf("no cluster is listed, but these run:\n%s", left)
		}
		c.mustLeaveNothing()
	}
}
