// Package scratch is a user's tests. They run in a module of their own, and some fail on purpose.
package scratch

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/kwoktest"
)

var shared *kwoktest.Cluster

func TestMain(m *testing.M) {
	if os.Getenv("SHARE_CLUSTER") == "" {
		os.Exit(m.Run())
	}
	var err error
	if shared, err = kwoktest.Start(context.Background(), kwoktest.WithNodes(1)); err != nil {
		log.Fatal(err)
	}
	os.Exit(shared.Run(m))
}

func TestPasses(t *testing.T) {
	cluster := shared
	if cluster == nil {
		cluster = kwoktest.New(t, kwoktest.WithNodes(1))
	}
	for _, args := range [][]string{
		{"kubectl", "create", "-f", "stuck.yaml"},
		{"kubectl", "wait", "pod/trainer", "--for=condition=PodScheduled=false"},
	} {
		if _, err := cluster.Kwokctl(context.Background(), args...); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFails(t *testing.T) {
	TestPasses(t)
	t.Error("fails on purpose")
}

func TestHangs(t *testing.T) {
	cluster := kwoktest.New(t, kwoktest.WithoutControllers())
	fmt.Println(rest.CopyConfig(cluster.Config).Host)
	time.Sleep(time.Hour)
}
