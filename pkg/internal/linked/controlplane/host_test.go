package controlplane

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/spf13/pflag"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/storage"
	storagefeature "k8s.io/apiserver/pkg/storage/feature"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	cliflag "k8s.io/component-base/cli/flag"
	manageroptions "k8s.io/kubernetes/cmd/kube-controller-manager/app/options"
	scheduleroptions "k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/load"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// startHost runs a default plan's upstream components. A process can do so only once.
func startHost(t *testing.T) (*Host, workdir.Dir) {
	dir := workdir.Dir(t.TempDir())
	cluster := testutil.Must(load.Cluster(config.Sources{}, nil))(t).Cluster
	var reserved ports.Reservations
	t.Cleanup(reserved.Release)
	cluster.Options.KubeApiserverPort = testutil.Must(reserved.Private("127.0.0.1"))(t)
	planned := testutil.Must(plan.New(&cluster, dir, testutil.Must(plan.ChoosePorts(cluster.Options, reserved.Reserve, reserved.Private))(t)))(t)
	testutil.NoError(t, pki.Dir(dir.PKI()).Generate(testutil.Must(plan.Hosts(cluster.Options))(t)))
	for _, file := range planned.Files {
		testutil.NoError(t, workdir.WriteFile(file.Path, file.Content))
	}

	host := &Host{}
	host.UseFastPaths()
	for _, component := range planned.Components {
		if component.Name == componentname.KwokController {
			continue
		}
		ctx, cancel := context.WithCancel(context.Background())
		started, ended := make(chan Health, 1), make(chan error, 1)
		go func() {
			ended <- host.Run(ctx, component.Name, component.Args, io.Discard, func(check Health) { started <- check })
		}()
		select {
		case check := <-started:
			t.Cleanup(func() { cancel(); <-ended })
			testutil.Must(0, wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
				return check(ctx) == nil, nil
			}))(t)
		case err := <-ended:
			cancel()
			t.Fatalf("%s: %v", component.Name, err)
		}
	}
	return host, dir
}

func TestEmbeddedControlPlane(t *testing.T) {
	host, dir := startHost(t)
	remote := testutil.Must(clientcmd.BuildConfigFromFlags("", dir.Kubeconfig()))(t)
	client := testutil.Must(kubernetes.NewForConfig(testutil.Must(host.Connect(remote))(t)))(t)
	get := func(t *testing.T, path string) []byte {
		return testutil.Must(client.RESTClient().Get().AbsPath(path).SetHeader("Accept", "*/*").DoRaw(t.Context()))(t)
	}

	t.Run("the version is true without linker flags", func(t *testing.T) {
		if got := testutil.Must(client.ServerVersion())(t).GitVersion; got != version.Kubernetes {
			t.Errorf("/version says %s", got)
		}
		if want := `git_version="` + version.Kubernetes + `"`; !strings.Contains(string(get(t, "/metrics")), want) {
			t.Errorf("/metrics lacks %s", want)
		}
	})
	t.Run("the replaced hooks create all that upstream's do, under their names", func(t *testing.T) {
		roles := testutil.Must(client.RbacV1().ClusterRoles().List(t.Context(), metav1.ListOptions{}))(t)
		if want := len(bootstrappolicy.ClusterRoles()) + len(bootstrappolicy.ControllerRoles()); len(roles.Items) != want {
			t.Errorf("%d cluster roles, want %d", len(roles.Items), want)
		}
		testutil.Must(client.RbacV1().RoleBindings(metav1.NamespacePublic).Get(t.Context(), "system:controller:bootstrap-signer", metav1.GetOptions{}))(t)
		testutil.Must(client.SchedulingV1().PriorityClasses().Get(t.Context(), "system-node-critical", metav1.GetOptions{}))(t)
		get(t, "/readyz/poststarthook/rbac/bootstrap-roles")
		get(t, "/readyz/poststarthook/scheduling/bootstrap-system-priority-classes")
	})
	t.Run("direct storage supports streaming lists", func(t *testing.T) {
		if !storagefeature.DefaultFeatureSupportChecker.Supports(storage.RequestWatchProgress) {
			t.Error("watch progress was not detected")
		}
	})
	t.Run("only in-process clients skip flow control", func(t *testing.T) {
		local := host.apiServer.Load().connect(remote, &user.DefaultInfo{Name: "someone"})
		for connection, classified := range map[*rest.Config]bool{local: false, remote: true} {
			request := testutil.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, remote.Host+"/api", nil))(t)
			response, err := testutil.Must(rest.HTTPClientFor(connection))(t).Do(request)
			if err != nil {
				t.Fatal(err)
			}
			testutil.NoError(t, response.Body.Close())
			if got := response.Header.Get(flowcontrolv1.ResponseHeaderMatchedFlowSchemaUID) != ""; got != classified {
				t.Errorf("a request was classified: %t, want %t", got, classified)
			}
		}
	})

	t.Run("shared objects", func(t *testing.T) { testSharedObjects(t, host, testutil.Must(host.Connect(remote))(t)) })
	t.Run("every OpenAPI document in the index can be built", func(t *testing.T) {
		var index, document struct {
			Paths map[string]json.RawMessage `json:"paths"`
		}
		testutil.NoError(t, json.Unmarshal(get(t, "/openapi/v3"), &index))
		for _, wanted := range []string{"api/v1", "apis/apps/v1", "apis/apiextensions.k8s.io/v1", "apis/apiregistration.k8s.io/v1", "version"} {
			if index.Paths[wanted] == nil {
				t.Errorf("the index lacks %s: %v", wanted, slices.Sorted(maps.Keys(index.Paths)))
			}
		}
		for path := range index.Paths {
			document.Paths = nil
			testutil.NoError(t, json.Unmarshal(get(t, "/openapi/v3/"+path), &document))
			if len(document.Paths) == 0 {
				t.Errorf("the document for %s is empty", path)
			}
		}
		testutil.NoError(t, json.Unmarshal(get(t, "/openapi/v2"), &document))
		if document.Paths["/apis/apps/v1/deployments"] == nil || document.Paths["/apis/apiextensions.k8s.io/v1/customresourcedefinitions"] == nil {
			t.Error("the version 2 document lacks built-in resources")
		}
	})
}

// An upstream flag that only upstream's whole command acts on must move its
// component out of the daemon, or it would be accepted and ignored.
func TestFlagsThatEmbeddingIgnoresMakeAChild(t *testing.T) {
	check := func(sets cliflag.NamedFlagSets, names ...string) {
		for _, name := range names {
			if sets.FlagSets[name] == nil {
				t.Errorf("upstream no longer has the flag set %q", name)
				continue
			}
			sets.FlagSets[name].VisitAll(func(flag *pflag.Flag) {
				if !plan.NeedsOwnProcess(flag.Name) {
					t.Errorf("--%s would be ignored", flag.Name)
				}
			})
		}
	}
	common := []string{"secure serving", "authentication", "authorization", "metrics", "logs"}
	check(controllerManagerFlags(testutil.Must(manageroptions.NewKubeControllerManagerOptions())(t)), append(common, "debugging", "leader-migration", "misc")...)
	check(*scheduleroptions.NewOptions().Flags, append(common, "leader election", "feature gate")...)
}
