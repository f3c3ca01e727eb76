package config_test

import (
	"slices"
	"strings"
	"testing"
)

func TestControllerArgumentsSetTheirOptions(t *testing.T) {
	enterTempDir(t)
	const lease = "--extra-args kwok-controller=node-lease-duration-seconds="
	for text, want := range map[string]uint32{"0": 0, "60": 60} {
		o := input{flags: "--node-lease-duration-seconds 7 " + lease + text}.mustLoad(t).Cluster.Options
		if *o.NodeLeaseDurationSeconds != want || o.NodeStatusUpdateFrequencyMilliseconds != 50000 {
			t.Errorf("%s gives leases of %d s and a status each %d ms", text, *o.NodeLeaseDurationSeconds, o.NodeStatusUpdateFrequencyMilliseconds)
		}
	}
	kinds := input{flags: "--enable-crds Stage --extra-args kwok-controller=enable-crds=Metric"}.mustLoad(t).Cluster.Options.EnableCRDs
	if !slices.Equal(kinds, []string{"Stage", "Metric"}) {
		t.Errorf("got %q", kinds)
	}
	for _, flags := range []string{lease + "soon", lease + "4000000000", "--extra-args kwok-controller=enable-crds=Stages"} {
		if _, err := (input{flags: flags}).load(t); err == nil || !strings.HasPrefix(err.Error(), "flag --extra-args (") {
			t.Errorf("%s: got %v", flags, err)
		}
	}
}

func TestEtcdPortMustBeAmongItsListeners(t *testing.T) {
	enterTempDir(t)
	const listeners = " --extra-args etcd=listen-client-urls=http://127.0.0.1:23790,https://127.0.0.1:2400"
	for _, port := range []string{"0", "23790", "2400"} {
		input{flags: "--etcd-port " + port + listeners}.mustLoad(t)
	}
	if _, err := (input{flags: "--etcd-port 2379" + listeners}).load(t); err == nil || !strings.HasPrefix(err.Error(), "flag --etcd-port: etcd would not listen on 2379") {
		t.Errorf("got %v", err)
	}
}
