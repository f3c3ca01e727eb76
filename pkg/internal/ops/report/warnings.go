package report

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
)

// describeWarnings groups like events, the most frequent first.
func describeWarnings(events []*corev1.Event) []Warning {
	groups := warnings{}
	for _, event := range events {
		groups.add(event)
	}
	return groups.sorted()
}

type warnings map[topic]*group

// topic is what the events of one group share.
type topic struct{ kind, reason, gist string }

type group struct {
	Warning
	objects map[string]struct{}
}

func (w warnings) add(event *corev1.Event) {
	about := event.InvolvedObject
	key := topic{about.Kind, event.Reason, gist(event.Message, about.Name)}
	g := w[key]
	if g == nil {
		g = &group{Warning: Warning{Kind: about.Kind, Reason: event.Reason}, objects: map[string]struct{}{}}
		w[key] = g
	}
	object := path.Join(about.Namespace, about.Name)
	g.objects[object] = struct{}{}
	count, last := occurrences(event)
	g.Count, g.Objects = g.Count+count, len(g.objects)
	if !last.Before(g.LastSeen) {
		g.LastSeen, g.Object, g.Message = last.UTC(), object, event.Message
	}
}

// gist drops the words that differ between like events: the object's name, and counts, addresses and generated names.
func gist(message, name string) string {
	words := strings.FieldsFunc(message, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'(),:_`, r) })
	return strings.Join(slices.DeleteFunc(words, func(word string) bool {
		return word == name || strings.HasPrefix(word, name+"-") || strings.ContainsFunc(word, unicode.IsDigit)
	}), " ")
}

// occurrences reads the fields of both the old events API and the new one.
func occurrences(event *corev1.Event) (int, time.Time) {
	if series := event.Series; series != nil {
		return max(int(series.Count), 1), series.LastObservedTime.Time
	}
	return max(int(event.Count), 1), cmp.Or(event.LastTimestamp.UTC(), event.EventTime.UTC(), event.CreationTimestamp.UTC())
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
