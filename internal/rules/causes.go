package rules

import (
	"cmp"
	"fmt"
	"path/filepath"

	"linkonce/internal/cxx/odr"
	"linkonce/internal/cxxname"
	"linkonce/internal/finding"
	"linkonce/internal/run"
	"linkonce/internal/source"
)

// version is one side's source file.
type version struct {
	odr.Site
	path   string // as reports give it, or "" if it is not known
	digest string // of its contents, or "" if that is not known
}

func versionAt(p *run.Pass, site odr.Site) version {
	if site.Source == nil || site.Source.Path == "" {
		return version{Site: site}
	}
	digest := cmp.Or(site.Source.MD5, p.Texts.Text(site.Unit.File, site.Source).MD5)
	return version{site, p.Locate(site.Unit.File, site.Source.Path, 0).File, digest}
}

// causeOf returns the root cause of a difference between two definitions of a name, and the lines that say it.
// Two versions of a file come before a setting, since they can explain any difference.
func causeOf(p *run.Pass, name string, first, second odr.Site, setting odr.Setting) (finding.Cause, []string) {
	a, b := versionAt(p, first), versionAt(p, second)
	if a.path > b.path {
		a, b = b, a
	}
	oneFile := a.path != "" && filepath.Base(a.path) == filepath.Base(b.path)
	compared := a.digest != "" && b.digest != ""
	// Without a digest from the compiler, only a definition that has moved shows that a file was edited. That takes the
	// source too, since the two may lie in two arms of an #if.
	moved := oneFile && compared && a.path == b.path && a.Line != b.Line && (a.Source.MD5 == "" || b.Source.MD5 == "")
	var cause finding.Cause
	switch {
	case oneFile && compared && a.digest != b.digest,
		oneFile && setting.Name == "" && (!compared && a.path != b.path || moved):
		cause = versionsCause(p, a, b)
	case a.path != "" && !oneFile && (!source.IsSystem(a.path) || !source.IsSystem(b.path)):
		cause = namesakeCause(name, filepath.Base(a.path)+" and "+filepath.Base(b.path))
	case setting.Name != "":
		return settingCause(setting), likelyCause(setting.Why)
	case b.path == "" || source.IsSystem(b.path):
		return cause, likelyCause(setting.Why)
	default:
		return headerCause(a, b), likelyCause(setting.Why)
	}
	return cause, likelyCause(cause.Summary)
}

func versionsCause(p *run.Pass, a, b version) finding.Cause {
	cause := finding.Cause{Kind: finding.Versions, Key: filesKey(a.path, b.path)}
	if a.path != b.path {
		cause.Summary = fmt.Sprintf("there are two versions of %s: %s has %s, and %s has %s",
			filepath.Base(a.path), a.Unit.Name, a.path, b.Unit.Name, b.path)
		cause.Fix = "build everything against one of the two, or if both must stay, put one in a namespace of its own"
		return cause
	}
	// Only a digest that the compiler recorded can tell which of them is out of date.
	isCurrent := func(v version) bool { return v.Source.MD5 != "" && p.Texts.Text(v.Unit.File, v.Source).Path != "" }
	if isCurrent(a) {
		a, b = b, a
	}
	cause.Summary = fmt.Sprintf("%s and %s were compiled with two versions of %s", a.Unit.Name, b.Unit.Name, a.path)
	cause.Fix = "rebuild both, and all else that includes " + filepath.Base(a.path)
	if isCurrent(b) && !isCurrent(a) {
		cause.Fix = "rebuild " + a.Unit.Name + ", which does not have the current " + filepath.Base(a.path)
	}
	return cause
}

// filesKey stands for one file, or for the two folders that hold a version each of the same files.
func filesKey(a, b string) string {
	if a == b || a == "" {
		return "file " + b
	}
	for filepath.Base(a) == filepath.Base(b) && a != filepath.Dir(a) && b != filepath.Dir(b) {
		a, b = filepath.Dir(a), filepath.Dir(b)
	}
	return "folders " + min(a, b) + "\x00" + max(a, b)
}

func headerCause(a, b version) finding.Cause {
	return finding.Cause{
		Kind: finding.Header, Key: filesKey(a.path, b.path),
		Summary: fmt.Sprintf("%s and %s did not see the same definitions in %s", a.Unit.Name, b.Unit.Name, b.path),
		Fix:     "rebuild both from one version of that file, with the same macros and flags",
	}
}

func namesakeCause(name, files string) finding.Cause {
	return finding.Cause{
		Kind: finding.Namesake, Key: "name " + name, Summary: files + " each define their own " + name,
		Fix: "rename one, or put it in an unnamed namespace",
	}
}

func settingCause(setting odr.Setting) finding.Cause {
	if setting.Name == "" {
		return finding.Cause{}
	}
	return finding.Cause{
		Kind: finding.Setting, Key: setting.Name,
		Summary: setting.Name + " is not the same for every file: " + setting.Why,
		Fix:     "build all the files that share these definitions with one setting of " + setting.Name,
	}
}

// interfaceCause is for two files that disagree about what passes between them, where nothing shows why.
func interfaceCause(client, library string) finding.Cause {
	if client == library {
		return finding.Cause{}
	}
	return finding.Cause{
		Kind: finding.Interface, Key: "interface " + filepath.Base(library),
		Summary: client + " was built with other headers or macros than " + library,
		Fix:     "build it with the headers and the macros that " + library + " was built with",
	}
}

// blameConflict gives a finding the root cause of a name whose copies differ, and returns the lines that say it.
// sized says that they differ in size.
func blameConflict(p *run.Pass, f *finding.Finding, c odr.Conflict, sized bool) (lines []string) {
	a, b := odr.SiteOf(c.Variants[0][0]), odr.SiteOf(c.Variants[1][0])
	if class := typeBehind(p, c.Name, a); class != nil {
		lines = blameType(p, f, class)
		f.Cause.AtFault = nil
		return lines
	}
	setting := odr.SettingAt(&p.Texts, a, b, cxxname.Parse(c.Name).Last(), sized)
	owner := ownerOf(c.Name)
	if d := c.Variants[0][0].Place(); d != nil && d.InClass {
		owner = cmp.Or(cxxname.Parse(c.Name).Enclosing(), owner)
	}
	f.Cause, lines = causeOf(p, owner, a, b, setting)
	return lines
}

// typeBehind returns the conflict of a table's class or of a variable's type, or nil. It has the lines of the members.
func typeBehind(p *run.Pass, symbol string, at odr.Site) *odr.TypeConflict {
	name, text := cxxname.Parse(symbol), p.Texts.Text(at.Unit.File, at.Source)
	for _, class := range typeConflicts.Of(p.Subject).Found {
		if class.Shared == symbol || class.Identity() == name.Qualified() ||
			text.Declares(at.Line, name.Last(), class.Identifiers()) {
			return class
		}
	}
	return nil
}

// blameType is blameConflict for a type.
func blameType(p *run.Pass, f *finding.Finding, c *odr.TypeConflict) (lines []string) {
	f.Cause, lines = causeOf(p, c.Identity(), c.Variants[0].Site(), c.Variants[1].Site(), c.Setting(&p.Texts))
	f.Cause.AtFault = c.Identifiers()
	return lines
}

// ownerOf returns what would have to be renamed to tell two definitions of a symbol apart: for a constructor, a
// destructor or a table, that is its class.
func ownerOf(symbol string) string {
	name := cxxname.Parse(symbol)
	return cmp.Or(name.Class(), name.Qualified())
}

func likelyCause(cause string) []string {
	if cause == "" {
		return nil
	}
	return []string{"likely cause: " + cause}
}
