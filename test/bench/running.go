package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/client-go/util/cert"
)

const (
	webhookImage = "bench.example.com/webhook:1"
	webhookPort  = 9443
	runningPods  = 21
	webhookCalls = 2000
	// These name a Service and a webhook each.
	inPod, onHost = "in-pod", "on-host"
)

// runPods runs this program as a webhook, in pods and on the host.
func runPods(ctx context.Context, c *cluster, _ sizes) ([]figure, error) {
	if err := c.needFlag(ctx, "--run-image", "create", "cluster"); err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c.subject.createFlags = slices.Concat(c.subject.createFlags, []string{"--nodes", "1", "--run-image", webhookImage + "=" + self})
	if err := c.create(ctx); err != nil {
		return nil, err
	}
	chain, key, err := cert.GenerateSelfSignedCertKey(inPod+".default.svc", nil, []string{onHost + ".default.svc"})
	if err != nil {
		return nil, err
	}
	pair := string(chain) + string(key)

	var took, memory []float64
	for i := range runningPods + 1 {
		if i > 0 {
			ready, err := startWebhookPod(ctx, c, "webhook-"+strconv.Itoa(i), pair)
			if err != nil {
				return nil, err
			}
			took = append(took, ready.Seconds())
		}
		used, err := c.processes.usage()
		if err != nil {
			return nil, err
		}
		memory = append(memory, used.pssMiB-used.webhookMiB)
	}
	figures := []figure{
		{"first running pod, from binding to Ready", seconds, took[0]},
		{"each further one", seconds, median(took[1:])},
		{"memory (PSS) that the first sandbox adds", mebibytes, memory[1] - memory[0]},
		{"memory (PSS) that each further one adds", mebibytes, (memory[runningPods] - memory[1]) / (runningPods - 1)},
	}
	ratio, err := compareWebhooks(ctx, c, self, pair, chain)
	return append(figures, figure{"a webhook call to a pod over one by forward-to", times, ratio}), err
}

// startWebhookPod returns the time from a pod's creation on a node until its readiness probe has made it Ready.
func startWebhookPod(ctx context.Context, c *cluster, name, pair string) (time.Duration, error) {
	nodes, err := c.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return 0, err
	}
	pods, began := c.client.CoreV1().Pods(metav1.NamespaceDefault), time.Now()
	created, err := pods.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": inPod}},
		Spec: corev1.PodSpec{NodeName: nodes.Items[0].Name, Containers: []corev1.Container{{
			Name: "webhook", Image: webhookImage, Args: []string{webhookCommand, ":" + strconv.Itoa(webhookPort)},
			Env:            []corev1.EnvVar{{Name: pairVar, Value: pair}},
			ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(webhookPort)}}},
		}}},
	}, metav1.CreateOptions{})
	if err != nil {
		return 0, err
	}
	_, err = watchtools.Until(ctx, created.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: pods.Watch}, func(event watch.Event) (bool, error) {
		pod, ok := event.Object.(*corev1.Pod)
		return ok && pod.Name == name && slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
			return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
		}), nil
	})
	return time.Since(began), err
}

// compareWebhooks calls the two webhooks in turn, and divides the times that the API server measured for them.
func compareWebhooks(ctx context.Context, c *cluster, self, pair string, chain []byte) (float64, error) {
	hosted, stop := context.WithCancel(ctx)
	host := exec.CommandContext(hosted, self, webhookCommand, "127.0.0.1:0")
	host.Env = []string{pairVar + "=" + pair}
	output, err := host.StdoutPipe()
	if err == nil {
		err = host.Start()
	}
	defer func() { stop(); _ = host.Wait() }()
	if err != nil {
		return 0, err
	}
	address, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return 0, fmt.Errorf("start the webhook on the host: %w", err)
	}
	err = errors.Join(addWebhook(ctx, c, inPod, chain, nil), addWebhook(ctx, c, onHost, chain, map[string]string{"kwokctl.dev/forward-to": strings.TrimSpace(address)}))
	if err != nil {
		return 0, err
	}
	call := func(ctx context.Context) (err error) {
		for _, name := range []string{inPod, onHost} {
			object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"webhook": name}}}
			_, failure := c.client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			err = errors.Join(err, failure)
		}
		return err
	}
	// The first calls, with their handshakes, are not counted.
	var before map[string]float64
	err = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (done bool, err error) {
		if call(ctx) != nil {
			return false, nil //nolint:nilerr // The webhooks are not in force yet.
		}
		before, err = webhookSeconds(ctx, c)
		return len(before) == 2, err
	})
	for i := 0; i < webhookCalls && err == nil; i++ {
		err = call(ctx)
	}
	if err != nil {
		return 0, err
	}
	after, err := webhookSeconds(ctx, c)
	return (after[inPod] - before[inPod]) / (after[onHost] - before[onHost]), err
}

func addWebhook(ctx context.Context, c *cluster, name string, chain []byte, annotations map[string]string) error {
	_, err := c.client.CoreV1().Services(metav1.NamespaceDefault).Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations},
		Spec:       corev1.ServiceSpec{Selector: map[string]string{"app": name}, Ports: []corev1.ServicePort{{Port: 443, TargetPort: intstr.FromInt32(webhookPort)}}},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	_, err = c.client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(ctx, &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name:           name + ".bench.example.com",
			ClientConfig:   admissionv1.WebhookClientConfig{CABundle: chain, Service: &admissionv1.ServiceReference{Namespace: metav1.NamespaceDefault, Name: name}},
			ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"webhook": name}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
			}},
			SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		}},
	}, metav1.CreateOptions{})
	return err
}

var webhookSum = regexp.MustCompile(`(?m)^apiserver_admission_webhook_admission_duration_seconds_sum\{name="([a-z-]+)\.bench.*rejected="false".*\} (\S+)$`)

// webhookSeconds is how long the API server has waited for each webhook so far.
func webhookSeconds(ctx context.Context, c *cluster) (map[string]float64, error) {
	metrics, err := c.client.Discovery().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	sums := map[string]float64{}
	for _, match := range webhookSum.FindAllStringSubmatch(string(metrics), -1) {
		if sums[match[1]], err = strconv.ParseFloat(match[2], 64); err != nil {
			return nil, err
		}
	}
	return sums, nil
}
