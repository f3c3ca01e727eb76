package daemon

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

func (c *components) serveListeners(w http.ResponseWriter, r *http.Request) {
	listeners, err := c.listeners(r.PathValue("name"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	_ = json.NewEncoder(w).Encode(listeners)
}

func (c *components) listeners(name string) (daemonapi.Listeners, error) {
	if !c.isRunning(name) {
		return nil, fmt.Errorf("%s is not running: start it with `start component %[1]s`", name)
	}
	slot := c.find(name)
	_, running, _ := slot.snapshot()
	if _, inside := running.(*embedded); inside && (name == componentname.KubeControllerManager || name == componentname.KubeScheduler) {
		return nil, fmt.Errorf("%s runs inside the daemon, where it has no port: `restart component %[1]s` gives it one, as does creating the cluster with --%[1]s-port", name)
	}
	return slot.Listeners, nil
}
