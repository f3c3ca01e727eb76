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
	type groupKey struct{ kind, reason, message string }
	type group struct {
		Warning
		objects map[string]struct{}
	}
	groups := map[groupKey]*group{}
	for _, event := range events {
		about := event.InvolvedObject
		key := groupKey{about.Kind, event.Reason, normalizeMessage(event.Message, about.Name)}
		g := groups[key]
		if g == nil {
			g = &group{Warning: Warning{Kind: about.Kind, Reason: event.Reason}, objects: map[string]struct{}{}}
			groups[key] = g
		}
		object := path.Join(about.Namespace, about.Name)
		g.objects[object] = struct{}{}
		count, last := kubestatus.EventCount(event), kubestatus.LastSeen(event)
		g.Count, g.Objects = g.Count+count, len(g.objects)
		if !last.Before(g.LastSeen) {
			g.LastSeen, g.Object, g.Message = last.UTC(), object, event.Message
		}
	}
	list := make([]Warning, 0, len(groups))
	for _, g := range groups {
		list = append(list, g.Warning)
	}
	slices.SortFunc(list, func(a, b Warning) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Message, b.Message))
	})
	return list
}

// normalizeMessage drops the words that differ between similar events: the object's name, counts, addresses and generated names.
func normalizeMessage(message, name string) string {
	words := strings.FieldsFunc(message, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'(),:_`, r) })
	return strings.Join(slices.DeleteFunc(words, func(word string) bool {
		return word == name || strings.HasPrefix(word, name+"-") || strings.ContainsFunc(word, unicode.IsDigit)
	}), " ")
}
