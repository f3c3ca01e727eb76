// Package templates compiles and renders the Go templates in kwok's kinds.
package templates

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/budget"
)

// maxBytes bounds a template and its output. The API server takes no larger request.
const maxBytes = 3 << 20

const (
	maxUncheckedPipes = 4
	valueCheck        = "checkSize"
)

// maxYAMLItems keeps the YAML library, which takes about a kilobyte for each item, within the limit on memory.
const maxYAMLItems = 200_000

var (
	errOutputLimit = fmt.Errorf("its output is past the limit of %d MiB", maxBytes>>20)
	errYAMLItems   = fmt.Errorf("its YAML is past the limit of %d items", maxYAMLItems)
)

// Functions are template functions by name.
type Functions = template.FuncMap

// Options say what a template may call beside Sprig's functions and kwok's common ones.
type Options struct {
	// Host allows env, expandenv and getHostByName.
	Host bool
	// Functions adds functions, or replaces common ones.
	Functions Functions
}

// Template may be rendered from many goroutines.
type Template struct {
	parsed *template.Template
	calls  map[string]bool
	// pipes are those of all actions, and of the parentheses in them.
	pipes []*parse.PipeNode
	// hasLongAction is set if an action has more than maxUncheckedPipes parentheses.
	hasLongAction bool
}

// Compile parses a template. It refuses a call of a function that the options do not give.
func Compile(name, text string, options Options) (*Template, error) {
	if len(text) > maxBytes {
		return nil, fmt.Errorf("the template is longer than the limit of %d MiB", maxBytes>>20)
	}
	available := commonFunctions()
	maps.Copy(available, options.Functions)
	whole, err := template.New(name).Funcs(available).Parse(strings.TrimSpace(text))
	if err != nil {
		return nil, withoutPrefix(err)
	}
	t := &Template{parsed: template.New(name), calls: map[string]bool{}}
	for _, part := range whole.Templates() {
		countSteps(part.Root)
		t.prepare(part.Root)
		if _, err := t.parsed.AddParseTree(part.Name(), part.Tree); err != nil {
			return nil, withoutPrefix(err)
		}
	}
	for _, function := range []string{"env", "expandenv", "getHostByName"} {
		if t.calls[function] && !options.Host {
			return nil, fmt.Errorf("function %q reads from the host, which only a template from a file may do; write the value out, or load this with --config and without --enable-crds", function)
		}
	}
	t.checkLongActions()
	// Render copies the functions, so only those that are called are kept.
	maps.DeleteFunc(available, func(name string, _ any) bool { return !t.calls[name] })
	t.parsed.Funcs(available)
	return t, nil
}

// Calls reports whether the template names a function.
func (t *Template) Calls(function string) bool { return t.calls[function] }

// prepare notes the functions that are called, and makes each turn of a loop count.
func (t *Template) prepare(node parse.Node) {
	var branch *parse.BranchNode
	switch node := node.(type) {
	case *parse.IdentifierNode:
		t.calls[node.Ident] = true
	case *parse.ListNode:
		for _, child := range node.Nodes {
			t.prepare(child)
		}
	case *parse.ActionNode:
		t.prepare(node.Pipe)
	case *parse.ChainNode:
		t.prepare(node.Node)
	case *parse.TemplateNode:
		if node.Pipe != nil {
			t.prepare(node.Pipe)
		}
	case *parse.PipeNode:
		before := len(t.pipes)
		for _, command := range node.Cmds {
			for _, argument := range command.Args {
				t.prepare(argument)
			}
		}
		t.hasLongAction = t.hasLongAction || len(t.pipes)-before > maxUncheckedPipes
		t.pipes = append(t.pipes, node)
	case *parse.IfNode:
		branch = &node.BranchNode
	case *parse.WithNode:
		branch = &node.BranchNode
	case *parse.RangeNode:
		branch = &node.BranchNode
		countSteps(node.List)
	}
	if branch != nil {
		t.prepare(branch.Pipe)
		t.prepare(branch.List)
		if branch.ElseList != nil {
			t.prepare(branch.ElseList)
		}
	}
}

