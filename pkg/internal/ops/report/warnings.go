package report

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// describeWarnings groups similar events, the most frequent first.
func describeWarnings(events []*corev1.Event) []Warning {
	groups := warnings{}
	for _, event := range events {
		groups.add(event)
	}
	return groups.sorted()
}

type warnings map[groupKey]*group

// groupKey is what the events of one group share.
type groupKey struct{ kind, reason, normalizeMessage string }

type group struct {
	Warning
	objects map[string]struct{}
}

func (w warnings) add(event *corev1.Event) {
	about := event.InvolvedObject
	key := groupKey{about.Kind, event.Reason, normalizeMessage(event.Message, about.Name)}
	g := w[key]
	if g == nil {
		g = &group{Warning: Warning{Kind: about.Kind, Reason: event.Reason}, objects: map[string]struct{}{}}
		w[key] = g
	}
	object := path.Join(about.Namespace, about.Name)
	g.objects[object] = struct{}{}
	count, last := kubestatus.EventCount(event), kubestatus.LastSeen(event)
	g.Count, g.Objects = g.Count+count, len(g.objects)
	if !last.Before(g.LastSeen) {
		g.LastSeen, g.Object, g.Message = last.UTC(), object, event.Message
	}
}

// normalizeMessage drops the words that differ between similar events: the object's name, counts, addresses and generated names.
func normalizeMessage(message, name string) string {
	words := strings.FieldsFunc(message, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'(),:_`, r) })
	return strings.Join(slices.DeleteFunc(words, func(word string) bool {
		return word == name || strings.HasPrefix(word, name+"-") || strings.ContainsFunc(word, unicode.IsDigit)
	}), " ")
}

func (w warnings) sorted() []Warning {
	list := make([]Warning, 0, len(w))
	for _, g := range w {
		list = append(list, g.Warning)
	}
	slices.SortFunc(list, func(a, b Warning) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Message, b.Message))
	})
	return list
}
