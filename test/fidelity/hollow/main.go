//go:build linux

// Command hollow runs Kubernetes' kubelet on a fake machine, as the judge of test/fidelity.
// The machine reads the annotations that tell the simulator how containers behave and which
// faults a node has, so one scenario serves both. It shares no code with the simulator.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	kubecontainer "k8s.io/kubernetes/pkg/kubelet/container"
	"k8s.io/kubernetes/pkg/kubemark"
)

type options struct {
	kubeconfig, name, root, address string
	cores, pods                     int
	memory                          resource.QuantityValue
	syncFrequency                   time.Duration
}

func main() {
	var o options
	flags := flag.NewFlagSet("hollow", flag.ExitOnError)
	klog.InitFlags(flags)
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "The cluster")
	flags.StringVar(&o.name, "name", "", "The node's name")
	flags.StringVar(&o.root, "root", "", "The kubelet's directory, which outlasts a reboot")
	flags.StringVar(&o.address, "address", "", "The node's address")
	flags.IntVar(&o.cores, "cores", 1, "The node's cpu")
	flags.IntVar(&o.pods, "pods", 110, "The node's pod capacity")
	flags.Var(&o.memory, "memory", "The node's memory")
	flags.DurationVar(&o.syncFrequency, "sync-frequency", time.Minute, "How often the kubelet syncs a pod that does not change")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.
	if err := run(context.Background(), o); err != nil {
		fmt.Fprintln(os.Stderr, "hollow:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	connection, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig)
	if err != nil {
		return err
	}
	connection.QPS, connection.ContentType = -1, runtime.ContentTypeProtobuf
	m, err := boot(ctx, o, kubernetes.NewForConfigOrDie(connection))
	if err != nil {
		return err
	}
	connection = rest.CopyConfig(connection)
	connection.Wrap(func(next http.RoundTripper) http.RoundTripper { return link{next, m} })
	client := kubernetes.NewForConfigOrDie(connection)
	if err := serveDriver(o.root, o.name); err != nil {
		return err
	}

	flags, config := kubemark.GetHollowKubeletConfig(&kubemark.HollowKubeletOptions{NodeName: o.name, KubeletPort: 10250, MaxPods: o.pods})
	// kubemark listens on every interface, and names the host's image service.
	config.EnableServer, config.Address, config.ImageServiceEndpoint, config.ContainerRuntimeEndpoint = false, "127.0.0.1", "", ""
	config.MakeIPTablesUtilChains, config.ResolverConfig, config.ClusterDNS = false, "", []string{"192.0.2.53"}
	flags.RootDirectory, flags.NodeIP, config.PodLogsDir, config.ProviderID = o.root, o.address, filepath.Join(o.root, "logs"), ""
	// These are a kubelet's own defaults again.
	flags.MaxPerPodContainerCount, flags.MaxContainerCount, config.EnableControllerAttachDetach, config.MaxOpenFiles = 1, -1, true, 4096
	config.EvictionHard = map[string]string{"memory.available": "100Mi", "nodefs.available": "10%", "pid.available": "10"}
	// These only make it react sooner.
	config.SyncFrequency.Duration, config.NodeStatusUpdateFrequency.Duration = o.syncFrequency, time.Second
	config.EvictionPressureTransitionPeriod.Duration = 40 * time.Second
	config.RegistryPullQPS, config.SerializeImagePulls = 0, false

	kubelet := kubemark.NewHollowKubelet(flags, config, client, client, hardware{machine: m}, m.images, m.runtime, newCgroups())
	// kubemark's own would call every container ready, keep no log directories, and record nothing.
	kubelet.KubeletDeps.ProbeManager, kubelet.KubeletDeps.OSInterface = nil, kubecontainer.RealOS{}
	kubelet.KubeletDeps.Recorder = newRecorder(client.CoreV1(), o.name)
	go kubelet.Run(ctx)
	return m.run(ctx)
}

// newRecorder writes each distinct event once. The usual filter would drop new events after the repeats of a kubelet that syncs often.
func newRecorder(client coreclient.CoreV1Interface, node string) record.EventRecorderLogger {
	broadcaster := record.NewBroadcaster(record.WithSleepDuration(time.Second), record.WithCorrelatorOptions(record.CorrelatorOptions{
		LRUCacheSize: 1 << 16, BurstSize: 1, QPS: 1e-6, MaxEvents: 1 << 16,
		SpamKeyFunc: func(e *corev1.Event) string {
			return fmt.Sprint(e.InvolvedObject.UID, e.InvolvedObject.FieldPath, e.Reason, e.Message)
		},
	}))
	broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: client.Events("")})
	return broadcaster.NewRecorder(legacyscheme.Scheme, corev1.EventSource{Component: "kubelet", Host: node})
}

// link is the kubelet's connection to the API server, which an outage cuts.
type link struct {
	next    http.RoundTripper
	machine *machine
}

func (l link) RoundTrip(request *http.Request) (*http.Response, error) {
	if l.machine.fault("outage") != "" {
		return nil, errors.New("the node is in an outage")
	}
	return l.next.RoundTrip(request)
}