// checkLongActions passes the value of each pipe through valueCheck where the checks between actions are not enough:
// an action holds the values of all its parentheses at once, and a mutator enlarges every value that holds its map.
// Other templates skip this, as it costs a copy of the template for each run.
func (t *Template) checkLongActions() {
	if t.hasLongAction || slices.ContainsFunc(mutators, t.Calls) {
		t.calls[valueCheck] = true
		for _, pipe := range t.pipes {
			check := parse.NewIdentifier(valueCheck).SetPos(pipe.Pos)
			pipe.Cmds = append(pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pipe.Pos, Args: []parse.Node{check}})
		}
	}
	t.pipes = nil
}

// countSteps puts an empty write before the list and each of its actions: only its writer can stop a template.
func countSteps(list *parse.ListNode) {
	step := &parse.TextNode{NodeType: parse.NodeText}
	nodes := []parse.Node{step}
	for _, node := range list.Nodes {
		if node.Type() != parse.NodeText && nodes[len(nodes)-1].Type() != parse.NodeText {
			nodes = append(nodes, step)
		}
		nodes = append(nodes, node)
	}
	list.Nodes = nodes
}

// Render runs the template over data, which it leaves unchanged if that is JSON as maps and lists.
// For this run, functions replace those of the same name; it may be nil.
func (t *Template) Render(data any, functions Functions) ([]byte, error) {
	var out output
	parsed := t.parsed
	if len(functions) > 0 || t.Calls(valueCheck) {
		var err error
		if parsed, err = parsed.Clone(); err != nil {
			return nil, err
		}
		parsed.Funcs(functions).Funcs(Functions{valueCheck: out.checkValue})
	}
	if slices.ContainsFunc(mutators, t.Calls) {
		data = copyOf(data)
	}
	if err := parsed.Execute(&out, data); err != nil {
		return nil, withoutPrefix(err)
	}
	return out.text.Bytes(), nil
}

// RenderJSON is Render for a template that gives one YAML document. Empty output gives null.
func (t *Template) RenderJSON(data any, functions Functions) ([]byte, error) {
	text, err := t.Render(data, functions)
	if err != nil {
		return nil, err
	}
	if estimateYAMLItems(text) > maxYAMLItems {
		return nil, errYAMLItems
	}
	if err := yamldoc.CheckAliases(text); err != nil {
		return nil, fmt.Errorf("its output: %w", err)
	}
	switch documents, err := jsonDocuments(text); {
	case err != nil:
		return nil, fmt.Errorf("its output is not YAML: %w; check the indentation, and pass text through Quote", err)
	case len(documents) > 1:
		return nil, fmt.Errorf("its output has %d documents; make it give one", len(documents))
	case len(documents) == 1:
		return documents[0], nil
	}
	return []byte("null"), nil
}

// estimateYAMLItems returns an upper bound, by counting the punctuation that each item needs.
func estimateYAMLItems(text []byte) int {
	count := 0
	for _, mark := range []string{",", "[", "{", ": ", ":\n", "- ", "-\n", "? "} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

// jsonDocuments leaves out the empty ones.
func jsonDocuments(text []byte) ([][]byte, error) {
	var documents [][]byte
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); ; {
		part, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err == nil {
			part, err = yaml.YAMLToJSON(part)
		}
		if err != nil {
			return nil, err
		}
		if string(part) != "null" {
			documents = append(documents, part)
		}
	}
}

// mutators are Sprig's functions that write to an argument.
var mutators = []string{"set", "unset", "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite"}

func copyOf(value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, item := range value {
			copied[key] = copyOf(item)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = copyOf(item)
		}
		return copied
	}
	return value
}

func withoutPrefix(err error) error { return errors.New(strings.TrimPrefix(err.Error(), "template: ")) }

type output struct {
	text   bytes.Buffer
	budget budget.Budget
}

func (o *output) checkValue(value any) (any, error) {
	return value, cmp.Or(o.budget.LargeStep(), budget.CheckSize(value))
}

func (o *output) Write(text []byte) (int, error) {
	if err := o.budget.LargeStep(); err != nil {
		return 0, err
	}
	if o.text.Len()+len(text) > maxBytes {
		return 0, errOutputLimit
	}
	return o.text.Write(text)
}
