package linklist

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"linkonce/internal/load/filekind"
)

// maxScript is far above any script that stands for a library.
const maxScript = 1 << 20

var (
	scriptComment = regexp.MustCompile(`(?s)/\*.*?\*/`)
	scriptToken   = regexp.MustCompile(`"[^"]*"|[(){}]|[^\s(){},;"]+`)
	scriptCommand = regexp.MustCompile(
		`(?m)(^|[;)])\s*((INPUT|GROUP|OUTPUT_FORMAT|SEARCH_DIR|ENTRY|PROVIDE)\s*\(|(SECTIONS|VERSION|MEMORY)\s*\{)`)
)

// scriptAt returns the text of a GNU linker script without its comments, or "" if the file is something else.
func scriptAt(path string) string {
	if filepath.Ext(path) == ".o" { // spares opening each object of a long list
		return ""
	}
	if kind, _ := filekind.At(path); kind != filekind.Other {
		return ""
	}
	data, _ := filekind.ReadSmall(path, maxScript)
	return scriptIn(data)
}

func scriptIn(data []byte) string {
	if slices.Contains(data, 0) {
		return ""
	}
	if text := scriptComment.ReplaceAllString(string(data), " "); scriptCommand.MatchString(text) {
		return text
	}
	return ""
}

// ReadScript returns the inputs of the linker script at a path, such as glibc's libm.a, or nil if it is no script.
func ReadScript(path string) (*List, error) {
	if !IsInputName(path) || scriptAt(path) == "" {
		return nil, nil
	}
	return newExpander().interpret([]word{{text: path, place: &Place{}, found: path}})
}

// scriptWords returns what the INPUT and GROUP commands of a script name.
func scriptWords(text string) (names []string) {
	var braces, depth int // depth counts the parentheses of such a command
	tokens := scriptToken.FindAllString(text, -1)
	for i, token := range tokens {
		switch {
		case token == "{":
			braces++
		case token == "}":
			braces--
		case token == "(" && (depth > 0 || braces == 0 && i > 0 && (tokens[i-1] == "INPUT" || tokens[i-1] == "GROUP")):
			depth++
		case token == ")" && depth > 0:
			depth--
		case depth > 0 && token != "AS_NEEDED":
			names = append(names, strings.Trim(token, `"`))
		}
	}
	return names
}

// withoutScripts replaces each linker script among inputs by what it names.
func (c *command) withoutScripts(inputs []Input, depth int) ([]Input, error) {
	replaced := make([]Input, 0, len(inputs))
	for _, input := range inputs {
		text, known := c.scripts[input.Path]
		if !known && input.Found && filepath.Ext(input.Path) != ".o" {
			text = scriptAt(input.Path)
			c.scripts[input.Path] = text
		}
		if text == "" {
			replaced = append(replaced, input)
			continue
		}
		if err := c.enter(input.Name, depth); err != nil {
			return nil, err
		}
		c.included = append(c.included, input.Path)
		names := scriptWords(text)
		if err := c.spend(len(text)/16 + len(names)*(1+len(c.foldersFor(search{})))); err != nil {
			return nil, fmt.Errorf("%s: %w", input.Name, err)
		}
		named, err := c.withoutScripts(c.scriptInputs(input, names), depth+1)
		if err != nil {
			return nil, err
		}
		replaced = append(replaced, named...)
	}
	return replaced, nil
}

func (c *command) scriptInputs(script Input, names []string) (inputs []Input) {
	place := Place{Folders: slices.Concat([]string{filepath.Dir(script.Path), ""}, c.libraryDirs)}
	for _, name := range names {
		input := Input{Whole: script.Whole, Searched: script.Searched}
		if library, searched := strings.CutPrefix(name, "-l"); searched {
			input.Path, _ = c.findStatic(library, search{})
			input.Found = input.Path != ""
		} else if !isDynamicName(name) {
			input.Path, input.Found = place.Find(strings.TrimPrefix(name, "="))
		}
		if input.Name = input.Path; input.Path != "" {
			inputs = append(inputs, input)
		}
	}
	return inputs
}
