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
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

// Events writes a table of all events, oldest first.
func Events(ctx context.Context, client kubernetes.Interface, mask Mask, out io.Writer) error {
	var rows [][]string
	err := resources.Each(ctx, client.CoreV1().Events("").List, metav1.ListOptions{}, func(event *corev1.Event) error {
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
