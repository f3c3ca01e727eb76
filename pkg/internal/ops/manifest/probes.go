package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"
)

const (
	admissionGroup = "admissionregistration.k8s.io"
	// markerPrefix sorts first, so that a marker webhook is called before the user's.
	markerPrefix = "0-kwokctl-probe-"
	podSpec      = "containers: [{name: probe, image: probe}]"
)

// probe is a dry-run request whose response shows that admission has seen an object. No such request can be derived from
// an arbitrary policy or webhook, so a marker of the same kind is created after it, which rejects only the probe. A cache
// gets objects in order, so once it has the marker it has the user's object too.
type probe struct {
	// subject is the object to name in an error.
	subject object
	markers []*unstructured.Unstructured
	// plugin is the admission plugin that reads the markers.
	plugin  string
	request *unstructured.Unstructured
	// dryRunFirst asks for one request before the markers exist.
	dryRunFirst bool
	succeeded   func(admitted *unstructured.Unstructured, rejection error) bool
}

// probesFor returns one probe for each cache that the objects enter.
func (a *applier) probesFor(objects []object) []probe {
	var probes []probe
	covered := sets.New[string]()
	add := func(cache string, o object, newProbe func(object) probe) {
		if !covered.Has(cache) {
			covered.Insert(cache)
			p := newProbe(o)
			p.subject = o
			probes = append(probes, p)
		}
	}
	for _, o := range objects {
		kind := o.GetKind()
		switch {
		case o.is("MutatingWebhookConfiguration." + admissionGroup), o.is("ValidatingWebhookConfiguration." + admissionGroup):
			add(kind, o, webhookProbe)
		case o.GroupVersionKind().Group == admissionGroup && strings.Contains(kind, "AdmissionPolicy"):
			params := paramKind(o)
			if _, served := a.served.ForKind(params); !served {
				params = schema.GroupVersionKind{}
			}
			add(strings.TrimSuffix(kind, "Binding")+params.String(), o, func(o object) probe { return policyProbe(o, params) })
		case o.is("ResourceQuota") && a.awaitQuotas:
			add(kind, o, quotaProbe)
		case o.is("LimitRange"):
			add(kind, o, limitRangeProbe)
		case o.is("Namespace") && slices.Contains([]string{"baseline", "restricted"}, podSecurityLevel(o)) && o.GetName() != "":
			add(kind+"/"+o.GetName(), o, podSecurityProbe)
		case isDefaultClass(o):
			add(kind, o, func(o object) probe { return defaultClassProbe(o, objects) })
		}
	}
	return probes
}

// fromYAML panics on a parse error: the formats are constants, and the arguments are valid names.
func fromYAML(format string, args ...any) *unstructured.Unstructured {
	parsed := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), parsed); err != nil {
		panic(err)
	}
	return parsed
}

// markerProbe has a new name, as an earlier marker may still be cached. Its request is
// for a PodTemplate in kube-system, which few of the user's own rules match.
func markerProbe(plugin string) (p probe, name string) {
	name = markerPrefix + rand.String(8)
	return probe{
		plugin: plugin,
		request: fromYAML(`{apiVersion: v1, kind: PodTemplate, metadata: {name: probe, namespace: kube-system, labels: {kwokctl.dev/probe: %s}}, template: {spec: {%s}}}`,
			name, podSpec),
		succeeded: rejectedWith(name),
	}, name
}

func rejectedWith(texts ...string) func(*unstructured.Unstructured, error) bool {
	return func(_ *unstructured.Unstructured, rejection error) bool {
		return rejection != nil && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(rejection.Error(), text) })
	}
}

const podTemplateRules = `[{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [podtemplates]}]`

// webhookProbe names a Service that does not exist, so the call fails before anything is dialled.
func webhookProbe(o object) probe {
	p, name := markerProbe(strings.TrimSuffix(o.GetKind(), "WebhookConfiguration") + "AdmissionWebhook")
	p.markers = append(p.markers, fromYAML(`{apiVersion: %s, kind: %s, metadata: {name: %s}, webhooks: [{
		name: %[3]s.kwokctl.dev, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Fail, rules: %[4]s,
		objectSelector: {matchLabels: {kwokctl.dev/probe: %[3]s}}, clientConfig: {service: {namespace: kube-system, name: absent-%[3]s}}}]}`,
		o.GetAPIVersion(), o.GetKind(), name, podTemplateRules))
	return p
}

// paramKind is empty for all but a policy that has one.
func paramKind(o object) schema.GroupVersionKind {
	if o.GroupVersionKind().Group != admissionGroup {
		return schema.GroupVersionKind{}
	}
	params, _, _ := unstructured.NestedStringMap(o.Object, "spec", "paramKind")
	return schema.FromAPIVersionAndKind(params["apiVersion"], params["kind"])
}

