package report

import (
	"strings"
	"testing"
)

func TestPageListsSkippedWebhooks(t *testing.T) {
	r := sample(1, 1)
	r.SkippedWebhooks = []SkippedWebhook{{Service: "gates/certs", Path: "/<b>", Webhooks: []string{"webhook.certs.test"}, Calls: 1234}}
	var page strings.Builder
	if err := r.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"gates/certs", "/&lt;b&gt;", "webhook.certs.test", "1,234"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}
