package fieldcache

import (
	"fmt"
	"math/rand"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"
	generated "k8s.io/kubernetes/pkg/generated/openapi"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

type object interface {
	runtime.Object
	metav1.Object
}

// counted counts the writes that reach upstream.
type counted struct {
	manager
	updates *int
}

func (c counted) Update(live, fresh runtime.Object, owners managed, writer string) (runtime.Object, managed, error) {
	*c.updates++
	return c.manager.Update(live, fresh, owners, writer)
}

// pair is upstream's field manager for one kind, without and with the cache.
type pair struct {
	upstream, cached *managedfields.FieldManager
	misses           *int
}

func newPairs(t *testing.T, examples ...object) []pair {
	definitions := generated.GetOpenAPIDefinitions(func(name string) spec.Ref {
		return spec.MustCreateRef("#/definitions/" + common.EscapeJsonPointer(name))
	})
	models := map[string]*spec.Schema{}
	for name, definition := range definitions {
		models[name] = &definition.Schema
	}
	for _, example := range examples {
		kinds, _, err := scheme.Scheme.ObjectKinds(example)
		testutil.NoError(t, err)
		example.GetObjectKind().SetGroupVersionKind(kinds[0])
		models[example.(interface{ OpenAPIModelName() string }).OpenAPIModelName()].AddExtension("x-kubernetes-group-version-kind",
			[]any{map[string]any{"group": kinds[0].Group, "version": kinds[0].Version, "kind": kinds[0].Kind}})
	}
	schemas, err := managedfields.NewTypeConverter(models, false)
	testutil.NoError(t, err)
	cache, converter := New(definitions), runtime.UnsafeObjectConvertor(scheme.Scheme)
	var pairs []pair
	for _, example := range examples {
		kind := example.GetObjectKind().GroupVersionKind()
		reset := map[fieldpath.APIVersion]fieldpath.Filter{
			fieldpath.APIVersion(kind.GroupVersion().String()): fieldpath.NewExcludeSetFilter(fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "annotations"))),
		}
		upstream, err := managedfields.NewDefaultFieldManager(schemas, converter, scheme.Scheme, scheme.Scheme, kind, kind.GroupVersion(), "", reset)
		testutil.NoError(t, err)
		misses := new(0)
		counting := withManager(upstream, func(inner manager) manager { return counted{inner, misses} })
		pairs = append(pairs, pair{upstream, cache.Wrap(counting, converter, kind.GroupVersion()), misses})
	}
	return pairs
}

// write returns fresh with its managed fields, which must be the same by both ways.
func (p pair) write(t *testing.T, live, fresh object, writer string) object {
	t.Helper()
	want, wantErr := p.upstream.Update(live.DeepCopyObject(), fresh.DeepCopyObject(), writer)
	got, err := p.cached.Update(live.DeepCopyObject(), fresh.DeepCopyObject(), writer)
	if (err == nil) != (wantErr == nil) {
		t.Fatalf("error %v, want %v", err, wantErr)
	}
	if err != nil {
		return live
	}
	if !reflect.DeepEqual(want, got) {
		t.Fatalf("the result differs from upstream's:\n%s\nafter this change:\n%s", cmp.Diff(want, got), cmp.Diff(live, fresh))
	}
	return got.(object)
}

// editor changes one place of an object. Editors with one seed for place go to the same fields, and with
// another for value set them differently: so writes have similar keys, and only some may share a result.
type editor struct{ place, value *rand.Rand }

func oneOf[T any](random *rand.Rand, among ...T) T { return among[random.Intn(len(among))] }

func (e editor) edit(target reflect.Value) {
	set := func(value any) { target.Set(reflect.ValueOf(value)) }
	moment := oneOf(e.value, time.Time{}, time.Unix(1, 0), time.Unix(1, 5000), time.Unix(2, 0))
	switch target.Interface().(type) {
	case metav1.TypeMeta, []metav1.ManagedFieldsEntry:
		return
	case metav1.Time:
		set(metav1.NewTime(moment))
		return
	case metav1.MicroTime:
		set(metav1.NewMicroTime(moment))
		return
	case resource.Quantity:
		set(resource.MustParse(oneOf(e.value, "0", "1", "1000m", "1Ki", "1024")))
		return
	case intstr.IntOrString:
		set(oneOf(e.value, intstr.FromInt32(0), intstr.FromInt32(1), intstr.FromString("1")))
		return
	case runtime.RawExtension:
		set(runtime.RawExtension{Raw: []byte(oneOf(e.value, `{"a":1}`, `{"a":2}`, `{"b":1}`))})
		return
	}
	e.editKind(target)
}

func (e editor) editKind(target reflect.Value) {
	rarely := e.value.Intn(25) == 0
	switch target.Kind() {
	case reflect.String:
		target.SetString(oneOf(e.value, "", "TCP", "a", "b", "c", "d", "e", "f", `"g"`))
	case reflect.Bool:
		target.SetBool(e.value.Intn(4) > 0)
	case reflect.Int32, reflect.Int64:
		target.SetInt(oneOf[int64](e.value, 0, 1, 1, 1, 2))
	case reflect.Struct:
		e.editStruct(target)
	case reflect.Pointer:
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		if e.edit(target.Elem()); rarely {
			target.SetZero()
		}
	case reflect.Map:
		if target.IsNil() {
			target.Set(reflect.MakeMap(target.Type()))
		}
		name, entry := reflect.ValueOf(oneOf(e.place, "x", "y")).Convert(target.Type().Key()), reflect.New(target.Type().Elem()).Elem()
		if e.edit(entry); rarely {
			entry = reflect.Value{}
		}
		target.SetMapIndex(name, entry)
	case reflect.Slice:
		e.editList(target, rarely)
	}
}

