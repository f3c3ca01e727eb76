package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
)

// stream is what the documents of one file share.
type stream struct {
	text []byte
	// written holds, as they were before simplify, the nodes that had comments.
	written map[*yamlv3.Node]yamlv3.Node
}

// Draft is a document that is being rewritten. It keeps comments, and scalars as they were written.
type Draft struct {
	Kind string

	root *yamlv3.Node
	// texts are the files that it comes from.
	texts [][]byte
}

// Draft returns a copy of the document to change.
func (d Document) Draft() *Draft {
	root := d.stream.restore(d.root)
	if len(root.Content) > 0 {
		// A comment above the first key is about the document, and stays on top.
		root.HeadComment = strings.TrimSpace(root.HeadComment + "\n" + root.Content[0].HeadComment)
		root.Content[0].HeadComment = ""
	}
	return &Draft{Kind: d.Kind, root: root, texts: [][]byte{d.stream.text}}
}

// DraftOf returns the draft of an object that has a kind.
func DraftOf[T any](object T) (*Draft, error) {
	data, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	documents, err := Read("the result", bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	draft := documents[0].Draft()
	draft.texts = nil
	return draft, nil
}

// IsJSON reports whether the document's file is JSON.
func (d Document) IsJSON() bool { return json.Valid(d.stream.text) }

func (s *stream) restore(node *yamlv3.Node) *yamlv3.Node {
	restored := *node
	written := s.written[node]
	restored.HeadComment, restored.LineComment, restored.FootComment = written.HeadComment, written.LineComment, written.FootComment
	restored.Content = nil
	for _, content := range node.Content {
		restored.Content = append(restored.Content, s.restore(content))
	}
	if node.Kind != yamlv3.ScalarNode {
		restored.LineComment = "" // The encoder would misplace it, so Render moves it to the top.
	}
	if node.Style == yamlv3.DoubleQuotedStyle {
		restored.Style = plainestStyle(node.Value)
	}
	return &restored
}

// plainestStyle returns the most readable YAML style that reads back as the same string.
func plainestStyle(text string) yamlv3.Style {
	style := yamlv3.Style(0)
	if strings.HasSuffix(text, "\n\n") || text == "\n" {
		return yamlv3.DoubleQuotedStyle // As a block, it would take in the blank line of a Separator.
	}
	if strings.Contains(text, "\n") {
		style = yamlv3.LiteralStyle
	}
	var back map[string]string
	data, err := toJSON(&yamlv3.Node{Kind: yamlv3.MappingNode, Content: []*yamlv3.Node{scalar("a"), {Kind: yamlv3.ScalarNode, Tag: "!!str", Style: style, Value: text}}})
	if err != nil || json.Unmarshal(data, &back) != nil || back["a"] != text || text == "<<" {
		return yamlv3.DoubleQuotedStyle
	}
	return style
}

func scalar(text string) *yamlv3.Node {
	return &yamlv3.Node{Kind: yamlv3.ScalarNode, Tag: "!!str", Value: text}
}

// SetDefault sets a top-level key, unless the draft has it.
func (d *Draft) SetDefault(key, text string) {
	if keyIndex(d.root, key) < 0 {
		d.root.Content = append(d.root.Content, scalar(key), scalar(text))
	}
}

func keyIndex(mapping *yamlv3.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// Merge merges a later draft into this one. Objects merge by key, and the items of the
// top-level lists in byName by their name. Everything else is replaced.
func (d *Draft) Merge(later *Draft, byName ...string) {
	mergeInto(d.root, later.root, byName)
	d.texts = append(d.texts, later.texts...)
}

func mergeInto(mapping, later *yamlv3.Node, byName []string) {
	for i := 0; i < len(later.Content); i += 2 {
		key, value := later.Content[i], later.Content[i+1]
		at := keyIndex(mapping, key.Value)
		if at < 0 {
			mapping.Content = append(mapping.Content, key, value)
			continue
		}
		switch earlier := mapping.Content[at+1]; {
		case isNull(value):
		case earlier.Kind == yamlv3.MappingNode && value.Kind == yamlv3.MappingNode:
			mergeInto(earlier, value, nil)
		case earlier.Kind == yamlv3.SequenceNode && value.Kind == yamlv3.SequenceNode && slices.Contains(byName, key.Value):
			mergeItems(earlier, value)
		default:
			mapping.Content[at+1] = value
		}
	}
}

func mergeItems(list, later *yamlv3.Node) {
	earlier := slices.Clone(list.Content)
	for _, item := range later.Content {
		name := child(item, "name").Value
		if at := slices.IndexFunc(earlier, func(other *yamlv3.Node) bool { return child(other, "name").Value == name }); at >= 0 && name != "" {
			mergeInto(earlier[at], item, nil)
		} else {
			list.Content = append(list.Content, item)
		}
	}
}

func sortKeys(node *yamlv3.Node) {
	if node.Kind == yamlv3.MappingNode {
		pairs := slices.Collect(slices.Chunk(node.Content, 2))
		slices.SortFunc(pairs, func(a, b []*yamlv3.Node) int { return strings.Compare(a[0].Value, b[0].Value) })
		node.Content = slices.Concat(pairs...)
	}
	for _, content := range node.Content {
		sortKeys(content)
	}
}

// Separator separates two documents.
const Separator = "\n---\n"

// Render writes drafts as YAML, sorted by kind and with sorted keys. Comments whose node is gone move
// to the top, as do those in texts. It fails rather than change a value.
func Render(drafts []*Draft, texts ...[]byte) ([]byte, error) {
	drafts = slices.Clone(drafts)
	slices.SortStableFunc(drafts, func(a, b *Draft) int { return strings.Compare(a.Kind, b.Kind) })
	var out bytes.Buffer
	for i, draft := range drafts {
		if i > 0 {
			out.WriteString(Separator)
		}
		sortKeys(draft.root)
		encoder := yamlv3.NewEncoder(&out)
		encoder.SetIndent(2)
		encoder.CompactSeqIndent()
		if err := errors.Join(encoder.Encode(draft.root), encoder.Close()); err != nil {
			return nil, err
		}
		for _, text := range draft.texts {
			if !slices.ContainsFunc(texts, func(known []byte) bool { return bytes.Equal(known, text) }) {
				texts = append(texts, text)
			}
		}
	}
	rendered := append(lostComments(texts, out.Bytes()), out.Bytes()...)
	roots, _, err := parse(rendered)
	if err != nil || !slices.EqualFunc(roots, drafts, func(root *yamlv3.Node, draft *Draft) bool { return sameValue(root, draft.root) }) {
		return nil, errors.New("it cannot be rewritten without changing a value, so it is left as it is")
	}
	return rendered, nil
}

func sameValue(a, b *yamlv3.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && a.ShortTag() == b.ShortTag() && slices.EqualFunc(a.Content, b.Content, sameValue)
}

// lostComments returns the comments of texts that rendered lacks. It searches the text, as the parser drops some comments.
func lostComments(texts [][]byte, rendered []byte) []byte {
	const closers = " \t\"',]}"
	comment := regexp.MustCompile(`(?m)(?:^|[ \t])(#[^\r\n]*)`)
	kept := map[string]bool{}
	for _, match := range comment.FindAllSubmatch(rendered, -1) {
		// A # may also stand inside a value, whose quotes may have changed.
		kept[strings.TrimRight(string(match[1]), closers)] = true
	}
	var lost []byte
	for _, text := range texts {
		if json.Valid(text) {
			continue
		}
		for _, match := range comment.FindAllSubmatch(text, -1) {
			line := string(bytes.TrimSpace(match[1]))
			if bare := strings.TrimRight(line, closers); !kept[bare] {
				kept[bare] = true
				lost = append(lost, line+"\n"...)
			}
		}
	}
	return lost
}

// Value is the same text for two drafts that differ only in comments, style or the order of keys.
func (d *Draft) Value() string {
	sortKeys(d.root)
	var text strings.Builder
	var write func(*yamlv3.Node)
	write = func(node *yamlv3.Node) {
		fmt.Fprintf(&text, "%s%q%d ", node.ShortTag(), node.Value, len(node.Content))
		for _, content := range node.Content {
			write(content)
		}
	}
	write(d.root)
	return text.String()
}
