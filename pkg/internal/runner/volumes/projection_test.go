package volumes

import (
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"
)

const settings = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: ns}, data: {a: one, b: two}, binaryData: {raw: /wA=}}`

func TestConfigMapFollowsEdits(t *testing.T) {
	withManager(t, func(h harness) {
		pod := h.pod("p", "configMap: {name: settings}")
		h.refuses(pod, `MountVolume.SetUp failed for volume "v" : configmap "settings" not found`)
		h.apply(settings)
		set, mount := h.mount(pod)
		if !mount.ReadOnly {
			h.Error("the mount is writable")
		}
		h.hasFile(mount, "raw", "\xff\x00")
		h.hasMode(mount, "a", 0o644)

		configMaps := h.client.CoreV1().ConfigMaps("ns")
		edit := func(value string) {
			_, err := configMaps.Update(h.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}, Data: map[string]string{"a": value}}, metav1.UpdateOptions{})
			h.must(err)
			synctest.Wait()
		}
		edit("new")
		h.hasFile(mount, "a", "new")
		h.lacks(mount, "b")

		set.Close()
		edit("while stopped")
		h.hasFile(mount, "a", "new")
		h.must(os.Symlink("interrupted", pathIn(mount, "..data_tmp")))
		h.mount(pod)
		h.hasFile(mount, "a", "while stopped")

		h.must(configMaps.Delete(h.Context(), "settings", metav1.DeleteOptions{}))
		synctest.Wait()
		h.hasFile(mount, "a", "while stopped")
	})
}

func TestOptionalSecretComesAndGoes(t *testing.T) {
	withManager(t, func(h harness) {
		_, mount := h.mount(h.pod("p", "secret: {secretName: tls, optional: true, items: [{key: a, path: x/a}, {key: other, path: other}]}"))
		h.lacks(mount, "x")
		h.apply(`{apiVersion: v1, kind: Secret, metadata: {name: tls, namespace: ns}, data: {a: b25l}}`)
		h.hasFile(mount, "x/a", "one")
		h.must(h.client.CoreV1().Secrets("ns").Delete(h.Context(), "tls", metav1.DeleteOptions{}))
		synctest.Wait()
		h.lacks(mount, "x")
	})
}

func TestItemsAndModes(t *testing.T) {
	withManager(t, func(h harness) {
		h.apply(settings)
		const source = "configMap: {name: settings, defaultMode: 0400, items: [{key: a, path: a}, {key: b, path: b, mode: 0011}]}"
		_, mount := h.mount(h.pod("p", source))
		h.hasMode(mount, "a", 0o400)
		h.hasMode(mount, "b", 0o411)
		h.lacks(mount, "raw")

		grouped := h.pod("grouped", source)
		grouped.Spec.SecurityContext = &corev1.PodSecurityContext{FSGroup: new(int64(7))}
		_, mount = h.mount(grouped)
		h.hasMode(mount, "a", 0o440)

		h.refuses(h.pod("wrong", "configMap: {name: settings, items: [{key: c, path: c}]}"), "configmap references non-existent config key: c")
	})
}

func TestDownwardAPIFollowsThePod(t *testing.T) {
	withManager(t, func(h harness) {
		pod := h.pod("p", `downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}, {path: cpu, resourceFieldRef: {containerName: c, resource: limits.cpu}}]}`)
		set, mount := h.mount(pod)
		h.hasFile(mount, "cpu", "32")
		pod = pod.DeepCopy()
		pod.Labels = map[string]string{"app": "web"}
		set.Update(pod)
		synctest.Wait()
		h.hasFile(mount, "labels", `app="web"`)
	})
}

func TestTokenIsRenewed(t *testing.T) {
	withManager(t, func(h harness) {
		var issued atomic.Int32
		var failing atomic.Bool
		h.client.PrependReactor("create", "serviceaccounts", func(action clienttesting.Action) (bool, runtime.Object, error) {
			if failing.Load() {
				return true, nil, errors.New("unavailable")
			}
			create := action.(clienttesting.CreateActionImpl)
			spec := create.Object.(*authenticationv1.TokenRequest).Spec
			return true, &authenticationv1.TokenRequest{Spec: spec, Status: authenticationv1.TokenRequestStatus{
				Token: fmt.Sprint(create.Name, spec.Audiences, spec.BoundObjectRef.UID, issued.Add(1)),
				// As from a virtual clock.
				ExpirationTimestamp: metav1.NewTime(time.Now().AddDate(1, 0, 0).Add(time.Duration(*spec.ExpirationSeconds) * time.Second)),
			}}, nil
		})
		pod := h.pod("p", "projected: {sources: [{serviceAccountToken: {path: token, audience: vault, expirationSeconds: 1000}}]}")
		failing.Store(true)
		h.refuses(pod, "failed to fetch token: unavailable")
		failing.Store(false)
		_, mount := h.mount(pod)
		after := func(wait time.Duration, want string) {
			h.Helper()
			time.Sleep(wait)
			synctest.Wait()
			h.hasFile(mount, "token", want)
		}
		after(790*time.Second, "robot[vault]p-uid1")
		after(20*time.Second, "robot[vault]p-uid2")
		failing.Store(true)
		after(900*time.Second, "robot[vault]p-uid2")
		failing.Store(false)
		after(resyncInterval, "robot[vault]p-uid3")
	})
}

func certificate(content string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte(content)}))
}

func TestTrustBundleAppears(t *testing.T) {
	withManager(t, func(h harness) {
		h.client.Resources = []*metav1.APIResourceList{{GroupVersion: "certificates.k8s.io/v1", APIResources: []metav1.APIResource{{Name: "clustertrustbundles"}}}}
		h.refuses(h.pod("needy", "projected: {sources: [{clusterTrustBundle: {path: ca, name: roots}}]}"), `"roots" not found`)
		_, mount := h.mount(h.pod("p", "projected: {sources: [{clusterTrustBundle: {path: ca, signerName: example.com/ca, labelSelector: {}, optional: true}}]}"))
		h.hasFile(mount, "ca", "")
		h.apply(fmt.Sprintf(`{apiVersion: certificates.k8s.io/v1, kind: ClusterTrustBundle, metadata: {name: roots}, spec: {signerName: example.com/ca, trustBundle: %q}}`, certificate("root")))
		time.Sleep(resyncInterval)
		synctest.Wait()
		h.hasFile(mount, "ca", certificate("root"))
	})
}

func TestPodCertificateHoldsThePodUntilItIsIssued(t *testing.T) {
	withManager(t, func(h harness) {
		h.apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: ns}}`)
		h.client.PrependReactor("create", "podcertificaterequests", func(action clienttesting.Action) (bool, runtime.Object, error) {
			request := action.(clienttesting.CreateAction).GetObject().(*certificatesv1.PodCertificateRequest)
			request.Name, request.CreationTimestamp = request.Spec.PodName, metav1.Now()
			return false, nil, nil
		})
		const source = "projected: {sources: [{podCertificate: {signerName: example.com/ca, keyType: ED25519, keyPath: key, certificateChainPath: chain}}]}"
		pod := h.pod("p", source)
		h.refuses(pod, "credential")
		time.Sleep(time.Second)
		h.refuses(pod, "not issued yet")

		requests := h.client.CertificatesV1().PodCertificateRequests("ns")
		request, err := requests.Get(h.Context(), "p", metav1.GetOptions{})
		h.must(err)
		later := metav1.NewTime(time.Now().Add(time.Hour))
		request.Status = certificatesv1.PodCertificateRequestStatus{
			Conditions:       []metav1.Condition{{Type: certificatesv1.PodCertificateRequestConditionTypeIssued}},
			CertificateChain: certificate("leaf"), BeginRefreshAt: &later, NotAfter: &later,
		}
		_, err = requests.UpdateStatus(h.Context(), request, metav1.UpdateOptions{})
		h.must(err)
		synctest.Wait()
		_, mount := h.mount(pod)
		h.hasFile(mount, "chain", certificate("leaf"))
		if key, err := os.ReadFile(pathIn(mount, "key")); err != nil || !strings.Contains(string(key), "PRIVATE KEY") {
			h.Errorf("the key is %q, %v", key, err)
		}

		h.refuses(h.pod("abandoned", source), "credential")
		time.Sleep(issuerIdleLimit + 2*sweepInterval)
		h.manager.issuersLock.Lock()
		defer h.manager.issuersLock.Unlock()
		if len(h.manager.issuers) != 1 || h.manager.issuers[pod.UID] == nil {
			h.Errorf("the issuers are %v, want only that of the pod that runs", h.manager.issuers)
		}
	})
}

