package historykeeper

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/history"
)

// run keeps a history until kill is called, which saves nothing more.
func run(t *testing.T, path string, client *fake.Clientset) (k *Keeper, kill func()) {
	ctx, cancel := context.WithCancel(t.Context())
	k = Open(path, time.Now, slog.New(slog.DiscardHandler))
	go k.Watch(ctx, client)
	go k.KeepSaved(ctx)
	synctest.Wait()
	return k, func() {
		cancel()
		synctest.Wait()
	}
}

func addNode(t *testing.T, client *fake.Clientset, name string) {
	testutil.Must(client.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))(t)
	synctest.Wait()
}

func wantNodeHours(t *testing.T, k *Keeper, want float64) history.Summary {
	t.Helper()
	summary := testutil.Must(k.Summary(t.Context()))(t)
	if got := summary.History.NodeHours; got != want {
		t.Errorf("node-hours are %v, want %v", got, want)
	}
	return summary
}

func TestChangesAreSavedAndSurviveAKill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, client := filepath.Join(t.TempDir(), "history.json"), fake.NewSimpleClientset()
		_, kill := run(t, path, client)
		addNode(t, client, "a")
		time.Sleep(time.Minute)
		testutil.NoError(t, os.Remove(path))
		time.Sleep(59 * time.Minute)
		if _, err := os.Stat(path); err == nil {
			t.Error("the history was saved with no change")
		}
		addNode(t, client, "b")
		kill()

		time.Sleep(24 * time.Hour)
		k, kill := run(t, path, client)
		defer kill()
		time.Sleep(time.Hour)
		wantNodeHours(t, k, 3)
	})
}

func TestChangeDuringAReadKeepsItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := fake.NewSimpleClientset()
		k, kill := run(t, filepath.Join(t.TempDir(), "history.json"), client)
		defer kill()
		k.read(func(time.Time) {
			addNode(t, client, "a")
			time.Sleep(time.Hour)
		})
		wantNodeHours(t, k, 1)
	})
}

func TestUnreadableFileAndUnservedResource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, client := filepath.Join(t.TempDir(), "history.json"), fake.NewSimpleClientset()
		testutil.NoError(t, os.WriteFile(path, []byte("{"), 0o600))
		client.PrependReactor("list", "horizontalpodautoscalers", func(action clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, apierrors.NewNotFound(action.GetResource().GroupResource(), "")
		})
		addNode(t, client, "a")
		k, kill := run(t, path, client)
		defer kill()
		time.Sleep(time.Hour)
		if notes := wantNodeHours(t, k, 1).Notes; len(notes) != 1 || !strings.Contains(notes[0], "began anew, as "+path) {
			t.Errorf("the notes are %q", notes)
		}
	})
}
