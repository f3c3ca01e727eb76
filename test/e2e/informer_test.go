//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"
)

// settings are the ConfigMaps that a test has made, by name, each with its one value.
type settings map[string]string

const settingLabel = "example.test/setting"

func (c cluster) put(name, value string) {
	c.t.Helper()
	client := c.client.CoreV1().ConfigMaps(metav1.NamespaceDefault)
	object := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{settingLabel: ""}},
		Data:       map[string]string{"value": value},
	}
	_, err := client.Update(c.t.Context(), object, metav1.UpdateOptions{})
	if err != nil {
		_, err = client.Create(c.t.Context(), object, metav1.CreateOptions{})
	}
	if err != nil {
		c.t.Fatal(err)
	}
}

// inform starts an informer, and returns what waits for its cache to hold exactly some settings.
func (c cluster) inform(ctx context.Context) func(want settings) {
	informer := coreinformers.NewFilteredConfigMapInformer(c.client, metav1.NamespaceDefault, 0, cache.Indexers{},
		func(options *metav1.ListOptions) { options.LabelSelector = settingLabel })
	go informer.RunWithContext(ctx)
	return func(want settings) {
		c.t.Helper()
		got := settings{}
		if !poll(func() bool {
			clear(got)
			for _, item := range informer.GetStore().List() {
				object := item.(*corev1.ConfigMap)
				got[object.Name] = object.Data["value"]
			}
			return informer.HasSynced() && maps.Equal(got, want)
		}) {
			c.t.Fatalf("the informer holds %v, want %v", got, want)
		}
	}
}

// One client is used throughout, so the port and the credentials must not change either.
func TestOpenInformerSeesRestoredState(t *testing.T) {
	t.Parallel()
	other := newCluster(t)
	other.put("changed", "foreign")
	other.kwokctl("snapshot", "save", "--path", "other.db")
	other.kwokctl("delete", "cluster")

	c := newCluster(t)
	c.put("changed", "saved")
	c.put("kept", "saved")
	c.kwokctl("snapshot", "save", "--path", "own.db")
	c.kwokctl("snapshot", "save", "--path", "own.yaml", "--format", "k8s")
	saved := settings{"changed": "saved", "kept": "saved"}

	held := maps.Clone(saved)
	for _, change := range []struct {
		args []string
		want settings
	}{
		{[]string{"snapshot", "restore", "--path", "own.db"}, saved},
		{[]string{"reset", "cluster"}, settings{}},
		{[]string{"reset", "cluster", "--from-snapshot", "own.yaml"}, saved},
		{[]string{"snapshot", "restore", "--path", string(other.sandbox) + "/other.db"}, settings{"changed": "foreign"}},
	} {
		t.Log(change.args)
		// An informer that has lost its server several times backs off for half a minute.
		ctx, stop := context.WithCancel(t.Context())
		await := c.inform(ctx)
		// These take the informer's revision well past any that the snapshot's data would reach by itself.
		for count := range 200 {
			c.put("changed", fmt.Sprint(count))
		}
		c.put("added", "later")
		held["changed"], held["added"] = "199", "later"
		await(held)

		c.kwokctl(change.args...)
		await(change.want)
		held = maps.Clone(change.want)
		c.put("next", "write")
		held["next"] = "write"
		await(held)
		stop()
	}
}
