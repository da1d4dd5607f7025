package odr

import (
	"cmp"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
)

// A prebuilt library describes nothing. What its clients' debug information expects of it is compared with its code.

// CodeConflict is a class that a unit describes in one way, and that the code of another uses in another.
type CodeConflict struct {
	Layout     *facts.Layout
	Users      []*facts.Unit
	In         facts.Copy // the function or the table that shows it first
	InVirtuals bool
	Evidence   []string
	compare.Verdict
}

// Identity is that of a TypeConflict of the class.
func (c *CodeConflict) Identity() string { return cmp.Or(c.Layout.Stem, c.Layout.Text) }

// FollowsFrom reports whether the table starts with the virtual functions of a class that are in conflict themselves.
func (c *CodeConflict) FollowsFrom(base *TypeConflict) bool {
	return c.InVirtuals && base.Fault == compare.InVirtuals && base.Certainty >= c.Certainty &&
		slices.ContainsFunc(c.In.TablesOf(base.Variants[0].Key), func(t facts.Table) bool { return t.Copy == c.In })
}

// expectation is a function or a class that a unit describes, and has the code for from a prebuilt one.
type expectation struct {
	*facts.Expected
	spot          facts.Spot
	user, library *facts.Unit
	function      facts.Copy // unless it is a class
	callsMethods  bool       // the user calls a method of the class, so that it is the library's and no namesake
}

// expectations returns those of every unit. Each entry is decoded once, however many searches ask.
func expectations(s *meet.Scope, n *Notes) []expectation {
	if !hasPrebuilt(s) {
		return nil
	}
	return decodeExpectations(s, n, searchAll(s.Pool, n, s.Units, func(u *facts.Unit, _ *Notes) []expectation {
		return expectationsOf(s, u)
	}))
}

func decodeExpectations(s *meet.Scope, n *Notes, all []expectation) []expectation {
	spots := mapped(all, func(e expectation) facts.Spot { return e.spot })
	decoded, errs := facts.Expectations.Read(s.Pool, spots, s.Texts.Nesting)
	n.failed(errs...)
	for i := range all {
		all[i].Expected = decoded[i]
	}
	return filtered(all, func(e expectation) bool { return e.Expected != nil })
}

// isPrebuilt leaves out the libraries of the languages themselves, whose names change when their types do.
func isPrebuilt(u *facts.Unit) bool {
	return !u.IsRuntime && !u.Debug().HasTypes && (u.Symbols().HasC || u.Symbols().HasCXX)
}

func hasPrebuilt(s *meet.Scope) bool {
	return slices.ContainsFunc(slices.Concat(s.Compared(), s.Others), isPrebuilt)
}

func expectationsOf(s *meet.Scope, user *facts.Unit) (found []expectation) {
	if !user.HasDebugSections() || user.Symbols().HasSwift && !user.File.Linked() {
		return nil
	}
	functions := map[uint64]facts.Copy{}
	var libraries []*facts.Unit
	for name, defined := range user.Names() {
		if defined || cxxname.InStandard(name) {
			continue
		}
		library := s.Definer(user, name)
		if library == nil || library == user || library.Definition(name) == nil || !isPrebuilt(library) {
			continue
		}
		if !slices.Contains(libraries, library) {
			libraries = append(libraries, library)
		}
		functions[facts.NameKey(name)] = facts.Copy{Unit: library, Symbol: library.Definition(name)}
	}
	if len(libraries) == 0 {
		return nil
	}
	for _, e := range user.Debug().Externals {
		if f := functions[e.Name]; f.Unit != nil && e.IsFunction && e.Role&facts.Declares != 0 && f.IsCode() {
			found = append(found, expectation{spot: e.Spot, user: user, library: f.Unit, function: f})
		}
	}
	for _, t := range user.Debug().Types {
		calls := slices.ContainsFunc(implementers(s, user, t.Key), isPrebuilt)
		for _, library := range libraries {
			if !t.InC && (calls && library.Members(t.Key) != nil || library.TablesOf(t.Key) != nil) {
				found = append(found, expectation{spot: t.Spot, user: user, library: library, callsMethods: calls})
			}
		}
	}
	return found
}

