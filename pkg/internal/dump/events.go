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

	"github.com/kwokctl/kwokctl/pkg/internal/ui"
)

// Events writes a table of all events, oldest first.
func Events(ctx context.Context, client kubernetes.Interface, mask Mask, out io.Writer) error {
	var rows [][]string
	err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Events("").List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		event := object.(*corev1.Event)
		last, count := lastSeen(event)
		row := []string{
			last.UTC().Format(time.RFC3339), event.Type, event.Reason, cmp.Or(event.InvolvedObject.Namespace, "-"),
			event.InvolvedObject.Kind + "/" + event.InvolvedObject.Name, strconv.Itoa(int(count)), event.Message,
		}
		for index, cell := range row {
			row[index] = mask.Text(cell)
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

// lastSeen reads the fields of either events API.
func lastSeen(event *corev1.Event) (time.Time, int32) {
	switch {
	case event.Series != nil:
		return event.Series.LastObservedTime.Time, event.Series.Count
	case !event.LastTimestamp.IsZero():
		return event.LastTimestamp.Time, max(event.Count, 1)
	case !event.EventTime.IsZero():
		return event.EventTime.Time, 1
	}
	return event.CreationTimestamp.Time, 1
}
