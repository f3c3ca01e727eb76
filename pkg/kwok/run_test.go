package kwok

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestLinksNoControlPlane(t *testing.T) {
	listed, err := exec.Command("go", "list", "-deps", "../../cmd/kwok").Output()
	if err != nil || !strings.Contains(string(listed), "/pkg/internal/simulator\n") {
		t.Fatalf("go list: %v\n%s", err, listed)
	}
	servers := regexp.MustCompile(`(?m)^(k8s\.io/kubernetes/|go\.etcd\.io/|k8s\.io/apiserver/pkg/server$|k8s\.io/kubectl/pkg/cmd|.*/pkg/internal/linked).*`)
	if linked := servers.FindAllString(string(listed), 5); linked != nil {
		t.Errorf("kwok links %v", linked)
	}
}
