package detect_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"linkonce/detect"
	"linkonce/internal/testutil"
)

// change is what is done to a build that must not change its findings.
type change struct{ permute, add, rename, move bool }

// oddNames hold words, such as "test" and "log", that a careless search for a substring would find.
var oddNames = strings.Fields("shimmer hookshot attestation catalog latest stubborn mockingbird a std main x-1.2 été")

// layout writes one variation of a build into the working folder.
type layout struct {
	testutil.Scratch
	change
	seed    uint64
	random  *rand.Rand
	objects map[unit]string // their contents, which all variations share
	names   map[string]string
}

func (l *layout) oddName() string { return oddNames[l.random.IntN(len(oddNames))] }

// fileName is the same each time that a variation asks for it.
func (l *layout) fileName(name string) string {
	if l.rename && l.names[name] == "" {
		l.names[name] = fmt.Sprintf("%s_%d_of", l.oddName(), len(l.names))
	} else if !l.rename {
		l.names[name] = name
	}
	return l.names[name]
}

func (l *layout) object(u unit) string {
	path := l.fileName(u.name) + ".o"
	if l.objects[u] == "" && u.command == "" {
		l.objects[u] = l.Read(testutil.Path(u.source))
	} else if l.objects[u] == "" {
		l.Run(u.command, "-c", testutil.Path("..", "src", u.source), "-o", path)
		l.objects[u] = l.Read(path)
	}
	l.Write(path, l.objects[u])
	return path
}

// inputsOf keeps the fixed inputs in their order, and puts the archives last, where a linker needs them.
func (l *layout) inputsOf(im image) []input {
	inputs := slices.Clone(im.inputs)
	if l.permute {
		l.random.Shuffle(len(inputs), func(i, j int) { inputs[i], inputs[j] = inputs[j], inputs[i] })
	}
	for _, each := range loose(im.harmless...) {
		if at := l.random.IntN(len(inputs) + 1); l.add && l.seed == 0 {
			inputs = slices.Insert(inputs, 0, each) // where a search that stops early is sure to meet them
		} else if l.add && l.random.IntN(8) > 0 {
			inputs = slices.Insert(inputs, at, each)
		}
	}
	isLast := func(in input) bool { return in.fixed || in.archive != "" }
	inputs = slices.DeleteFunc(inputs, isLast)
	return append(inputs, slices.DeleteFunc(slices.Clone(im.inputs), func(in input) bool { return !isLast(in) })...)
}

// link returns what a scan of the image is given.
func (l *layout) link(im image) (paths []string) {
	for _, in := range l.inputsOf(im) {
		var members []string
		for _, member := range in.members {
			members = append(members, l.object(member))
		}
		if in.archive != "" {
			archive := "lib" + l.fileName(in.archive+".a") + ".a"
			l.Run("llvm-ar-19 rcs "+archive, members...)
			for _, member := range members {
				l.Must(os.Remove(member))
			}
			members = []string{archive}
		}
		paths = append(paths, members...)
	}
	switch {
	case im.command != "":
		l.Run(im.command, slices.Concat(paths, im.libraries, []string{"-o", im.name})...)
		l.Write(im.name+".objects", strings.Join(paths, "\n"))
		return []string{im.name}
	case im.name != "":
		binary := l.fileName("binary")
		l.Write(binary, l.Read(testutil.Path(im.name)))
		return append(paths, binary)
	}
	return paths
}

// findings builds and scans. It returns the level of each finding by what must stay as it is.
func (l *layout) findings(build steadyBuild) map[string]detect.Level {
	l.Write("build/libSystem.tbd", l.Read(testutil.Path("..", "src", "libSystem.tbd")))
	l.Chdir("build")
	var options detect.Options
	for _, im := range build.images {
		options.Paths = append(options.Paths, l.link(im)...)
	}
	if l.move {
		l.Chdir("..")
		folder := filepath.Join("tests", l.oddName(), "mock logs")
		l.Move("build", folder)
		for i := range options.Paths {
			options.Paths[i] = filepath.Join(folder, options.Paths[i])
		}
	}
	if build.images[0].command != "" {
		options.Paths = []string{filepath.Dir(options.Paths[0])}
	}
	report, err := detect.Scan(l.Context(), options)
	if l.Must(err); len(report.Problems) > 0 {
		l.Fatal(report.Problems)
	}
	found := map[string]detect.Level{}
	for _, f := range report.Findings {
		found[f.Rule+" "+f.Name+" #"+f.Fingerprint] = f.Level
	}
	return found
}

// keptCopyDecides has the rules whose level says whether the copy that the linker keeps does harm.
var keptCopyDecides = []string{"data-size-mismatch", "vtable-mismatch", "isa-mismatch", "async-size-conflict"}

// invariant returns what a change must leave as it is.
func (c change) invariant(found map[string]detect.Level) (lines []string) {
	for key, level := range found {
		rule, _, _ := strings.Cut(key, " ")
		if c.permute && slices.Contains(keptCopyDecides, rule) {
			level = ""
		}
		if c.rename { // a fingerprint may hold the name of an archive
			key, _, _ = strings.Cut(key, " #")
		}
		lines = append(lines, key+" "+string(level))
	}
	slices.Sort(lines)
	return lines
}

func TestFindingsDependOnNoOrderSizeOrSpelling(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the links are built for x86-64")
	}
	objects := map[unit]string{}
	scan := func(t *testing.T, build steadyBuild, c change, seed uint64) map[string]detect.Level {
		l := &layout{testutil.Enter(t), c, seed, rand.New(rand.NewPCG(seed, 0)), objects, map[string]string{}}
		l.NeedLinuxCompilers()
		return l.findings(build)
	}
	for _, build := range steadyBuilds() {
		t.Run(build.name, func(t *testing.T) {
			plain := scan(t, build, change{}, 0)
			keys := slices.Sorted(maps.Keys(plain))
			for rule := range strings.FieldsSeq(build.rules) {
				if !slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, rule+" ") }) {
					t.Errorf("%s finds nothing; there is %q", rule, keys)
				}
			}
			for name, c := range map[string]change{
				"permuted": {permute: true}, "padded": {add: true}, "renamed": {rename: true}, "moved": {move: true},
				"all": {true, true, true, true},
			} {
				for seed := range uint64(3) {
					t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
						got, want := c.invariant(scan(t, build, c, seed)), c.invariant(plain)
						if !slices.Equal(got, want) {
							t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
						}
					})
				}
			}
		})
	}
}

func TestEveryRuleHasASteadyBuild(t *testing.T) {
	var covered []string
	for _, build := range steadyBuilds() {
		covered = append(covered, strings.Fields(build.rules)...)
	}
	for _, rule := range detect.Rules() {
		if !slices.Contains(covered, rule.ID) {
			t.Errorf("no build in steadyBuilds has a fault for %s", rule.ID)
		}
	}
}