// AgainstCode finds the classes whose members or virtual functions are not where a prebuilt library has them.
func AgainstCode(s *meet.Scope) (all Result[*CodeConflict]) {
	type subject struct {
		layout        *facts.Cells
		user, library *facts.Unit
	}
	hasMethods := map[subject]bool{}
	var subjects []subject
	accesses := map[subject][]compare.Access{}
	add := func(of subject, more ...compare.Access) {
		if _, known := accesses[of]; !known {
			subjects = append(subjects, of)
		}
		accesses[of] = append(accesses[of], more...)
	}
	for _, e := range expectations(s, &all.Notes) {
		if e.Class != nil {
			add(subject{e.Class, e.user, e.library}, methodsOf(e)...)
			hasMethods[subject{e.Class, e.user, e.library}] = e.callsMethods
		}
		for i, register := range e.Registers {
			if register.Pointee != nil {
				add(subject{register.Pointee, e.user, e.library}, compare.Access{Copy: e.function, Register: i})
			}
		}
	}
	for _, e := range destroyedBlindly(s, &all.Notes) {
		of := subject{e.Class, e.user, e.library}
		add(of, compare.Access{Copy: e.function})
		hasMethods[of] = true
	}
	found := search(s.Pool, subjects, func(of subject, n *Notes) *CodeConflict {
		c := &CodeConflict{Layout: of.layout.Layout, Users: []*facts.Unit{of.user}}
		if c.misfitsOneOf(tablesOf(of.library, c.Layout.Key)) {
			return c
		}
		var misfits []compare.Misfit
		c.Verdict, misfits = compare.WithAccesses(of.layout, !hasMethods[of], accesses[of])
		if n.note(c.Identity(), c.Verdict); !c.IsDifferent() {
			return nil
		}
		c.In, c.Evidence = misfits[0].Copy, mapped(misfits, func(m compare.Misfit) string { return m.Why })
		return c
	})
	all.add(found.Notes)
	all.Found = onePerClass(append(found.Found, declaredVirtuals(s, &all.Notes)...))
	return all
}

// misfitsOneOf reports whether a table has the layout's virtual functions in other slots, and keeps that verdict.
func (c *CodeConflict) misfitsOneOf(tables []facts.Table) bool {
	for _, table := range tables {
		if c.Verdict = compare.WithSlots(c.Layout, table); c.IsDifferent() {
			c.In, c.InVirtuals, c.Evidence = table.Copy, true, []string{c.Why}
			return true
		}
	}
	return false
}

// tablesOf leaves out the tables of a unit with debug information, which has its slots compared by that.
func tablesOf(u *facts.Unit, class uint64) []facts.Table {
	if !isPrebuilt(u) {
		return nil
	}
	return u.TablesOf(class)
}

// methodsOf returns the library's functions that get an object of a class. A symbol does not show whether a method is
// static, so only the constructors, the destructors and those that the client declares are known to.
func methodsOf(e expectation) (methods []compare.Access) {
	for _, symbol := range e.library.Members(e.Class.Key) {
		if !e.callsMethods || cxxname.Bare(symbol.Name) != symbol.Name {
			continue
		}
		registers := e.Class.Methods[symbol.Name]
		if name := cxxname.Parse(symbol.Name); name.Role == cxxname.Constructor || name.Role == cxxname.Destructor {
			// With a virtual base, a table of tables may come before the original.
			hasTables := slices.ContainsFunc(e.Class.Members, func(m facts.Member) bool { return m.Role > facts.Field })
			if registers = []int{0}; !hasTables && name.Signature().Copying &&
				slices.Equal(name.Signature().Parameters, []string{name.Class()}) {
				registers = []int{0, 1}
			}
		}
		for _, register := range registers {
			method := facts.Copy{Unit: e.library, Symbol: symbol}
			methods = append(methods, compare.Access{Copy: method, Register: register})
		}
	}
	return methods
}

// onePerClass keeps the surest conflict of each class, with the users of all.
func onePerClass(all []*CodeConflict) []*CodeConflict {
	slices.SortStableFunc(all, func(a, b *CodeConflict) int {
		return cmp.Or(cmp.Compare(a.Identity(), b.Identity()), cmp.Compare(b.Certainty, a.Certainty),
			cmp.Compare(a.In.Symbol.Name, b.In.Symbol.Name))
	})
	return mapped(groupBy(all, (*CodeConflict).Identity), func(ofOneClass []*CodeConflict) *CodeConflict {
		surest := ofOneClass[0]
		for _, c := range ofOneClass[1:] {
			if !slices.Contains(surest.Users, c.Users[0]) {
				surest.Users = append(surest.Users, c.Users[0])
			}
		}
		return surest
	})
}
