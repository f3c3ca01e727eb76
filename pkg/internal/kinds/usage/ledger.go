package usage

import (
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// maxTotals holds back an expression that makes up ever new names of resources.
	maxTotals   = 1024
	sweepPeriod = 10 * time.Minute
)

// ledger holds what adds up from one reading to the next.
type ledger struct {
	mu    sync.Mutex
	nodes map[string]*nodeAccount
	swept time.Time
}

type nodeAccount struct {
	uid     types.UID
	started int
	totals  totals
	pods    map[types.UID]*podAccount
}

type podAccount struct {
	opened time.Time
	totals totals
}

type totals map[totalKey]total

// totalKey has no container for a whole pod or node.
type totalKey struct{ container, resource string }

type total struct {
	amount float64
	until  time.Time
}

// observe records the pods that a list, which was asked for at the given time, found on a node.
func (l *ledger) observe(node *corev1.Node, pods []corev1.Pod, asked, answered time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	account := l.nodes[node.Name]
	if account == nil || account.uid != node.UID {
		account = &nodeAccount{uid: node.UID, totals: totals{}, pods: map[types.UID]*podAccount{}}
		l.nodes[node.Name] = account
	}
	present := sets.New[types.UID]()
	for index := range pods {
		pod := &pods[index]
		if present.Insert(pod.UID); account.pods[pod.UID] == nil {
			account.pods[pod.UID] = &podAccount{opened: answered, totals: totals{}}
			account.started += len(pod.Spec.Containers)
		}
	}
	// Another reading may have a newer list than this one.
	maps.DeleteFunc(account.pods, func(uid types.UID, pod *podAccount) bool { return !present.Has(uid) && pod.opened.Before(asked) })
}

// add adds the current amount for the time since the last call, and returns the total. pod is nil for a node's own.
func (l *ledger) add(node string, pod *corev1.Pod, key totalKey, current float64, now time.Time) (float64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	account := l.nodes[node]
	if account == nil || (pod != nil && account.pods[pod.UID] == nil) {
		return 0, nil // It has just gone.
	}
	all := account.totals
	if pod != nil {
		all = account.pods[pod.UID].totals
	}
	switch sum, known := all[key]; {
	case !known && len(all) >= maxTotals:
		return 0, fmt.Errorf("a pod or node may have %d cumulative totals", maxTotals)
	case !known:
		all[key] = total{until: now}
	case now.After(sum.until):
		all[key] = total{sum.amount + current*now.Sub(sum.until).Seconds(), now}
	}
	return all[key].amount, nil
}

func (l *ledger) started(node string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if account := l.nodes[node]; account != nil {
		return account.started
	}
	return 0
}

// sweepIsDue is true for one caller in each period.
func (l *ledger) sweepIsDue(now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	due := len(l.nodes) > 0 && now.Sub(l.swept) > sweepPeriod
	if due {
		l.swept = now
	}
	return due
}

// keepOnly forgets all other nodes.
func (l *ledger) keepOnly(nodes []corev1.Node) {
	present := sets.New[string]()
	for index := range nodes {
		present.Insert(nodes[index].Name)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.nodes, func(name string, _ *nodeAccount) bool { return !present.Has(name) })
}
