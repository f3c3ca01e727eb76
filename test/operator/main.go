// Command operator is a small operator that the e2e tests install from its chart and run in a pod. It needs of a
// kubelet what real operators do: in-cluster credentials, a Secret volume that follows edits, probes and Services.
package main

import (
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// build tells one binary from another. The linker sets it.
var build = "unknown"

type operator struct {
	// name is that of its Secret, Service, Lease and webhook configuration.
	name           string
	namespace, pod string
	certDir        string
	typed          kubernetes.Interface
	dynamic        dynamic.Interface
}

func main() {
	o := &operator{namespace: os.Getenv("POD_NAMESPACE")}
	flag.StringVar(&o.name, "name", "widgets", "The name of the operator's own objects")
	flag.StringVar(&o.certDir, "cert-dir", "/certs", "Where the operator's Secret is mounted")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	log.Printf("build %s is starting", build)
	if err := o.run(ctx); err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
	log.Print("stopped by SIGTERM")
}

func (o *operator) run(ctx context.Context) error {
	if err := o.connect(); err != nil {
		return err
	}
	pair, err := o.setUpCertificate(ctx)
	if err != nil {
		return err
	}
	secure, err := tls.Listen("tcp", ":9443", &tls.Config{Certificates: []tls.Certificate{pair}})
	if err != nil {
		return err
	}
	// The readiness probe passes from here on.
	probes, err := net.Listen("tcp", ":8081")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(http.Serve(secure, secureHandler())) }()
	go func() { cancel(http.Serve(probes, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))) }()
	o.lead(ctx)
	if ctx.Err() == nil {
		return fmt.Errorf("%s has lost the lease", o.pod)
	}
	return context.Cause(ctx)
}

func (o *operator) connect() error {
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	if o.pod, err = os.Hostname(); err != nil {
		return err
	}
	if o.typed, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	o.dynamic, err = dynamic.NewForConfig(config)
	return err
}

// lead waits for the lease, and runs the controller until it is lost or ctx ends.
func (o *operator) lead(ctx context.Context) {
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: o.namespace, Name: o.name},
			Client:     o.typed.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: o.pod},
		},
		// A busy machine must not cost the leader its lease, and a test must outlast a lease whose release failed.
		LeaseDuration: 40 * time.Second, RenewDeadline: 30 * time.Second, RetryPeriod: 250 * time.Millisecond,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: o.control,
			OnStoppedLeading: func() {},
			OnNewLeader:      func(leader string) { log.Printf("the leader is %s", leader) },
		},
	})
}
