package load

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	archtarget "linkonce/internal/arch/target"
	"linkonce/internal/finding"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/filekind"
	"linkonce/internal/load/linklist"
	"linkonce/internal/load/stale"
	"linkonce/internal/object"
)

// recipesFor returns the build systems' lists that may have made a file.
func (o *opener) recipesFor(file *object.File) []buildtree.Match {
	find := o.finder.ForObject
	if file.Linked() {
		find = o.finder.ForImage
	}
	return slices.DeleteFunc(find(file.Path), func(m buildtree.Match) bool {
		return m.Arch != "" && archtarget.Named(m.Arch) != file.Arch
	})
}

// addRecipe adds the inputs from the build system's list for the binary.
func (o *opener) addRecipe(d *draft) {
	recipe := o.chooseRecipe(d)
	if recipe == nil {
		return
	}
	entries, list := o.readRecipe(recipe)
	if o.noteRecipe(list); d.owner == finding.ReadyMade {
		d.owner = finding.Own
	}
	if len(entries) > 0 { // else the objects are still to be looked for
		d.recipe = recipe
	}
	o.noteUnfound(list.Unfound, d.Binary)
	d.place.Move = cmp.Or(list.Move, d.place.Move)
	o.merge(d, o.inputsOf(d, entries), o.shown(recipe.File))
}

// noteUnfound says which libraries of a command are nowhere, unless a binary shows that they were dynamic ones.
func (o *opener) noteUnfound(libraries []string, binaries ...*object.File) {
	if len(libraries) == 0 || len(binaries) == 0 {
		return
	}
	var needs []object.Need
	for _, binary := range binaries {
		if dynamic, err := binary.Dynamic(); err == nil {
			needs = append(needs, dynamic.Needs...)
		}
	}
	for _, name := range libraries {
		if !slices.ContainsFunc(needs,
			func(n object.Need) bool { return strings.HasPrefix(filepath.Base(n.Name), name) }) {
			o.lack(name, "a link command names this library, but it is in none of the folders searched")
		}
	}
}

// chooseRecipe takes the list that is the binary's by its place, or else the one whose objects it holds most of.
func (o *opener) chooseRecipe(d *draft) (best *buildtree.Recipe) {
	matches := o.recipesFor(d.Binary)
	if len(matches) == 1 && matches[0].Certain {
		return matches[0].Recipe
	}
	var bestScore, bestCount int
	for _, match := range matches {
		entries, _ := o.readRecipe(match.Recipe)
		o.store.load(sourcesOf(entries)...)
		files := filesOf(targetOf(d.Binary).of(candidatesIn(entries)))
		if slices.Contains(files, d.Binary) {
			continue
		}
		score := scoreOf(d.judge.Check(o.pool, files), match.Certain)
		// A prelinked object and the objects in it can score alike, and the binary was made of the former.
		if score > bestScore || score == bestScore && len(files) < bestCount {
			best = match.Recipe
			bestScore, bestCount = score, len(files)
		}
	}
	return best
}

// scoreOf counts the functions that speak for a list. One found only by name must fit for the most part.
func scoreOf(verdicts []stale.Verdict, certain bool) int {
	var functions, balance int
	for _, verdict := range verdicts {
		functions += verdict.Matched
		if verdict.Present() {
			balance++
		} else if verdict.Against() || verdict.State == stale.Absent {
			balance--
		}
	}
	if certain {
		return functions + 1
	}
	return functions * min(max(balance, 0), 1)
}

// noteRecipe records what could not be read of a list that is a link's own.
func (o *opener) noteRecipe(list *linklist.List) {
	o.noteList(list)
	for _, each := range list.Faults {
		kind := finding.Damaged
		// A step of Ninja may be any shell command, which need not be damaged to be unreadable.
		if errors.Is(each.Err, fs.ErrNotExist) || filekind.IsUnreadable(each.Err) ||
			filepath.Ext(each.Path) == ".ninja" {
			kind = finding.Gone
		}
		o.leaveOut(fault(kind, o.shown(each.Path), "%v", each.Err), finding.Own)
	}
}

func (o *opener) readRecipe(recipe *buildtree.Recipe) ([]entry, *linklist.List) {
	list, err := recipe.Read()
	if err != nil {
		return nil, &linklist.List{Faults: []linklist.Fault{{Path: recipe.File, Err: err}}}
	}
	return o.entriesOf(list, func(input *linklist.Input) string {
		relative, inside := buildtree.Within(o.working, input.Path)
		switch {
		case inside && (input.Path != input.Name || input.Searched):
			return relative
		case filepath.IsAbs(input.Name):
			return filepath.Clean(input.Path)
		}
		return input.Name
	}), list
}

// inputsOf loads discovered entries, and returns their objects for the draft's architecture.
func (o *opener) inputsOf(d *draft, entries []entry) []candidate {
	o.load(entries)
	d.unread = append(d.unread, gapsIn(entries)...)
	found := slices.DeleteFunc(candidatesIn(entries), func(c candidate) bool { return c.file == d.Binary })
	o.reportOtherTargets(found, map[target][]*draft{targetOf(d.Binary): {d}}, d.Binary)
	return targetOf(d.Binary).of(found)
}

// merge adds discovered objects, in link order, to those that the draft has. One that is there under another path,
// or as another build of itself, is not added again.
func (o *opener) merge(d *draft, found []candidate, origin string) {
	index := map[*object.File]int{}
	for i, c := range d.candidates {
		index[c.file] = i
	}
	var extra []candidate
	matched := map[*object.File]bool{}
	for _, c := range found {
		if i, known := index[c.file]; known {
			matched[c.file] = true
			d.candidates[i].lazy = d.candidates[i].lazy && c.lazy
		} else {
			extra = append(extra, c)
		}
	}
	unmatched := slices.DeleteFunc(slices.Clone(d.candidates), func(c candidate) bool { return matched[c.file] })
	if extra = withoutCopies(extra, unmatched); len(extra) == 0 {
		return
	}
	d.origins = append(d.origins, origin)
	if len(unmatched) > 0 || len(extra)+len(d.candidates) < len(found) {
		d.candidates = append(d.candidates, extra...)
		return
	}
	for i, c := range found { // it has them all, so it knows their order
		if j, known := index[c.file]; known {
			found[i] = d.candidates[j]
		}
	}
	d.candidates = found
}

// withoutCopies drops the objects that repeat a known one: by a strong definition, of which a link has only one,
// or lacking any by their name.
func withoutCopies(extra, known []candidate) []candidate {
	if len(extra) == 0 || len(known) == 0 {
		return extra
	}
	owners := ownersOf(known)
	names := map[string]bool{}
	for _, c := range known {
		names[filepath.Base(c.file.Name)] = true
	}
	return slices.DeleteFunc(extra, func(c candidate) bool {
		strong := false
		for i := range c.file.Symbols {
			if s := &c.file.Symbols[i]; isStrong(s) {
				if owners[s.Name] != nil {
					return true
				}
				strong = true
			}
		}
		return !strong && names[filepath.Base(c.file.Name)]
	})
}

// ownersOf maps the strong definitions of the objects that are surely loaded to those objects.
func ownersOf(candidates []candidate) map[string]*object.File {
	owners := map[string]*object.File{}
	for _, c := range candidates {
		for i := range c.file.Symbols {
			if s := &c.file.Symbols[i]; !c.lazy && (isStrong(s) || s.Is(object.Demoted)) {
				owners[s.Name] = c.file
			}
		}
	}
	return owners
}

func isStrong(s *object.Symbol) bool { return s.Binding == object.Global && s.Defined() }
