package load

import (
	"path/filepath"
	"slices"

	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/link/order"
	"linkonce/internal/load/stale"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// selection works out which archive members a linker loaded. Lists do not always say which archives were forced,
// so the binary comes first: a member was loaded if the binary has a definition that only it can have supplied.
// The linker's own search then adds the members that left no trace, and decides between those that look alike.
type selection struct {
	*draft
	verdicts []stale.Verdict
	uses     [][]link.Use // for each candidate
	provider []int32      // by the number of a name, the first member that defines it, plus one
	// contested says that two members have a strong definition of one name, so that their order matters.
	contested bool

	loaded []bool
	roles  []link.Role // by the number of a name, what the loaded candidates do with it
	needed []uint32
}

// selectMembers says which candidates were loaded, and notes in the draft the definitions that were passed over.
func selectMembers(pool *work.Pool, d *draft, verdicts []stale.Verdict) []bool {
	s := &selection{draft: d, verdicts: verdicts, uses: make([][]link.Use, len(d.candidates))}
	d.Shadowed, d.Archives, d.Specializations = nil, nil, nil
	if !slices.ContainsFunc(d.candidates, func(c candidate) bool { return c.lazy }) {
		return slices.Repeat([]bool{true}, len(d.candidates))
	}
	s.offer(pool)
	s.start()
	if d.judge != nil {
		members := s.likeliestFirst()
		s.loadEvident(members, stale.Verdict.Present)
		s.loadEvident(members, func(v stale.Verdict) bool { return !v.Against() })
		s.loadEvident(members, func(stale.Verdict) bool { return true })
	}
	s.search()
	if d.judge != nil {
		s.loadLinkOnceOnly()
		s.search()
	}
	s.noteShadowed()
	return s.loaded
}

// offer numbers the members' names, and then looks up those of the other objects among them.
func (s *selection) offer(pool *work.Pool) {
	for _, lazy := range []bool{true, false} {
		number := s.Names.Known
		if lazy {
			number = s.Names.Enter
		}
		pool.Each(len(s.candidates), func(_, i int) {
			if c := s.candidates[i]; c.lazy == lazy {
				s.uses[i] = number(c.file, link.Needs|link.Defines)
			}
		})
	}
	s.provider = make([]int32, s.Names.Count())
	s.roles = make([]link.Role, len(s.provider))
	for i, c := range slices.Backward(s.candidates) {
		for _, u := range s.uses[i] {
			if c.lazy && u.Role != link.Needs {
				s.provider[u.Name] = int32(i + 1)
				s.contested = s.contested || s.roles[u.Name]&u.Role == link.Strong
				s.roles[u.Name] |= u.Role
			}
		}
	}
}

// offered returns the number of a name that a member defines.
func (s *selection) offered(name string) (uint32, bool) {
	number, known := s.Names.Number(name)
	return number, known && int(number) < len(s.provider) && s.provider[number] != 0
}

func (s *selection) isDefined(name uint32) bool { return s.roles[name]&link.Defines != 0 }

func (s *selection) symbolOf(candidate int, u link.Use) *object.Symbol {
	return &s.candidates[candidate].file.Symbols[u.Symbol]
}

// start forgets all but the objects that every linker loads.
func (s *selection) start() {
	s.loaded = make([]bool, len(s.candidates))
	clear(s.roles)
	s.needed = nil
	for i, c := range s.candidates {
		if !c.lazy {
			s.load(i)
		}
	}
}

func (s *selection) load(candidate int) {
	s.loaded[candidate] = true
	for _, u := range s.uses[candidate] {
		s.note(u.Name, u.Role)
	}
}

func (s *selection) note(name uint32, role link.Role) {
	if role == link.Needs && s.roles[name] == 0 && s.provider[name] != 0 {
		s.needed = append(s.needed, name)
	}
	s.roles[name] |= role
}

// likeliestFirst orders the members so that, of two that the binary cannot tell apart, the linker's choice wins.
func (s *selection) likeliestFirst() []int {
	var predicted, others []int
	if s.contested {
		s.search()
		defer s.start()
	}
	for i, c := range s.candidates {
		if c.lazy && s.loaded[i] {
			predicted = append(predicted, i)
		} else if c.lazy {
			others = append(others, i)
		}
	}
	return append(predicted, others...)
}

// loadEvident loads the members whose strong definitions the binary has from nowhere else.
func (s *selection) loadEvident(members []int, eligible func(stale.Verdict) bool) {
	for _, i := range members {
		if s.loaded[i] || !eligible(s.verdicts[i]) {
			continue
		}
		present := s.verdicts[i].Present()
		if slices.ContainsFunc(s.uses[i], func(u link.Use) bool {
			// Where a link-once copy is loaded, the name proves nothing, but the member's own code does.
			open := !s.isDefined(u.Name) || present && s.roles[u.Name]&link.Strong == 0 && s.verdicts[i].Matched > 1
			return u.Role == link.Strong && open && (present && s.judge.Stripped || s.judge.Defines(s.symbolOf(i, u)))
		}) {
			s.load(i)
		}
	}
}

// search loads members for the names that are still undefined, as the link's linker does.
func (s *selection) search() {
	if entry, offered := s.offered("main"); offered && s.needsMain() {
		s.note(entry, link.Needs)
	}
	if s.judge != nil {
		for imported := range s.judge.Imports() {
			if name, offered := s.offered(imported); offered {
				s.note(name, link.Constant) // a dynamic library has defined it
			}
		}
	}
	if s.contested && order.SearchesOnce(s.Inputs) {
		s.searchInTurn()
	}
	// The other linkers take the first member that has a name. So does a group of archives, on a later round.
	for ; len(s.needed) > 0; s.needed = s.needed[1:] {
		if name := s.needed[0]; !s.isDefined(name) {
			s.load(int(s.provider[name] - 1))
		}
	}
}

// needsMain reports whether start-up code, which lists leave out, can have asked for main.
func (s *selection) needsMain() bool {
	return s.judge == nil || s.judge.IsExecutable() &&
		(s.judge.Stripped || s.judge.Defines(&object.Symbol{Name: "main"}))
}

// searchInTurn goes through the archives once, and takes from each what is undefined by then.
func (s *selection) searchInTurn() {
	for _, archive := range s.archives() {
		for progress := true; progress; {
			progress = false
			for _, i := range archive {
				if !s.loaded[i] && slices.ContainsFunc(s.uses[i], s.supplies) {
					s.load(i)
					progress = true
				}
			}
		}
	}
}

func (s *selection) supplies(u link.Use) bool {
	return u.Role != link.Needs && s.roles[u.Name] == link.Needs
}

// loadLinkOnceOnly loads the forced members that have no strong definition to show it.
func (s *selection) loadLinkOnceOnly() {
	for i, uses := range s.uses {
		lacking := func(u link.Use) bool {
			return u.Role != link.Needs && !s.isDefined(u.Name) && s.judge.Defines(s.symbolOf(i, u))
		}
		isStrong := func(u link.Use) bool { return u.Role == link.Strong }
		if !s.loaded[i] && !slices.ContainsFunc(uses, isStrong) && slices.ContainsFunc(uses, lacking) {
			s.load(i)
		}
	}
}

// libraryOf names a candidate's library, or returns "". Objects between --start-lib and --end-lib go by their folder.
func libraryOf(c candidate) string {
	switch {
	case c.source.archive:
		return c.source.name
	case c.lazy:
		return filepath.Dir(c.source.name) + "/"
	}
	return ""
}

// archives returns the candidates of each library.
func (s *selection) archives() (archives [][]int) {
	index := map[string]int{}
	for i, c := range s.candidates {
		name := libraryOf(c)
		if name == "" {
			continue
		}
		if _, known := index[name]; !known {
			index[name] = len(archives)
			archives = append(archives, nil)
		}
		archives[index[name]] = append(archives[index[name]], i)
	}
	return archives
}

func (s *selection) noteShadowed() {
	for i, c := range s.candidates {
		if s.loaded[i] {
			continue
		}
		for _, u := range s.uses[i] {
			if u.Role != link.Strong {
				continue
			}
			unloaded := link.Copy{File: c.file, Symbol: s.symbolOf(i, u)}
			if s.isDefined(u.Name) {
				s.Shadowed = append(s.Shadowed, unloaded)
			}
			if cxxname.MayBeTemplate(unloaded.Symbol.Name) {
				s.Specializations = append(s.Specializations, unloaded)
			}
		}
	}
	if len(s.Shadowed) == 0 {
		return
	}
	for _, members := range s.archives() {
		archive := &link.Archive{Name: libraryOf(s.candidates[members[0]])}
		for _, i := range members {
			archive.Members = append(archive.Members, s.candidates[i].file)
		}
		s.Archives = append(s.Archives, archive)
	}
}