func TestIssuerOutlivesADeletionThatItsWatchMissed(t *testing.T) {
	withManager(t, func(h harness) {
		h.apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: ns}}`)
		h.apply(`{apiVersion: certificates.k8s.io/v1, kind: PodCertificateRequest, metadata: {name: old, namespace: ns}, spec: {podName: p}}`)
		silent, first := watch.NewFake(), sync.Once{}
		h.client.PrependWatchReactor("podcertificaterequests", func(clienttesting.Action) (handled bool, _ watch.Interface, _ error) {
			first.Do(func() { handled = true })
			return handled, silent, nil
		})
		pod := h.pod("p", "projected: {sources: [{podCertificate: {signerName: example.com/ca, keyType: ED25519, keyPath: key}}]}")
		h.refuses(pod, "credential")
		time.Sleep(time.Second)

		h.must(h.client.CertificatesV1().PodCertificateRequests("ns").Delete(h.Context(), "old", metav1.DeleteOptions{}))
		h.client.ClearActions()
		silent.Error(&apierrors.NewResourceExpired("too old").ErrStatus)
		time.Sleep(time.Minute)
		if !slices.ContainsFunc(h.client.Actions(), func(a clienttesting.Action) bool { return a.Matches("list", "podcertificaterequests") }) {
			h.Error("the requests were not listed again")
		}
		h.refuses(pod, "not issued yet")
	})
}
