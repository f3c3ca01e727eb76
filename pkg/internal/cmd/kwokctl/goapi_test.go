package kwokctl

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// goAPI has the lines that describe gives for the exported names below a directory of the module.
// It reads only their syntax, as checking their types would compile Kubernetes.
func goAPI(t *testing.T, root string, describe func(*ast.File) []string) sets.Set[string] {
	const module = "../../../.."
	lines := sets.New[string]()
	testutil.NoError(t, fs.WalkDir(os.DirFS(module), root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "internal" || entry.Name() == "testdata":
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(module, name), nil, 0)
		if err == nil && ast.FileExports(file) {
			for _, line := range describe(file) {
				lines.Insert(fmt.Sprintf("go %s %s", path.Dir(name), line))
			}
		}
		return err
	}))
	return lines
}

// yamlFields keeps the fields of a file's structs, without the lists and metadata that every kind has.
func yamlFields(file *ast.File) []string {
	return slices.DeleteFunc(exports(file), func(line string) bool {
		words := strings.Fields(line)
		return words[0] != "field" || strings.HasSuffix(words[1], "List") || words[3] == "metav1.TypeMeta" || words[3] == "metav1.ObjectMeta"
	})
}

func exports(file *ast.File) (lines []string) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if receiver := typeList(node.Recv); receiver == "" || ast.IsExported(strings.TrimPrefix(receiver, "*")) {
				lines = append(lines, fmt.Sprintf("func (%s).%s(%s) (%s)", receiver, node.Name, typeList(node.Type.Params), typeList(node.Type.Results)))
			}
		case *ast.ValueSpec:
			for _, name := range node.Names {
				lines = append(lines, "value "+name.Name)
			}
		case *ast.TypeSpec:
			lines = append(lines, typeLines(node)...)
		default:
			return true
		}
		return false
	})
	return lines
}

// typeLines names each field's JSON key too, which is its name in users' files.
func typeLines(spec *ast.TypeSpec) []string {
	structure, isStruct := spec.Type.(*ast.StructType)
	if !isStruct {
		return []string{fmt.Sprintf("type %s %s", spec.Name, types.ExprString(spec.Type))}
	}
	lines := []string{fmt.Sprintf("type %s struct", spec.Name)}
	for _, field := range structure.Fields.List {
		line := fmt.Sprintf("field %s %v %s", spec.Name, field.Names, types.ExprString(field.Type))
		if field.Tag != nil {
			key, _, _ := strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ",")
			line = strings.TrimSpace(line + " " + key)
		}
		lines = append(lines, line)
	}
	return lines
}

// typeList leaves out the parameters' names, which callers do not see.
func typeList(fields *ast.FieldList) string {
	var list []string
	if fields != nil {
		for _, field := range fields.List {
			list = append(list, slices.Repeat([]string{types.ExprString(field.Type)}, max(len(field.Names), 1))...)
		}
	}
	return strings.Join(list, ", ")
}
