//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// installedName is that of the Deployment, its ServiceAccount and most other objects.
const installedName = "kwok-controller"

// installation is a cluster with no simulator of its own, to which the kustomizations are applied.
type installation struct{ nodeCluster }

func (s installation) subtest(name string, test func(installation)) {
	s.nodeCluster.subtest(name, func(inner nodeCluster) { test(installation{inner}) })
}

func (s installation) kubectl(args ...string) string {
	s.Helper()
	output, err := s.run(append([]string{"kubectl"}, args...)...)
	s.check(err)
	return output
}

func (s installation) abs(path string) string {
	s.Helper()
	absolute, err := filepath.Abs(path)
	s.check(err)
	return absolute
}

// apply fails on a warning, which is all that Pod Security gives a Deployment.
func (s installation) apply(flag, path string) {
	s.Helper()
	s.kubectl("apply", "--warnings-as-errors", flag, s.abs(path))
}

// controllerPods waits for the Deployment's pods. They stay Pending, as no node is real.
func (s installation) controllerPods(count int) (pods []corev1.Pod) {
	s.Helper()
	s.await("the controller's pods", func() bool {
		list, err := s.client.CoreV1().Pods(metav1.NamespaceSystem).List(s.Context(), metav1.ListOptions{LabelSelector: "app=" + installedName})
		s.check(err)
		pods = list.Items
		return len(pods) == count
	})
	return pods
}

// podProcess is kwok, run as a kubelet would run one of the Deployment's pods.
type podProcess struct {
	address string
	stop    func()
}

// runPod gives kwok the pod's arguments, ConfigMap and account, and returns once all its probes pass.
// Only the listener differs: it is on loopback, at a free port.
func (s installation) runPod(pod corev1.Pod) podProcess {
	s.Helper()
	root, container := s.TempDir(), pod.Spec.Containers[0]
	account, err := s.run("get", "kubeconfig", "--service-account", pod.Namespace+"/"+pod.Spec.ServiceAccountName)
	s.check(err)
	s.check(os.WriteFile(filepath.Join(root, "kubeconfig"), []byte(account), 0o600))

	command := exec.Command("kwok")
	command.Env = []string{"HOME=" + root, "KUBECONFIG=" + filepath.Join(root, "kubeconfig"), coverVariable()}
	replacements := s.mountConfigMaps(pod, root)
	for _, variable := range container.Env {
		s.equal("the source of "+variable.Name, variable.ValueFrom.FieldRef.FieldPath, "status.podIP")
		command.Env = append(command.Env, variable.Name+"=127.0.0.1")
		replacements = append(replacements, "$("+variable.Name+")", "127.0.0.1")
	}
	for _, arg := range container.Args {
		command.Args = append(command.Args, strings.NewReplacer(replacements...).Replace(arg))
	}
	command.Args = append(command.Args, "--server-address=127.0.0.1:0")

	logFile, err := os.Create(filepath.Join(root, "log"))
	s.check(err)
	command.Stderr = logFile
	s.check(command.Start())
	s.check(logFile.Close())
	log := func() []byte {
		text, _ := os.ReadFile(logFile.Name()) // An empty log fails the wait below.
		return text
	}
	process := podProcess{stop: sync.OnceFunc(func() {
		_ = command.Process.Signal(syscall.SIGTERM) // Wait reports an earlier exit.
		if err := command.Wait(); err != nil || s.Failed() {
			s.Errorf("%s ended with %v:\n%s", command, err, log())
		}
	})}
	s.Cleanup(process.stop)

	listening := regexp.MustCompile(`Listening address=(127\.0\.0\.1:\d+)\n`)
	s.await("kwok to listen", func() bool { return listening.Match(log()) })
	process.address = string(listening.FindSubmatch(log())[1])
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe} {
		s.equal("a probe's port", probe.HTTPGet.Port.String(), container.Ports[0].Name)
		s.await("the probe "+probe.HTTPGet.Path, func() bool {
			code, _ := s.fetch(http.DefaultClient, "http://"+process.address+probe.HTTPGet.Path)
			return code == http.StatusOK
		})
	}
	return process
}

// mountConfigMaps writes the pod's ConfigMaps under root, and returns each mount's path followed by its path under root.
func (s installation) mountConfigMaps(pod corev1.Pod, root string) (replacements []string) {
	s.Helper()
	for _, volume := range pod.Spec.Volumes {
		for _, mount := range pod.Spec.Containers[0].VolumeMounts {
			if mount.Name != volume.Name || volume.ConfigMap == nil {
				continue
			}
			files, err := s.client.CoreV1().ConfigMaps(pod.Namespace).Get(s.Context(), volume.ConfigMap.Name, metav1.GetOptions{})
			s.check(err)
			dir := filepath.Join(root, mount.MountPath)
			s.check(os.MkdirAll(dir, 0o700))
			for name, text := range files.Data {
				s.check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
			}
			replacements = append(replacements, mount.MountPath, dir)
		}
	}
	return replacements
}

func (s installation) fetch(client *http.Client, url string) (code int, body string) {
	s.Helper()
	response, err := client.Get(url)
	s.check(err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	s.check(err)
	return response.StatusCode, string(text)
}

// kubeletClient shows the administrator's certificate and, like an API server by default, checks none.
func (s installation) kubeletClient() *http.Client {
	s.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", s.kubeconfig())
	s.check(err)
	config.Insecure, config.CAData, config.CAFile = true, nil, ""
	client, err := rest.HTTPClientFor(config)
	s.check(err)
	return client
}

func permission(verb, group, resource string) string { return verb + " " + path.Join(group, resource) }

// requests reads the audit log, which holds only the ServiceAccount's.
func (s installation) requests() (used, forbidden sets.Set[string]) {
	s.Helper()
	log, err := os.ReadFile(filepath.Join(s.workDir(), "clusters", "kwok", "logs", "audit.log"))
	s.check(err)
	used, forbidden = sets.New[string](), sets.New[string]()
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event auditv1.Event
		s.check(json.Unmarshal(line, &event))
		if status := event.ResponseStatus; status != nil && status.Code == http.StatusForbidden {
			forbidden.Insert(fmt.Sprintf("%s %s: %s", event.Verb, event.RequestURI, status.Message))
		} else if target := event.ObjectRef; target != nil {
			used.Insert(permission(event.Verb, target.APIGroup, path.Join(target.Resource, target.Subresource)))
		}
	}
	return used, forbidden
}

// granted lists the permissions in the roles that the kustomizations made.
func (s installation) granted() sets.Set[string] {
	s.Helper()
	var roles rbacv1.RoleList
	s.check(json.Unmarshal([]byte(s.kubectl("get", "clusterroles,roles", "--all-namespaces", "-o", "json")), &roles))
	rights := sets.New[string]()
	for _, role := range roles.Items {
		if !strings.HasPrefix(role.Name, installedName) {
			continue
		}
		for _, rule := range role.Rules {
			for _, verb := range rule.Verbs {
				for _, resource := range rule.Resources {
					rights.Insert(permission(verb, strings.Join(rule.APIGroups, ","), resource))
				}
			}
		}
	}
	return rights
}
