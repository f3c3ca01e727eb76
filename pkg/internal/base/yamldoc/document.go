// Package yamldoc turns users' YAML and JSON files into documents.
package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size in bytes of the largest file that is read.
const MaxSize = 16 << 20

// Document is one object from a user's file.
type Document struct {
	// Source names the file, and the document's place in it if there are several.
	Source string
	// Kind and APIVersion are empty if the object has none.
	Kind, APIVersion string
	// JSON is the object as kubectl would send it.
	JSON []byte

	// root keeps what JSON loses: lines, and scalars as they were written.
	root *yamlv3.Node
	// rewritten is set if kustomize produced the document, so that root has neither the user's lines nor their scalars.
	rewritten bool
	stream    *stream
}

// ReadPath reads a file, or builds a directory as a kustomization.
// The error for a missing path matches fs.ErrNotExist.
func ReadPath(path string) ([]Document, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return build(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return Read(path, file)
}

// Read reads a stream of YAML documents or one JSON object, in UTF-8 or in UTF-16 with a byte-order mark. It skips
// empty documents and unpacks lists. name identifies the stream in Source and in errors.
func Read(name string, r io.Reader) ([]Document, error) {
	text, err := readText(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	roots, file, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var documents []Document
	for i, root := range roots {
		var place []string
		if len(roots) > 1 {
			place = []string{fmt.Sprintf("document %d", i+1)}
		}
		unpacked, err := unpack(name, place, root)
		if err != nil {
			return nil, err
		}
		documents = append(documents, unpacked...)
	}
	for i := range documents {
		documents[i].stream = file
	}
	return documents, nil
}

// ReadText reads a file that is not YAML yet, such as a template, with the limits and encodings of Read.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := readText(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// HasExtension reports whether a file is named as YAML or JSON.
func HasExtension(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// CheckAliases rejects aliases that expand past the limits, in text that another parser will read. It ignores other errors.
func CheckAliases(text []byte) error {
	if !bytes.Contains(text, []byte("&")) || !bytes.Contains(text, []byte("*")) {
		return nil
	}
	var counter expander
	for decoder := yamlv3.NewDecoder(bytes.NewReader(text)); ; {
		var document yamlv3.Node
		if decoder.Decode(&document) != nil {
			return nil
		}
		if err := counter.measure(&document, 0); err != nil {
			return err
		}
	}
}

func readLimited(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if len(data) > MaxSize {
		return nil, fmt.Errorf("larger than the limit of %d MiB; split it into several files", MaxSize>>20)
	}
	return data, err
}

func readText(r io.Reader) ([]byte, error) {
	text, err := readLimited(transform.NewReader(r, unicode.BOMOverride(encoding.UTF8Validator)))
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return nil, fmt.Errorf("line %d: not UTF-8 text; save the file as UTF-8", bytes.Count(text, []byte("\n"))+1)
	}
	return text, err
}

// parse returns the expanded root of each document that is not empty.
func parse(text []byte) ([]*yamlv3.Node, *stream, error) {
	var roots []*yamlv3.Node
	expander := expander{commented: map[*yamlv3.Node]yamlv3.Node{}}
	// After a carriage return, the parser gives a comment to the wrong node.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	// Files that were joined may each have had a byte-order mark.
	text = bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n"))
	decoder := yamlv3.NewDecoder(bytes.NewReader(withYAMLEscapes(text)))
	for {
		var document yamlv3.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, &stream{text: text, written: expander.commented}, nil
		} else if err != nil {
			return nil, nil, syntaxError(err)
		}
		root, err := expander.expand(document.Content[0], 0)
		if err != nil {
			return nil, nil, err
		}
		if !isNull(root) {
			roots = append(roots, root)
		}
	}
}

// withYAMLEscapes requotes the strings of a JSON text, as the YAML parser lacks some JSON escapes (surrogate pairs).
func withYAMLEscapes(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllFunc(text, func(literal []byte) []byte {
		var value string
		if err := json.Unmarshal(literal, &value); err != nil {
			return literal
		}
		return strconv.AppendQuote(nil, value)
	})
}

func syntaxError(err error) error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case strings.HasSuffix(cause, "cannot start any token"):
		cause += "; indent with spaces, not tabs, remove any ``` fence, and quote a value that starts with @, % or `"
	case strings.HasSuffix(cause, "control characters are not allowed"):
		cause += "; save the file as UTF-8 text"
	case strings.HasSuffix(cause, "expected <document start>"):
		cause += "; put --- between objects"
	}
	return fmt.Errorf("not valid YAML or JSON: %s", cause)
}

// unpack returns the object at root, or the objects in it if it is a list.
func unpack(name string, place []string, root *yamlv3.Node) ([]Document, error) {
	source := name
	if len(place) > 0 {
		source += " (" + strings.Join(place, ", ") + ")"
	}
	if root.Kind != yamlv3.MappingNode {
		return nil, fmt.Errorf("%s: line %d: want an object with a kind, found %s", source, root.Line, describeNode(root))
	}
	kind, items := child(root, "kind").Value, child(root, "items")
	if kind == "List" && isNull(items) {
		return nil, nil
	}
	if !strings.HasSuffix(kind, "List") || items.Kind != yamlv3.SequenceNode {
		data, err := toJSON(root)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		return []Document{{Source: source, Kind: kind, APIVersion: child(root, "apiVersion").Value, JSON: data, root: root}}, nil
	}
	var documents []Document
	for i, item := range items.Content {
		unpacked, err := unpack(name, append(place, fmt.Sprintf("item %d", i+1)), item)
		if err != nil {
			return nil, err
		}
		documents = append(documents, unpacked...)
	}
	return documents, nil
}
