package node

import (
	"strings"
	"testing"
	"time"
)

func faulted(kind, value string) string {
	return "metadata: {annotations: {kwokctl.dev/fault." + kind + ": " + value + "}}"
}

func TestFaults(t *testing.T) {
	const (
		notReady = "Ready=False,KubeletNotReady"
		lost     = `status: {conditions: [{type: Ready, status: Unknown, reason: Lost}]}`
		routed   = `status: {conditions: [{type: NetworkUnavailable, status: "False", reason: Routed}]}`
		delayed  = `metadata: {annotations: {kwokctl.dev/boot-delay: 30s}}`
	)
	runScenarios(t, []scenario{
		{"not-ready", `{}`, []string{faulted("not-ready", `"true"`), "wait 1h"}, "@fault.not-ready=true " + notReady},
		{"cleared", `{}`, []string{faulted("not-ready", `"true"`), faulted("not-ready", "null")}, ""},
		{"a duration gets an end", `{}`, []string{faulted("memory-pressure", "30s"), "wait 29s"}, "@fault.memory-pressure=2030-01-01T00:00:30Z MemoryPressure=True,KubeletHasInsufficientMemory"},
		{"expired", `{}`, []string{faulted("disk-pressure", "30s"), "wait 30s"}, ""},
		{"a bad one spares the others", `{}`, []string{faulted("outage", "soon"), faulted("pid-pressure", `"true"`)}, "@fault.outage=soon @fault.pid-pressure=true PIDPressure=True,KubeletHasInsufficientPID"},
		{"over a rule", `{}`, []string{`rule a conditions: [{type: Ready, status: "True"}]`, faulted("not-ready", `"true"`)}, "@fault.not-ready=true " + notReady},
		{"from a rule, once", `{}`, []string{`rule a annotations: {kwokctl.dev/fault.not-ready: 5s}`, "wait 5s"}, ""},
		{"an outage from a rule ends with it", `{}`, []string{`rule a annotations: {kwokctl.dev/fault.outage: "true"}`, lost, `unrule a`}, ""},
		{"an outage reports nothing", `{}`, []string{faulted("outage", `"true"`), lost, `rule a {labels: {k: v}, capacity: {cpu: 1}}`, "wait 1h"}, "@fault.outage=true Ready=Unknown,Lost k=v"},
		{"and catches up", `{}`, []string{faulted("outage", "1m"), lost, `rule a capacity: {cpu: 1}`, "wait 1m"}, "cpu=1/1"},
		{"network", routed, []string{faulted("network-unavailable", `"true"`)}, "@fault.network-unavailable=true NetworkUnavailable=True,SimulatedNetworkFault"},
		{"network as it was", routed, []string{faulted("network-unavailable", "1s"), "wait 1s"}, "NetworkUnavailable=False,Routed"},
		{"network back", `{}`, []string{faulted("network-unavailable", "1s"), "wait 1s"}, "NetworkUnavailable=False,SimulatedNetworkRecovered"},
		{"rebooting", `{}`, []string{faulted("reboot", `"true"`), "wait 4s"}, "@fault.reboot=2030-01-01T00:00:05Z " + notReady},
		{"rebooted", `{}`, []string{faulted("reboot", `"true"`), "wait 5s"}, ""},
		{"booting", delayed, []string{"wait 29s"}, "@boot-delay=30s " + notReady},
		{"booted", delayed, []string{"wait 30s"}, "@boot-delay=30s"},
		{"no boot after being Ready", `{}`, []string{faulted("not-ready", "1s"), `rule a bootDelay: 1h`, "wait 1s"}, "@boot-delay=1h0m0s"},
		{"a clone boots", delayed, []string{"wait 30s", "clone"}, "@boot-delay=30s " + notReady + " kubernetes.io/hostname=copy"},
		{"Ready in a template boots", delayed + "\n" + `status: {conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2020-01-01T00:00:00Z"}]}`, nil, "@boot-delay=30s " + notReady},
	})
}

func TestEachRebootGivesOneBootID(t *testing.T) {
	for _, test := range []struct {
		name  string
		lines []string
		want  int
	}{
		{"one", []string{faulted("reboot", `"true"`), "wait 1s", "wait 1h"}, 1},
		{"two", []string{faulted("reboot", `"true"`), "wait 1h", faulted("reboot", "1m"), "wait 1h"}, 2},
		{"over before it was seen", []string{faulted("reboot", `"2029-01-01T00:00:00Z"`), "wait 1h"}, 1},
		{"during an outage", []string{faulted("outage", "1m"), faulted("reboot", `"true"`), "wait 30s", "wait 1h"}, 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newHarness(t, `{}`)
			w.converge()
			ids := map[string]bool{w.node.Status.NodeInfo.BootID: true}
			for _, line := range test.lines {
				w.do(line)
				w.converge()
				ids[w.node.Status.NodeInfo.BootID] = true
			}
			if info := infoOf(w.node); len(ids)-1 != test.want || info.BootID != w.node.Status.NodeInfo.BootID || w.differences() != "" {
				t.Errorf("boot ids %v, %+v, left %q", ids, info, w.differences())
			}
		})
	}
}

func TestStepResults(t *testing.T) {
	for _, test := range []struct {
		node    string
		wake    time.Duration
		invalid string
	}{
		{faulted("outage", "2s"), 2 * time.Second, ""},
		{faulted("reboot", `"true"`), 5 * time.Second, ""},
		{`metadata: {annotations: {kwokctl.dev/boot-delay: 3s, kwokctl.dev/fault.fire: "true"}}`, 3 * time.Second, `unknown fault "fire"`},
		{`metadata: {annotations: {kwokctl.dev/boot-delay: "30", kwokctl.dev/fault.outage: 1s}}`, time.Second, `boot-delay: want a duration such as 30s, found "30"`},
	} {
		w := newHarness(t, test.node)
		w.converge()
		err := w.last.invalid
		if w.last.wake.Sub(start) != test.wake || (err == nil) != (test.invalid == "") || err != nil && !strings.Contains(err.Error(), test.invalid) {
			t.Errorf("%s: wakes at %s, with %v", test.node, w.last.wake, err)
		}
	}
}
