package virtualtime

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apiserver/pkg/admission"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/utils/lru"
)

// eventNames keeps events apart. Recorders name one by its object and the time in nanoseconds, so all but
// the first of an instant would be refused as duplicates. Each of those gets the next nanosecond.
type eventNames struct {
	mu sync.Mutex
	// repeats counts the uses of the latest names.
	repeats *lru.Cache
}

func newEventNames() *eventNames { return &eventNames{repeats: lru.New(1 << 14)} }

func (*eventNames) Handles(operation admission.Operation) bool { return operation == admission.Create }

func (n *eventNames) Admit(_ context.Context, attributes admission.Attributes, _ admission.ObjectInterfaces) error {
	event, is := attributes.GetObject().(*core.Event)
	if !is || attributes.IsDryRun() {
		return nil
	}
	cut := strings.LastIndex(event.Name, ".") + 1
	nanoseconds, err := strconv.ParseInt(event.Name[cut:], 16, 64)
	// An outside client's name is from the real clock, or its own choice.
	if age := time.Since(time.Unix(0, nanoseconds)); err != nil || age > time.Minute || age < 0 {
		return nil //nolint:nilerr // It is no recorder's name.
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	key := event.Namespace + "/" + event.Name
	earlier, _ := n.repeats.Get(key)
	count, _ := earlier.(int64)
	n.repeats.Add(key, count+1)
	event.Name = event.Name[:cut] + strconv.FormatInt(nanoseconds+count, 16)
	return nil
}
