//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// operatorVariable passes the result of buildOperator to the process of the ordinary user, who cannot build.
const operatorVariable = "KWOKCTL_TEST_OPERATOR"

// TestRunningOperator installs test/operator from its chart, and runs it in pods.
func TestRunningOperator(t *testing.T) {
	t.Parallel()
	busyboxRoot(t) // This skips the test where pods cannot run.
	helm := needHelm(t)
	operator := os.Getenv(operatorVariable)
	if operator == "" {
		operator = buildOperator(t)
	}
	if mustChangeUser() {
		rerunAsOrdinaryUser(t, operatorVariable+"="+operator)
		return
	}
	params := scriptParams(t)
	params.Files = testutil.Must(filepath.Glob(filepath.Join("testdata", "operator", "*.txtar")))(t)
	setUp := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("OPERATOR", operator)
		env.Setenv("HELM", helm)
		return setUp(env)
	}
	testscript.Run(t, params)
}

// buildOperator returns a directory that anyone can read, with the chart and the builds "first" and "second".
func buildOperator(t *testing.T) string {
	t.Helper()
	dir := testutil.Must(os.MkdirTemp(scratchDir, "operator-"))(t)
	testutil.NoError(t, os.Chmod(dir, 0o755))
	testutil.NoError(t, os.CopyFS(filepath.Join(dir, "chart"), os.DirFS("../operator/chart")))
	for _, name := range []string{"first", "second"} {
		build := exec.Command("go", "build", "-ldflags", "-s -w -X main.build="+name, "-o", filepath.Join(dir, name), "../operator")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("build the operator: %v\n%s", err, output)
		}
	}
	return dir
}
