package snapshot

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
)

var errTruncated = errors.New("the file is cut short")

// chunk is the text of one YAML document.
type chunk struct {
	text []byte
	line int
	// marked is true between our header and trailer.
	marked bool
	// marks are those that the file has had up to the chunk's end.
	marks Marks
}

// Document is one object of a file.
type Document struct {
	JSON []byte
	Line int
}

// Documents yields a file's objects, with their relative times counted from now, and fills in marks as it reads.
func Documents(file io.Reader, now time.Time, marks *Marks) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		text, err := decompress(file)
		if err != nil {
			yield(Document{}, err)
			return
		}
		clock := newRelativeTimes(now)
		for chunk, err := range chunks(text) {
			var objects [][]byte
			if err == nil {
				*marks = chunk.marks
				objects, err = chunk.objects()
			}
			if err != nil {
				yield(Document{}, err)
				return
			}
			for _, data := range objects {
				if !yield(Document{JSON: clock.fill(data), Line: chunk.line}, nil) {
					return
				}
			}
		}
	}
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
			case open && bytes.HasPrefix(bare, []byte("# ")):
				current.marks.read(string(bare))
			case string(bare) == "---", bytes.HasPrefix(bare, []byte("--- ")):
				if !yield(current, nil) {
					return
				}
				current = chunk{text: current.text[:0], line: number, marked: open, marks: current.marks}
			}
			if current.text = append(current.text, line...); len(current.text) > yamldoc.MaxSize {
				yield(chunk{}, readError(bufio.ErrTooLong, current.line))
				return
			}
		}
		switch {
		case lines.Err() != nil && !errors.Is(lines.Err(), io.EOF):
			yield(chunk{}, readError(lines.Err(), max(number, 1)))
		case open && current.marks.Content != Objects:
			yield(chunk{}, fmt.Errorf("%w: its last line should be %q; end the recorder or copy the file again, or if the recorder was killed, add that line", errTruncated, trailer))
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
