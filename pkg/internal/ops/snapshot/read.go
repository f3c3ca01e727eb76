package snapshot

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
)

// The first and last lines of our files. They are comments, so other tools ignore them.
const (
	header  = "# kwokctl snapshot: whole only if it ends with the end mark"
	trailer = "# end of kwokctl snapshot"
)

var errTruncated = errors.New("the file is cut short")

// chunk is the text of one YAML document.
type chunk struct {
	text []byte
	line int
	// marked is true between our header and trailer.
	marked bool
}

// decompress detects gzip and UTF-16 by the first bytes, and returns UTF-8 text.
func decompress(file io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(file)
	var text io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if text, err = gzip.NewReader(buffered); err != nil {
			return nil, readError(err, 1)
		}
	}
	return transform.NewReader(text, unicode.BOMOverride(encoding.UTF8Validator)), nil
}

// chunks splits text at its document separators, holding one document at a time. It stops after an error.
func chunks(text io.Reader) iter.Seq2[chunk, error] {
	return func(yield func(chunk, error) bool) {
		lines := bufio.NewScanner(text)
		lines.Buffer(nil, yamldoc.MaxSize)
		lines.Split(linesWithEnds)
		current, number, open := chunk{line: 1}, 0, false
		for lines.Scan() && lines.Err() == nil {
			number++
			line := lines.Bytes()
			switch bare := bytes.TrimRight(line, " \t\r\n"); {
			case string(bare) == header && open:
				yield(chunk{}, fmt.Errorf("%w: line %d starts another snapshot before the first has ended", errTruncated, number))
				return
			case string(bare) == header, string(bare) == trailer:
				open = string(bare) == header
				continue
			case string(bare) == "---", bytes.HasPrefix(bare, []byte("--- ")):
				if !yield(current, nil) {
					return
				}
				current = chunk{text: current.text[:0], line: number, marked: open}
			}
			if current.text = append(current.text, line...); len(current.text) > yamldoc.MaxSize {
				yield(chunk{}, readError(bufio.ErrTooLong, current.line))
				return
			}
		}
		switch {
		case lines.Err() != nil && !errors.Is(lines.Err(), io.EOF):
			yield(chunk{}, readError(lines.Err(), max(number, 1)))
		case open:
			yield(chunk{}, fmt.Errorf("%w: its last line should be %q; copy or save it again", errTruncated, trailer))
		case !current.marked && endsMidLine(current.text):
			yield(chunk{}, fmt.Errorf("%w: it ends in the middle of line %d; copy it again, or if it is whole, end it with a newline", errTruncated, number))
		default:
			yield(current, nil)
		}
	}
}

func linesWithEnds(data []byte, atEOF bool) (int, []byte, error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end+1], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// endsMidLine is false for JSON, where truncation is a parse error anyway.
func endsMidLine(text []byte) bool {
	return len(text) > 0 && text[len(text)-1] != '\n' && !isJSON(text)
}

func isJSON(text []byte) bool { return bytes.HasPrefix(bytes.TrimLeft(text, "- \t\r\n"), []byte("{")) }

func readError(err error, line int) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: its gzip stream has no end; copy or save it again", errTruncated)
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return fmt.Errorf("near line %d: not UTF-8 text; if this is a piped or compressed etcd snapshot, name the plain file", line)
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("the document near line %d is larger than the limit of %d MiB; put --- between its objects", line, yamldoc.MaxSize>>20)
	}
	return err
}

// objects returns the JSON of each object in the chunk: none, one, or those of a List.
func (c chunk) objects() ([][]byte, error) {
	// yamldoc parses three times, so use it only for aliases, lists, JSON and errors.
	if !mayHaveAlias(c.text) && !isJSON(c.text) && !bytes.Contains(c.text, []byte("\n...")) {
		data, err := yaml.YAMLToJSONStrict(c.text)
		if err == nil && data[0] == '{' && !bytes.Contains(data, []byte(`List"`)) {
			return [][]byte{data}, nil
		}
	}
	// With its separator, JSON would be read as YAML, which lacks some of its escapes.
	bare := bytes.TrimPrefix(c.text, []byte("---"))
	documents, err := yamldoc.Read(fmt.Sprintf("the document that starts on line %d", c.line), bytes.NewReader(bare))
	var objects [][]byte
	for _, found := range documents {
		objects = append(objects, found.JSON)
	}
	return objects, err
}

func mayHaveAlias(text []byte) bool {
	return bytes.IndexByte(text, '*') >= 0 && bytes.IndexByte(text, '&') >= 0
}
