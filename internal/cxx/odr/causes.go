package odr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/dwarf/die"
)

// Site is where a unit has a definition or a declaration. Source is nil if that is not known.
type Site struct {
	Unit   *facts.Unit
	Source *die.Source
	Line   int
}

// SiteOf returns where a copy is written.
func SiteOf(c facts.Copy) Site {
	if d := c.Place(); d != nil {
		return Site{c.Unit, d.Source, int(d.Line)}
	}
	return Site{Unit: c.Unit}
}

// Site returns where the variant is defined.
func (v *TypeVariant) Site() Site { return Site{v.Units[0], v.Source, v.Line} }

func (s Site) text(texts *ctext.Reader) ctext.Text { return texts.Text(s.Unit.File, s.Source) }

// Setting is something in how two units were built that can explain a difference. It is empty if nothing can.
type Setting struct {
	Name string // the one macro or flag, as in "the macro NDEBUG", or "" if there are several to choose from
	Why  string // the evidence, as a clause
}

// maxSettings bounds the flags that a message lists.
const maxSettings = 4

// libraryModes are the macros that move the standard library's types to another namespace.
var libraryModes = []struct{ namespace, name, state string }{
	{"std::__debug::", "the macro _GLIBCXX_DEBUG", "_GLIBCXX_DEBUG is defined"},
	{"__gnu_debug::", "the macro _GLIBCXX_DEBUG", "_GLIBCXX_DEBUG is defined"},
	{"std::__1::", "the flag -stdlib", "libc++ is used"},
	{"std::__cxx11::", "the macro _GLIBCXX_USE_CXX11_ABI", "_GLIBCXX_USE_CXX11_ABI is 1"},
}

// Identifiers returns the type's own name, and those of the types that differ because they hold it.
func (c *TypeConflict) Identifiers() []string {
	return append([]string{c.Variants[0].Identifier()}, c.identifiers...)
}

// Setting names the macro or flag that most likely makes a type differ.
func (c *TypeConflict) Setting(texts *ctext.Reader) Setting {
	a, b := c.Variants[0], c.Variants[1]
	if c.Fault == compare.InMode {
		return Setting{"the standard library", c.cause}
	} else if c.cause != "" {
		return Setting{Why: c.cause}
	}
	typed := c.Left != nil && c.Right != nil && c.Left.Type != nil && c.Right.Type != nil
	for _, mode := range libraryModes {
		if has := func(m *facts.Member) bool { return strings.HasPrefix(m.Type.Text, mode.namespace) }; typed &&
			has(c.Left) != has(c.Right) {
			if has(c.Left) {
				b = a
			}
			return Setting{mode.name, mode.state + " only for " + b.Units[0].Name}
		}
	}
	flag := recorded(a.Units[0], b.Units[0], c.canExplain)
	if v := c.packedVariant(); v != nil && flag.Why == "" {
		return Setting{"#pragma pack",
			"a #pragma pack, perhaps left over from an earlier header, packs it only for " + v.Units[0].Name}
	}
	if found := cmp.Or(memberSetting(texts, a.Site(), b.Site(), c.Left),
		memberSetting(texts, b.Site(), a.Site(), c.Right), flag); found.Why != "" {
		return found
	}
	// Where the source shows no macro at a member that only one side has, none can explain it.
	if sameMember := c.Left == nil && c.Right == nil || typed && c.Left.Name == c.Right.Name; sameMember ||
		a.Site().text(texts).Path == "" {
		return anyMacro(texts, a.Site(), b.Site())
	}
	return Setting{}
}

