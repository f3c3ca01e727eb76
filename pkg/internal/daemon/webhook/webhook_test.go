package webhook

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/report"
)

func TestStub(t *testing.T) {
	record := &Record{Path: filepath.Join(t.TempDir(), "skipped.json")}
	handler := (&Stub{Record: record}).handler(types.NamespacedName{Namespace: "ns", Name: "svc"},
		[]caller{{webhook: "b", path: "/shared"}, {webhook: "a", path: "/shared/"}, {webhook: "root"}})
	const review = `{"apiVersion":"admission.k8s.io/v1beta1","kind":"AdmissionReview","request":{"uid":"7"}}`
	const admitted = `{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1beta1","response":{"uid":"7","allowed":true}}`
	var calls sync.WaitGroup
	for name, test := range map[string]struct{ path, body, want string }{
		"shared path":       {"/shared", review, admitted},
		"shared path again": {"/shared", review, admitted},
		"no path":           {"/", review, admitted},
		"conversion":        {"/convert", `{"kind":"ConversionReview","request":{"uid":"7"}}`, "only admission can be skipped"},
		"no request":        {"/shared", `{"kind":"AdmissionReview"}`, "only admission can be skipped"},
		"no body":           {"/apis", "", "only admission can be skipped"},
	} {
		calls.Go(func() {
			answer := httptest.NewRecorder()
			handler(answer, httptest.NewRequest(http.MethodPost, test.path, strings.NewReader(test.body)))
			if !strings.HasPrefix(answer.Body.String(), test.want) || (answer.Code == http.StatusOK) != (test.want == admitted) {
				t.Errorf("%s: got %d %s", name, answer.Code, answer.Body)
			}
		})
	}
	calls.Wait()

	got, err := (&Record{Path: record.Path}).Read()
	want := []report.SkippedWebhook{
		{Service: "ns/svc", Path: "/", Webhooks: []string{"root"}, Calls: 1},
		{Service: "ns/svc", Path: "/shared", Webhooks: []string{"a", "b"}, Calls: 2},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("the record: %v\n%s", err, diff)
	}
}
