package daemon

import (
	"bytes"
	"net/http"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

// serveCPUProfile stops sampling when the client disconnects, so that the next one need not wait.
func serveCPUProfile(w http.ResponseWriter, r *http.Request) {
	length, err := time.ParseDuration(r.URL.Query().Get("duration"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var profile bytes.Buffer
	if pprof.StartCPUProfile(&profile) != nil {
		http.Error(w, "the daemon is already taking a CPU profile: try again when that has ended", http.StatusConflict)
		return
	}
	interrupt.Sleep(r.Context(), length)
	pprof.StopCPUProfile()
	_, _ = profile.WriteTo(w)
}

func serveHeapProfile(w http.ResponseWriter, _ *http.Request) {
	// The profile is as old as the last collection.
	runtime.GC()
	_ = pprof.WriteHeapProfile(w)
}