// canExplain reports whether a flag bears on the members that differ.
func (c *TypeConflict) canExplain(flag string) bool {
	layout := c.Variants[0].Layout
	holds := func(test func(*facts.Member) bool) bool {
		return slices.ContainsFunc(facts.Stored(layout.Members), test)
	}
	holdsType := func(text string) bool {
		return holds(func(m *facts.Member) bool { return ctext.Uses(m.Type.Text, text) })
	}
	if c.Fault == compare.InVirtuals || c.Fault == compare.InMembers &&
		(c.Left == nil || c.Right == nil || c.Left.Name != c.Right.Name) {
		return false
	}
	switch name := nameOf(flag); {
	case name == "-fshort-enums":
		return layout.Kind == facts.Enumeration && c.Fault == compare.InSize ||
			holds(func(m *facts.Member) bool { return m.Type.Kind == facts.Enumeration })
	case name == "-fshort-wchar":
		return holdsType("wchar_t")
	case strings.HasPrefix(name, "-mlong-double"):
		return holdsType("long double")
	case strings.HasSuffix(name, "-bitfields"):
		return holds(func(m *facts.Member) bool { return m.Bits != 0 })
	case name == "-stdlib":
		return holdsType("std::")
	case strings.HasPrefix(name, "-mavx"):
		return c.Fault == compare.InAlignment || layout.Alignment != c.Variants[1].Alignment ||
			holds(func(m *facts.Member) bool { return m.Type.Count > 1 && !m.Type.IsArray }) // a vector
	case name == "-fpack-struct":
		return c.packedVariant() != nil
	}
	return !isMacro(flag) && c.Fault != compare.InMembers
}

func isMacro(flag string) bool { return strings.HasPrefix(flag, "-D") || strings.HasPrefix(flag, "-U") }

// nameOf returns the macro that a flag sets, or else the flag without its value and its negation.
func nameOf(flag string) string {
	name, _, _ := strings.Cut(flag, "=")
	if isMacro(flag) {
		return name[len("-D"):]
	}
	return strings.Replace(name, "-fno-", "-f", 1)
}

// memberSetting looks at the line of a member, and at the conditions around it.
func memberSetting(texts *ctext.Reader, own, other Site, m *facts.Member) Setting {
	text := own.text(texts)
	if m == nil || text.Path == "" {
		return Setting{}
	}
	line := cmp.Or(m.Line, text.LineOf(own.Line, m.Name))
	code := text.Statement(line)
	if line == own.Line && m.Name != "" && !ctext.Uses(code, m.Name) { // the file has changed since
		code = ""
	}
	return traced(texts, own, other, line, code, cmp.Or(m.Name, "a member"))
}

// SettingAt names the macro or flag that can explain why a name differs between two sites. A flag is named only with
// sized, which says that the difference is one of size or of passing.
func SettingAt(texts *ctext.Reader, a, b Site, name string, sized bool) Setting {
	at := func(own, other Site) Setting {
		// What comes before the name is mostly a macro for its visibility.
		code := own.text(texts).Statement(own.Line)
		return traced(texts, own, other, own.Line, code[max(ctext.Index(code, name), 0):], name)
	}
	found := cmp.Or(at(a, b), at(b, a), recorded(a.Unit, b.Unit, func(flag string) bool {
		return sized && !isMacro(flag) && !strings.HasPrefix(flag, "-mavx")
	}))
	if found.Why == "" && (sized || a.text(texts).Path == "") {
		return anyMacro(texts, a, b)
	}
	return found
}

// anyMacro lists the recorded macros that the source tests anywhere, as for a typedef. Without the source it lists all.
func anyMacro(texts *ctext.Reader, a, b Site) Setting {
	text := a.text(texts)
	return recorded(a.Unit, b.Unit, func(flag string) bool {
		return isMacro(flag) && (text.Path == "" || texts.ScopeOf(text).Tests(nameOf(flag)))
	})
}

