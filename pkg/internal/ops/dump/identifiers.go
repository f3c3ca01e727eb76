package dump

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
)

// customListTimeout keeps a conversion webhook that is down from holding up a report.
const customListTimeout = 3 * time.Second

var identifierSyntax = regexp.MustCompile(`^[\w./:@-]{1,253}$`)

// ExceptNames is Except with the names, labels and images in a cluster. Names that
// cannot be listed stay masked, so a failure never masks less.
func (m Mask) ExceptNames(ctx context.Context, connection *rest.Config, client kubernetes.Interface) Mask {
	if !slices.ContainsFunc(m.encodings, identifierSyntax.MatchString) {
		return m
	}
	connection = quiet(connection)
	resources, _ := storedResources(ctx, connection)
	anyKind, err := metadata.NewForConfig(connection)
	if err != nil {
		return m
	}
	var (
		mutex sync.Mutex
		found = sets.New[string]()
		lists errgroup.Group
	)
	lists.SetLimit(8)
	for _, resource := range resources {
		lists.Go(func() error {
			ctx := ctx
			if !isBuiltIn(resource.Group) {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, customListTimeout)
				defer cancel()
			}
			return pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				switch resource.GroupResource() {
				case schema.GroupResource{Resource: "pods"}:
					return client.CoreV1().Pods("").List(ctx, options)
				case schema.GroupResource{Resource: "events"}:
					return client.CoreV1().Events("").List(ctx, options)
				}
				return anyKind.Resource(resource).List(ctx, options)
			}).EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
				mutex.Lock()
				defer mutex.Unlock()
				found.Insert(namesIn(object)...)
				return nil
			})
		})
	}
	_ = lists.Wait()
	return m.Except(found.UnsortedList())
}

func namesIn(object runtime.Object) []string {
	described, err := meta.Accessor(object)
	if err != nil {
		return nil
	}
	names := []string{described.GetName()}
	for key, value := range described.GetLabels() {
		names = append(names, key, value)
	}
	switch object := object.(type) {
	case *corev1.Pod:
		for _, container := range slices.Concat(object.Spec.InitContainers, object.Spec.Containers) {
			names = append(names, container.Name, container.Image)
		}
	case *corev1.Event:
		// Logs still name objects that have been deleted.
		names = append(names, object.InvolvedObject.Name, object.InvolvedObject.Kind)
	}
	return names
}

// indexWholeName returns the index of the first occurrence of word, from start on, that is not part of a longer name, or -1.
func indexWholeName(text, word string, start int) int {
	for {
		at := strings.Index(text[start:], word)
		if at < 0 {
			return -1
		}
		at += start
		// A dot joins the parts of a name, but also ends a sentence.
		before, after := strings.TrimSuffix(text[:at], "."), strings.TrimPrefix(text[at+len(word):], ".")
		if (before == "" || !inName(before[len(before)-1])) && (after == "" || !inName(after[0])) {
			return at
		}
		start = at + 1
	}
}

func inName(c byte) bool {
	return c == '-' || c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
