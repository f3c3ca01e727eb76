package command

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Hooks within words have the form $(<FILE), which reaches the handler of
// files without a subshell and leaves $? alone. These start the files' names.
const (
	valueFile   = "value "
	patternFile = "pattern "
	numberFile  = "number "
	pipeFile    = "pipe "
)

// maxReplacement bounds by how much ${NAME//PATTERN/TEXT} multiplies a value.
const maxReplacement = 16

func hookPart(name string, rest ...syntax.WordPart) syntax.WordPart {
	file := quoted(hookMark + name)
	file.Parts = append(file.Parts, rest...)
	return &syntax.CmdSubst{Stmts: []*syntax.Stmt{{Redirs: []*syntax.Redirect{{Op: syntax.RdrIn, Word: file}}}}}
}

func (r *rewriter) inspectParameter(parameter *syntax.ParamExp) {
	// An indirect expansion reads a variable that no hook has seen.
	if r.refuseIf(parameter.Param == nil || parameter.Excl && !allElements(parameter.Index)); r.refused {
		return
	}
	parameter.Param.Value = ourName(parameter.Param.Value)
	if replace := parameter.Repl; replace != nil {
		r.patterns[replace.Orig] = true
		if replace.With != nil && (replace.All || parameter.Index != nil || !syntax.ValidName(parameter.Param.Value)) {
			text, ok := constant(replace.With)
			r.refuseIf(!ok || len(text) > maxReplacement)
		}
	}
	if expansion := parameter.Exp; expansion != nil {
		switch expansion.Op {
		case syntax.OtherParamOps:
			r.refused = true
		case syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix,
			syntax.UpperFirst, syntax.UpperAll, syntax.LowerFirst, syntax.LowerAll:
			r.patterns[expansion.Word] = true
		}
	}
}

func allElements(index syntax.ArithmExpr) bool {
	word, ok := index.(*syntax.Word)
	return ok && (word.Lit() == "@" || word.Lit() == "*")
}

// meterWord puts a hook before each variable in a word, and after braces.
func (r *rewriter) meterWord(node syntax.Node) {
	if assign, ok := node.(*syntax.Assign); ok && assign.Append && assign.Name != nil && assign.Value != nil {
		assign.Value.Parts = append(assign.Value.Parts, hookPart(valueFile+assign.Name.Value))
	}
	word, ok := node.(*syntax.Word)
	if !ok {
		return
	}
	kind := valueFile
	if r.patterns[word] {
		kind = patternFile
		r.refuseIf(len(word.Parts) > 0 && word.End().Offset()-word.Pos().Offset() > maxPattern)
	}
	var parts []syntax.WordPart
	braces := false
	for _, part := range word.Parts {
		inner := []syntax.WordPart{part}
		switch part := part.(type) {
		case *syntax.DblQuoted:
			inner = part.Parts
		case *syntax.Lit:
			braces = braces || strings.Contains(part.Value, "{")
		}
		for _, part := range inner {
			if parameter, ok := part.(*syntax.ParamExp); ok {
				parts = append(parts, hookPart(kind+parameter.Param.Value))
			}
		}
		parts = append(parts, part)
	}
	if braces && r.fields[word] {
		// Each word that the braces make has the hook, and pays for itself.
		parts = append(parts, hookPart(valueFile))
	}
	word.Parts = parts
}

// checkArithmetic sends the operands of all arithmetic through follower.number.
func (r *rewriter) checkArithmetic(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.ArithmExp:
		node.X = r.checked(node.X)
	case *syntax.ArithmCmd:
		node.X = r.checked(node.X)
	case *syntax.LetClause:
		for i, expr := range node.Exprs {
			node.Exprs[i] = r.checked(expr)
		}
	case *syntax.CStyleLoop:
		node.Init, node.Cond, node.Post = r.checked(node.Init), r.checked(node.Cond), r.checked(node.Post)
	case *syntax.Assign:
		node.Index = r.checked(node.Index)
	case *syntax.ArrayElem:
		node.Index = r.checked(node.Index)
	case *syntax.ParamExp:
		if !allElements(node.Index) {
			node.Index = r.checked(node.Index)
		}
		if node.Slice != nil {
			node.Slice.Offset, node.Slice.Length = r.checked(node.Slice.Offset), r.checked(node.Slice.Length)
		}
	}
}

func (r *rewriter) checked(expr syntax.ArithmExpr) syntax.ArithmExpr {
	switch expr := expr.(type) {
	case *syntax.Word:
		if text := expr.Lit(); text != "" && strings.Trim(text, "0123456789") == "" {
			return expr
		}
		return &syntax.Word{Parts: []syntax.WordPart{hookPart(numberFile, expr.Parts...)}}
	case *syntax.ParenArithm:
		expr.X = r.checked(expr.X)
	case *syntax.UnaryArithm:
		if expr.Op == syntax.Inc || expr.Op == syntax.Dec {
			return r.afterChecking(expr.X, expr)
		}
		expr.X = r.checked(expr.X)
	case *syntax.BinaryArithm:
		expr.Y = r.checked(expr.Y)
		comparisons := []syntax.BinAritOperator{syntax.Eql, syntax.Neq, syntax.Leq, syntax.Geq}
		if strings.HasSuffix(expr.Op.String(), "=") && !slices.Contains(comparisons, expr.Op) {
			return r.afterChecking(expr.X, expr)
		}
		expr.X = r.checked(expr.X)
	}
	return expr
}

// afterChecking is for an assignment, whose target must stay a name.
func (r *rewriter) afterChecking(target, assignment syntax.ArithmExpr) syntax.ArithmExpr {
	word, ok := target.(*syntax.Word)
	r.refuseIf(!ok || !syntax.ValidName(word.Lit()) || ourName(word.Lit()) != word.Lit())
	return &syntax.BinaryArithm{Op: syntax.Comma, X: r.checked(target), Y: assignment}
}
