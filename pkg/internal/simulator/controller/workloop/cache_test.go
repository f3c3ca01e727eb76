package workloop

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

var (
	podKey      = Key{Namespace: "ns", Name: "p"}
	errConflict = apierrors.NewConflict(corev1.Resource("pods"), "p", errors.New("changed"))
)

func podAt(version string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "p", UID: "uid", ResourceVersion: version}}
}

func answer(version string, err error) func(context.Context, *corev1.Pod, metav1.UpdateOptions) (*corev1.Pod, error) {
	return func(context.Context, *corev1.Pod, metav1.UpdateOptions) (*corev1.Pod, error) {
		return podAt(version), err
	}
}

// newCache returns a Cache that shows version 1, and a function that has it show another.
func newCache(t *testing.T) (*Cache[*corev1.Pod], func(version string)) {
	store := cache.NewStore(cache.MetaNamespaceKeyFunc)
	show := func(version string) {
		if err := store.Add(podAt(version)); err != nil {
			t.Fatal(err)
		}
	}
	show("1")
	return NewCache[*corev1.Pod](store), show
}

func TestCacheAfterAWrite(t *testing.T) {
	refused := errors.New("refused")
	for _, test := range []struct {
		name, version               string
		err, wantWrite, wantNextGet error
	}{
		{name: "success", version: "2", wantNextGet: ErrStale},
		{name: "no change", version: "1"},
		{name: "conflict", err: errConflict, wantWrite: ErrStale, wantNextGet: ErrStale},
		{name: "gone", err: apierrors.NewNotFound(corev1.Resource("pods"), "p"), wantWrite: ErrStale, wantNextGet: ErrStale},
		{name: "failure", err: refused, wantWrite: refused},
	} {
		t.Run(test.name, func(t *testing.T) {
			pods, show := newCache(t)
			if _, err := pods.Update(t.Context(), podAt("1"), answer(test.version, test.err)); !errors.Is(err, test.wantWrite) {
				t.Errorf("Update: got %v, want %v", err, test.wantWrite)
			}
			if _, err := pods.Get(podKey); !errors.Is(err, test.wantNextGet) {
				t.Errorf("Get: got %v, want %v", err, test.wantNextGet)
			}
			show("2")
			if pod, err := pods.Get(podKey); pod == nil || len(pods.outdated) != 0 {
				t.Errorf("after the event: error %v, remembered %v", err, pods.outdated)
			}
		})
	}
}

func TestCacheHidesTheVersionBetweenTwoWrites(t *testing.T) {
	pods, show := newCache(t)
	written, err := pods.Update(t.Context(), podAt("1"), answer("2", nil))
	if err != nil {
		t.Fatal(err)
	}
	err = pods.Delete(t.Context(), written, func(_ context.Context, _ string, options metav1.DeleteOptions) error {
		if *options.Preconditions.UID != "uid" || *options.GracePeriodSeconds != 0 {
			t.Errorf("delete options: %v", &options)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, version := range []string{"1", "2"} {
		show(version)
		if _, err := pods.Get(podKey); !errors.Is(err, ErrStale) {
			t.Errorf("version %s: got %v", version, err)
		}
	}
}

func TestCacheReportsAConflictThatNoEventExplains(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pods, _ := newCache(t)
		for _, want := range []error{ErrStale, errConflict} {
			pod, err := pods.Get(podKey)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := pods.Update(t.Context(), pod, answer("", errConflict)); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
			time.Sleep(staleTimeout)
		}
	})
}