// policyProbe with params also shows that the API server has found that kind, and listed its objects.
func policyProbe(o object, params schema.GroupVersionKind) probe {
	kind := strings.TrimSuffix(o.GetKind(), "Binding")
	p, name := markerProbe(kind)
	policy, binding := `validations: [{expression: "false"}]`, "validationActions: [Deny],"
	if kind == "MutatingAdmissionPolicy" {
		policy, binding = `reinvocationPolicy: Never, mutations: [{patchType: JSONPatch, jsonPatch: {expression: '[JSONPatch{op: "remove", path: "/absent"}]'}}]`, ""
	}
	if !params.Empty() {
		policy += fmt.Sprintf(", paramKind: {apiVersion: %q, kind: %q}", params.GroupVersion(), params.Kind)
		binding += fmt.Sprintf(" paramRef: {name: %s, parameterNotFoundAction: Deny},", name)
		p.succeeded = rejectedWith(name, "no params found")
	}
	p.markers = append(p.markers,
		fromYAML(`{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {
			failurePolicy: Fail, matchConstraints: {resourceRules: %[4]s, objectSelector: {matchLabels: {kwokctl.dev/probe: %[3]s}}}, %[5]s}}`,
			o.GetAPIVersion(), kind, name, podTemplateRules, policy),
		fromYAML(`{apiVersion: %s, kind: %sBinding, metadata: {name: %s}, spec: {%s policyName: %[3]s}}`, o.GetAPIVersion(), kind, name, binding))
	return p
}

func quotaProbe(object) probe {
	p, name := markerProbe("ResourceQuota")
	p.markers = append(p.markers, fromYAML(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: %s, namespace: kube-system}, spec: {hard: {count/podtemplates: "0"}}}`, name))
	return p
}

func claimRequest(size string) *unstructured.Unstructured {
	return fromYAML(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: kwokctl-probe, namespace: kube-system},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}`, size)
}

// limitRangeProbe sets a limit that no real claim reaches.
func limitRangeProbe(object) probe {
	p, name := markerProbe("LimitRanger")
	p.markers = append(p.markers, fromYAML(`{apiVersion: v1, kind: LimitRange, metadata: {name: %s, namespace: kube-system},
		spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Ei}}]}}`, name))
	p.request, p.succeeded = claimRequest("2Ei"), rejectedWith("PersistentVolumeClaim is 1Ei")
	// The plugin reads past its cache the first time that it finds a namespace empty.
	p.dryRunFirst = true
	return p
}

func podSecurityLevel(o object) string { return o.GetLabels()["pod-security.kubernetes.io/enforce"] }

func podSecurityProbe(o object) probe {
	return probe{
		request:   fromYAML(`{apiVersion: v1, kind: Pod, metadata: {name: kwokctl-probe, namespace: %q}, spec: {hostPID: true, %s}}`, o.GetName(), podSpec),
		succeeded: rejectedWith(`violates PodSecurity "` + podSecurityLevel(o)),
	}
}

func isDefaultClass(o object) bool {
	switch annotations := o.GetAnnotations(); {
	case o.is("PriorityClass.scheduling.k8s.io"):
		return o.Object["globalDefault"] == true
	case o.is("StorageClass.storage.k8s.io"):
		return cmp.Or(annotations["storageclass.kubernetes.io/is-default-class"], annotations["storageclass.beta.kubernetes.io/is-default-class"]) == "true"
	case o.is("IngressClass.networking.k8s.io"):
		return annotations["ingressclass.kubernetes.io/is-default-class"] == "true"
	}
	return false
}

// defaultClassProbe succeeds once a request gets one of the classes among the objects.
func defaultClassProbe(class object, objects []object) probe {
	request, field := claimRequest("1Gi"), "storageClassName"
	switch class.GetKind() {
	case "PriorityClass":
		request, field = fromYAML(`{apiVersion: v1, kind: Pod, metadata: {name: kwokctl-probe}, spec: {%s}}`, podSpec), "priorityClassName"
	case "IngressClass":
		request, field = fromYAML(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: kwokctl-probe}, spec: {rules: [{host: probe.invalid}]}}`), "ingressClassName"
	}
	request.SetNamespace(metav1.NamespaceSystem)
	return probe{request: request, succeeded: func(admitted *unstructured.Unstructured, rejection error) bool {
		if rejection != nil {
			return false
		}
		given, _, _ := unstructured.NestedString(admitted.Object, "spec", field)
		return slices.ContainsFunc(objects, func(o object) bool { return o.GetKind() == class.GetKind() && o.GetName() == given })
	}}
}
