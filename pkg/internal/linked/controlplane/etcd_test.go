package controlplane

import (
	"strings"
	"testing"

	"go.etcd.io/etcd/pkg/v3/traceutil"
	"go.uber.org/zap"
)

func TestEtcdTracesAreForDebugging(t *testing.T) {
	for level, want := range map[string]bool{"info": false, "debug": true} {
		var log strings.Builder
		config, err := etcdConfig([]string{"--log-level=" + level}, &log, nil)
		if err == nil {
			err = config.ZapLoggerBuilder(config)
		}
		if err != nil {
			t.Fatal(err)
		}
		logger := config.GetLogger().With(zap.String("member", "a"))
		logger.Info("serving")
		_, trace := traceutil.EnsureTrace(t.Context(), logger, "slow-range")
		trace.Log()
		if got := log.String(); strings.Contains(got, "slow-range") != want || !strings.Contains(got, "serving") {
			t.Errorf("at level %s, want the trace %t:\n%s", level, want, got)
		}
	}
}
