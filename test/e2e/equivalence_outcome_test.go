//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/internal/testutil"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/discovery"
)

// outcome is what a user can see of a cluster, less what differs between two runs of the same program.
type outcome struct {
	// Objects has a line for each field of each object, managed fields included.
	Objects []string
	// Events are the reasons for each kind, with who reported them.
	Events []string
	// Audit has each identity with the resources that it wrote, and whatever was refused.
	Audit []string
	// Admitted is what the webhook saw.
	Admitted []string
}

func (r *scenarioRun) outcome() outcome {
	r.mu.Lock()
	admitted := sets.List(r.admitted)
	r.mu.Unlock()
	return outcome{Objects: r.objects(), Events: r.eventReasons(), Audit: r.auditedWrites(), Admitted: admitted}
}

func describeUser(user authenticationv1.UserInfo) string {
	uid := "with no UID"
	if user.UID != "" {
		uid = "with a UID"
	}
	return fmt.Sprint(user.Username, " ", user.Groups, " ", uid, " ", slices.Sorted(maps.Keys(user.Extra)))
}

func (r *scenarioRun) objects() []string {
	lists := discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, testutil.Must(r.client.Discovery().ServerPreferredResources())(r.t))
	var lines []string
	for resource := range testutil.Must(discovery.GroupVersionResources(lists))(r.t) {
		if resource.Resource == "events" {
			continue
		}
		var list unstructured.UnstructuredList
		testutil.NoError(r.t, list.UnmarshalJSON(testutil.Must(r.client.Discovery().RESTClient().Get().AbsPath(pathOf(resource)).DoRaw(r.t.Context()))(r.t)))
		for _, object := range list.Items {
			name := object.GetName()
			if object.GetGenerateName() != "" {
				name = object.GetGenerateName()
			}
			lines = appendFields(lines, fmt.Sprintf("%s %s/%s ", object.GetKind(), object.GetNamespace(), name), object.Object)
		}
	}
	lines = slices.DeleteFunc(lines, leftToChance.MatchString)
	for index, line := range lines {
		lines[index] = randomText.ReplaceAllString(line, "*")
	}
	slices.Sort(lines)
	return lines
}

func pathOf(resource schema.GroupVersionResource) string {
	if resource.Group == "" {
		return "/api/v1/" + resource.Resource
	}
	return "/apis/" + resource.GroupVersion().String() + "/" + resource.Resource
}

// appendFields names an item of a list by its manager or type, as their order depends on who wrote first.
func appendFields(lines []string, path string, value any) []string {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			lines = appendFields(lines, path+"."+key, field)
		}
		if len(value) > 0 {
			return lines
		}
	case []any:
		for _, item := range value {
			fields, _ := item.(map[string]any)
			var name []string
			for _, key := range []string{"manager", "subresource", "type"} {
				if text, isSet := fields[key].(string); isSet {
					name = append(name, text)
				}
			}
			lines = appendFields(lines, fmt.Sprint(path, name), item)
		}
		return lines
	}
	return append(lines, fmt.Sprint(path, " = ", value))
}

var (
	// randomText is kept as a star: UIDs, times, addresses, ports, generated names, the node that a pod got, and keys.
	randomText = regexp.MustCompile(strings.Join([]string{
		`[0-9a-f]{8}-[0-9a-f-]{27}`, `[0-9a-f]{24,}`, `\d{4}-\d\d-\d\dT[\d:.]+Z`, `\d{4}-\d\d-\d\d`, `\d+[.-]\d+[.-]\d+[.-]\d+(:\d+)?`, `-[bcdfghjklmnpqrstvwxz2456789]{5}\b`,
		`node-00000[0-2]`, `apiserver-[a-z0-9]{26}`, `(?s)-----BEGIN.*`, `(LS0tLS1|ZXlK)\S+`,
	}, "|"))
	// leftToChance are ports, and the fields that depend on how often or how soon something was written.
	leftToChance = regexp.MustCompile(strings.Join([]string{
		`\.nodePort = `, `^\w+ default/kubernetes .*\.(port|targetPort) = `,
		`\.resourceVersion = `, `^(EndpointSlice|Lease|ReplicaSet) .*\.(generation|observedGeneration) = `, `last-change-trigger-time`,
		// Of two writers within one second, the later does not change a timestamp, and so does not own it.
		`\.f:\w+Time = `,
		// Two controllers race to write the status of each of these.
		`^(CustomResourceDefinition|ServiceCIDR) .*\.managedFields\[\S+ status\]`,
		`\[PodScheduled\]\.message = `,
	}, "|"))
	// staleCache matches the events by which a controller reports that it acted on an object's older version.
	staleCache = regexp.MustCompile(`already exists|not found|Operation cannot be fulfilled|being terminated|^No matching pods|^Cancelling deletion`)
)

func (r *scenarioRun) eventReasons() []string {
	reasons := sets.New[string]()
	for _, event := range testutil.Must(r.client.CoreV1().Events("").List(r.t.Context(), metav1.ListOptions{}))(r.t).Items {
		if !staleCache.MatchString(event.Message) {
			reasons.Insert(fmt.Sprint(event.InvolvedObject.Kind, " ", event.Reason, " ", event.Type, " by ", cmp.Or(event.Source.Component, event.ReportingController)))
		}
	}
	return sets.List(reasons)
}

func (r *scenarioRun) auditedWrites() []string {
	log := testutil.Must(os.ReadFile(filepath.Join(r.workDir(), "clusters", "kwok", "logs", "audit.log")))(r.t)
	seen := sets.New[string]()
	for line := range strings.Lines(string(log)) {
		var event auditv1.Event
		if json.Unmarshal([]byte(line), &event) != nil || event.ObjectRef == nil {
			continue // The last line may be half written.
		}
		program, _, _ := strings.Cut(event.UserAgent, "/")
		who := describeUser(event.User) + " as " + program
		resource := filepath.Join(event.ObjectRef.Resource, event.ObjectRef.Subresource)
		switch {
		case event.Annotations["authorization.k8s.io/decision"] == "forbid" && event.StageTimestamp.After(r.ready):
			seen.Insert(fmt.Sprint(who, " may not ", event.Verb, " ", resource))
		case event.Verb == "get" || event.Verb == "list" || event.Verb == "watch" || resource == "events":
		case resource == "customresourcedefinitions/status": // kwokctl writes it only if the CRD is seconds old.
		case resource == "servicecidrs/status": // The API server writes it only if the controller manager has not.
		case resource == "serviceaccounts/token": // In process, a controller needs no token.
		default:
			seen.Insert(who + " writes " + resource)
		}
	}
	return sets.List(seen)
}
