package yamldoc

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// Limits on one file once its aliases are expanded.
const (
	maxDepth        = 200
	maxValues       = 2_000_000
	maxExpandedSize = 4 * MaxSize
)

// expander replaces aliases and merge keys by what they stand for, within the limits.
type expander struct {
	values, size int
	// commented holds the nodes that had comments, as they were.
	commented map[*yamlv3.Node]yamlv3.Node
}

// expand rewrites node in place into plain mappings, sequences and scalars, and returns what to use for it.
func (e *expander) expand(node *yamlv3.Node, depth int) (*yamlv3.Node, error) {
	if node.Kind == yamlv3.AliasNode {
		node = node.Alias
	}
	if err := e.count(node, depth); err != nil {
		return nil, err
	}
	if node.HeadComment+node.LineComment+node.FootComment != "" {
		e.commented[node] = *node
	}
	simplify(node)
	for i, content := range node.Content {
		expanded, err := e.expand(content, depth+1)
		if err != nil {
			return nil, err
		}
		node.Content[i] = expanded
	}
	if node.Kind == yamlv3.MappingNode {
		return node, merge(node)
	}
	return node, nil
}

// measure checks the limits as expand does, but changes nothing.
func (e *expander) measure(node *yamlv3.Node, depth int) error {
	node = cmp.Or(node.Alias, node)
	err := e.count(node, depth)
	for i := 0; err == nil && i < len(node.Content); i++ {
		err = e.measure(node.Content[i], depth+1)
	}
	return err
}

func (e *expander) count(node *yamlv3.Node, depth int) error {
	e.values++
	e.size += len(node.Value) + depth
	switch {
	case depth > maxDepth:
		return fmt.Errorf("line %d: nested deeper than the limit of %d levels", node.Line, maxDepth)
	case e.values > maxValues || e.size > maxExpandedSize:
		return fmt.Errorf("with any aliases expanded, it is past the limit of %d values or %d MiB", maxValues, maxExpandedSize>>20)
	}
	return nil
}

// simplify drops the presentation that the YAML encoder does not carry over faithfully.
func simplify(node *yamlv3.Node) {
	node.Anchor, node.HeadComment, node.LineComment, node.FootComment = "", "", "", ""
	switch {
	case node.Kind != yamlv3.ScalarNode:
		node.Style = 0
	case isNull(node):
		node.Value = "null"
	case node.Style&^yamlv3.TaggedStyle != 0 || strings.Contains(node.Value, "\n"):
		node.Style = node.Style&yamlv3.TaggedStyle | yamlv3.DoubleQuotedStyle
	}
}

// merge refuses repeated keys, and replaces "<<" by those of its keys that the mapping lacks.
func merge(mapping *yamlv3.Node) error {
	var own, bases []*yamlv3.Node
	lines := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		name := keyName(key)
		first, repeated := lines[name]
		switch {
		case key.Kind != yamlv3.ScalarNode:
			return fmt.Errorf("line %d: a key must be text, not %s; is this a template that was not rendered?", key.Line, describeNode(key))
		case key.Tag == "!!merge" && value.Kind == yamlv3.SequenceNode:
			bases = append(bases, value.Content...)
		case key.Tag == "!!merge":
			bases = append(bases, value)
		case repeated && name != key.Value:
			return fmt.Errorf("line %d: the key %s means %q, as does that on line %d; put it in quotes", key.Line, key.Value, name, first)
		case repeated:
			return fmt.Errorf("line %d: %q is already set on line %d; remove one, or put --- between documents", key.Line, name, first)
		default:
			lines[name] = key.Line
			own = append(own, key, value)
		}
	}
	for _, base := range bases {
		if base.Kind != yamlv3.MappingNode {
			return fmt.Errorf("line %d: << merges objects, not %s", mapping.Line, describeNode(base))
		}
		for i := 0; i < len(base.Content); i += 2 {
			key := base.Content[i]
			if _, set := lines[keyName(key)]; !set {
				lines[keyName(key)] = key.Line
				own = append(own, key, base.Content[i+1])
			}
		}
	}
	mapping.Content = own
	return nil
}

// keyName is a key as JSON will have it: unquoted, both yes and on are "true", and 0x1 is "1".
func keyName(key *yamlv3.Node) string {
	isWord := key.Tag == "!!str" && !slices.Contains([]string{"y", "n", "yes", "no", "on", "off"}, strings.ToLower(key.Value))
	if isWord || key.Kind != yamlv3.ScalarNode || key.Tag == "!!merge" {
		return key.Value
	}
	var object map[string]*struct{}
	data, err := toJSON(&yamlv3.Node{Kind: yamlv3.MappingNode, Content: []*yamlv3.Node{key, {Kind: yamlv3.MappingNode}}})
	if err == nil && json.Unmarshal(data, &object) == nil {
		for name := range object {
			return name
		}
	}
	return key.Value
}

// toJSON converts through sigs.k8s.io/yaml, so that scalars mean what they do to kubectl.
func toJSON(node *yamlv3.Node) ([]byte, error) {
	text, err := yamlv3.Marshal(node)
	if err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(text)
}

// child returns the value of a key, or a null node if there is none.
func child(node *yamlv3.Node, key string) *yamlv3.Node {
	for i := 0; node.Kind == yamlv3.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key && !isNull(node.Content[i+1]) {
			return node.Content[i+1]
		}
	}
	return &yamlv3.Node{Kind: yamlv3.ScalarNode, Tag: "!!null"}
}

func isNull(node *yamlv3.Node) bool {
	return node.Kind == yamlv3.ScalarNode && node.Tag == "!!null"
}

func describeNode(node *yamlv3.Node) string {
	switch {
	case node.Kind == yamlv3.MappingNode:
		return "an object"
	case node.Kind == yamlv3.SequenceNode:
		return "a list"
	case node.Style&yamlv3.DoubleQuotedStyle != 0:
		return fmt.Sprintf("the quoted text %.60q", node.Value)
	default:
		return fmt.Sprintf("%.60q", node.Value)
	}
}
