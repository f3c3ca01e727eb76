//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScriptsOnVirtualClock runs some scripts again, with each cluster's time years ahead of real time.
func TestScriptsOnVirtualClock(t *testing.T) {
	t.Parallel()
	params := scriptParams(t)
	params.Files = nil
	for _, name := range []string{"custom_kinds", "metrics", "stages_api", "streams"} {
		params.Files = append(params.Files, filepath.Join("testdata", name+".txtar"))
	}
	setUp := params.Setup
	params.Setup = func(env *testscript.Env) error {
		if err := sandbox(env.WorkDir).setEnvironment([]string{"KWOK_CLOCK=virtual"}); err != nil {
			return err
		}
		return setUp(env)
	}
	params.Cmds["kwokctl"] = negatable(0, func(s *script, negated bool, args []string) {
		program("kwokctl")(s, negated, args)
		if !negated && len(args) > 0 && args[0] == "create" {
			s.ts.Check(s.skipYears())
		}
	})
	testscript.Run(t, params)
}

// clusterTime is that of the default cluster.
func (s sandbox) clusterTime() (time.Time, error) {
	var clock struct{ Now time.Time }
	output, err := s.run("get", "clock", "-o", "json")
	if err == nil {
		err = json.Unmarshal([]byte(output), &clock)
	}
	return clock.Now, err
}

// skipYears leaves the default cluster's virtual clock as `clock advance` would after two years, which takes too long.
func (s sandbox) skipYears() error {
	if _, err := s.run("stop", "cluster"); err != nil {
		return err
	}
	now, err := s.clusterTime()
	if err != nil {
		return err
	}
	mark, err := json.Marshal(map[string]time.Time{"real": time.Now(), "cluster": now.AddDate(2, 0, 0)})
	if err == nil {
		err = os.WriteFile(filepath.Join(s.workDir(), "clusters", "kwok", "clock.json"), mark, 0o600)
	}
	if err == nil {
		_, err = s.run("start", "cluster")
	}
	return err
}