// traced returns the macro that some code at a line depends on, by itself or by a condition that the other side's
// definition is not under.
func traced(texts *ctext.Reader, own, other Site, line int, code, what string) Setting {
	text := own.text(texts)
	if text.Path == "" {
		return Setting{}
	}
	common := own.Line
	if other.text(texts).MD5 == text.MD5 {
		common = other.Line
	}
	arms := slices.DeleteFunc(ctext.Arms(text.Lines, 1), func(arm ctext.Arm) bool { return arm.Holds(common) })
	scope := texts.ScopeOf(text)
	switches := filtered(scope.Trace(code, ctext.Around(arms, line)),
		func(s ctext.Switch) bool { return s.Kind <= ctext.Language })
	// A name that nothing defines is a macro from the command line, or a constant of the language.
	if name := scope.Undefined(code); name != "" && (recorded(own.Unit, other.Unit, setting(name)).Why != "" ||
		strings.Contains(code, "["+name+"]") && !text.Assigns(name)) {
		switches = append(switches, ctext.Switch{Name: name, Through: name})
	}
	if len(switches) == 0 {
		return recorded(own.Unit, other.Unit,
			func(flag string) bool { return isMacro(flag) && ctext.Uses(code, nameOf(flag)) })
	}
	chosen := switches[max(0, slices.IndexFunc(switches, func(s ctext.Switch) bool {
		return recorded(own.Unit, other.Unit, setting(s.Name)).Why != ""
	}))]
	why := fmt.Sprintf("%s depends on `%s`", what, chosen.Through)
	if chosen.Distance > 0 && chosen.Through != chosen.Name {
		why += ", and that on " + chosen.Name
	}
	return MacroSetting(chosen.Name, why, own.Unit, other.Unit)
}

// setting returns a test for the flags that set a macro.
func setting(macro string) func(flag string) bool {
	return func(flag string) bool { return isMacro(flag) && nameOf(flag) == macro }
}

// MacroSetting adds to the evidence for a macro the recorded flags that set it.
func MacroSetting(macro, why string, a, b *facts.Unit) Setting {
	// The compiler itself defines a macro for each extension of the processor.
	if target := cmp.Or(widening(a, b), widening(b, a)); target.Why != "" && ctext.IsForProcessor(macro) {
		return Setting{target.Name, joinCauses(why, target.Why)}
	}
	return Setting{"the macro " + macro, joinCauses(why, recorded(a, b, setting(macro)).Why)}
}

// Setting names the recorded flags that widen the target of the copies that need more.
func (c *InstructionConflict) Setting() Setting {
	return widening(c.Variants[0][0].Unit, c.Variants[1][0].Unit)
}

func widening(wide, narrow *facts.Unit) Setting {
	theirs := compare.TargetFlags(narrow.Debug().Compiler)
	flags := slices.DeleteFunc(compare.TargetFlags(wide.Debug().Compiler), func(flag string) bool {
		return slices.Contains(theirs, flag) || compare.IsBaseline(flag)
	})
	if len(flags) == 0 {
		return Setting{}
	}
	listed := strings.Join(flags[:min(len(flags), maxSettings)], " ")
	return Setting{"the flag " + listed, wide.Name + " was built with " + listed}
}

// recorded lists the recorded macros and flags that pass a test, and that only one of two units was built with.
func recorded(a, b *facts.Unit, test func(flag string) bool) (found Setting) {
	var names []string
	for _, pair := range [][2]*facts.Unit{{a, b}, {b, a}} {
		ours, theirs := pair[0].Settings(), pair[1].Settings()
		// Macros that are recorded for only one of them say nothing about the other.
		only := filtered(ours.Flags, func(flag string) bool {
			return test(flag) && !slices.Contains(theirs.Flags, flag) &&
				(ours.Macros && theirs.Macros || !isMacro(flag))
		})
		for _, flag := range only {
			if isMacro(flag) {
				names = append(names, "the macro "+nameOf(flag))
			} else {
				names = append(names, "the flag "+nameOf(flag))
			}
		}
		if len(only) > maxSettings {
			only = append(only[:maxSettings], "...")
		}
		if len(only) > 0 {
			found.Why = joinCauses(found.Why, "only "+pair[0].Name+" was built with "+strings.Join(only, " "))
		}
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) == 1 {
		found.Name = names[0]
	}
	return found
}

func joinCauses(causes ...string) string {
	return strings.Join(filtered(causes, func(cause string) bool { return cause != "" }), "; ")
}
