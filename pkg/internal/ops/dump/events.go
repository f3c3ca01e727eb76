package dump

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// Events writes a table of all events, oldest first.
func Events(ctx context.Context, client kubernetes.Interface, mask Mask, out io.Writer) error {
	var rows [][]string
	err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Events("").List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		event := object.(*corev1.Event)
		row := []string{
			kubestatus.LastSeen(event).UTC().Format(time.RFC3339), event.Type, event.Reason, cmp.Or(event.InvolvedObject.Namespace, "-"),
			event.InvolvedObject.Kind + "/" + event.InvolvedObject.Name, strconv.Itoa(kubestatus.EventCount(event)), mask.Text(event.Message),
		}
		rows = append(rows, row)
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	return ui.Table(out, append([][]string{{"LAST SEEN", "TYPE", "REASON", "NAMESPACE", "OBJECT", "COUNT", "MESSAGE"}}, rows...))
}