func (e editor) editStruct(target reflect.Value) {
	if target.NumField() == 0 {
		return
	}
	// Lists, whose rules are the most involved, get more than their share.
	field := target.Field(e.place.Intn(target.NumField()))
	for tries := e.place.Intn(6); tries > 0 && field.Kind() != reflect.Slice && field.Kind() != reflect.Struct; tries-- {
		field = target.Field(e.place.Intn(target.NumField()))
	}
	e.edit(field)
}

func (e editor) editList(list reflect.Value, rarely bool) {
	if list.Type().Elem().Kind() == reflect.Uint8 {
		list.SetBytes(oneOf(e.value, nil, []byte{}, []byte{1}, []byte{2}))
		return
	}
	if grow := e.place.Intn(2) == 0; grow || list.Len() == 0 {
		list.Set(reflect.Append(list, reflect.Zero(list.Type().Elem())))
		for _, name := range []string{"Name", "Type", "UID", "IP", "MountPath", "ContainerPort", "Port", "Protocol"} {
			if item := list.Index(list.Len() - 1); item.Kind() == reflect.Struct && item.FieldByName(name).IsValid() {
				e.edit(item.FieldByName(name))
			}
		}
	}
	e.edit(list.Index(list.Len() - 1))
	if rarely {
		oneOf(e.value, list.SetZero, func() { list.SetLen(list.Len() - 1) }, func() { reflect.Swapper(list.Interface())(0, list.Len()-1) })()
	}
}

func TestResultsEqualUpstreams(t *testing.T) {
	examples := []object{
		&corev1.Pod{}, &corev1.Node{}, &corev1.Service{}, &corev1.Secret{}, &appsv1.Deployment{}, &appsv1.ControllerRevision{},
		&batchv1.Job{}, &eventsv1.Event{}, &coordinationv1.Lease{}, &resourcev1.ResourceClaim{},
	}
	for at, managers := range newPairs(t, examples...) {
		t.Run(fmt.Sprintf("%T", examples[at]), func(t *testing.T) {
			// The clock stands still between the two ways, so times are compared too.
			synctest.Test(t, func(t *testing.T) {
				writes := 0
				for run := range int64(1500) {
					change := editor{place: rand.New(rand.NewSource(run / 25)), value: rand.New(rand.NewSource(run))}
					live := examples[at].DeepCopyObject().(object)
					for step := range 4 {
						// The same places are written twice, so that fields change owners.
						change.place.Seed(run/25*2 + int64(step%2))
						fresh := live.DeepCopyObject().(object)
						for range 2 {
							change.edit(reflect.ValueOf(fresh).Elem())
						}
						live = managers.write(t, live, fresh, []string{"first", "second", "second", "third"}[step])
						live.SetUID("created")
						time.Sleep(time.Second)
						writes++
					}
				}
				if hits := writes - *managers.misses; hits < writes/10 {
					t.Errorf("only %d of %d writes were hits, so little was compared", hits, writes)
				}
			})
		})
	}
}

func TestAnUnchangedItemWithoutAKeyFailsAsUpstream(t *testing.T) {
	example := &corev1.ServiceAccount{}
	managers := newPairs(t, example)[0]
	synctest.Test(t, func(t *testing.T) {
		for _, secrets := range [][]corev1.ObjectReference{nil, {{Namespace: "no-name"}}} {
			account := example.DeepCopy()
			account.Labels = map[string]string{"a": "1"}
			live := managers.write(t, example, account, "first").(*corev1.ServiceAccount)
			live.UID, live.Secrets = "created", secrets
			fresh := live.DeepCopy()
			fresh.Labels["a"] = "2"
			managers.write(t, live, fresh, "second")
		}
	})
}

func TestAnEmptyEntryIsNotAMissingOne(t *testing.T) {
	example := &corev1.ConfigMap{}
	managers := newPairs(t, example)[0]
	synctest.Test(t, func(t *testing.T) {
		created := example.DeepCopy()
		created.Data = map[string]string{"owned": ""}
		live := managers.write(t, example, created, "first").(*corev1.ConfigMap)
		live.UID = "created"
		with, without := live.DeepCopy(), live
		with.Data["other"] = ""
		managers.write(t, with, without, "second")
		managers.write(t, without, with, "second")
	})
}

func TestReplicasOfAllWorkloadsShareResults(t *testing.T) {
	example := &corev1.Pod{}
	managers := newPairs(t, example)[0]
	synctest.Test(t, func(t *testing.T) {
		for i := range 20 {
			pod := example.DeepCopy()
			pod.Name, pod.Labels = fmt.Sprint("pod-", i), map[string]string{"app": fmt.Sprint("app-", i/2)}
			pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", UID: types.UID(fmt.Sprint("owner-", i/2))}}
			pod.Spec.Containers = []corev1.Container{{Name: fmt.Sprint("web-", i/2), Image: "web"}}
			created := managers.write(t, example, pod, "controller").(*corev1.Pod)
			created.UID = "created"
			running := created.DeepCopy()
			running.Status.PodIPs = []corev1.PodIP{{IP: fmt.Sprint("10.0.0.", i)}}
			running.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "web", ContainerID: fmt.Sprint(i)}}
			managers.write(t, created, running, "kubelet")
		}
	})
	if *managers.misses != 2 {
		t.Errorf("upstream computed %d results, want one for the creates and one for the updates", *managers.misses)
	}
}
