package load

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/link"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/testutil"
	"linkonce/internal/work"
)

// These tests hold the model of ld.so against ld.so.

var bindingLine = regexp.MustCompile("binding file (.+) \\[0\\] to (.+) \\[0\\]: \\w+ symbol `(.+)'(?: \\[(.+)\\])?")

type binding struct{ from, name, version, to string }

func needGlibc(t *testing.T) {
	if found, _ := filepath.Glob("/lib/*-linux-gnu/ld-linux-*"); runtime.GOOS != "linux" || len(found) == 0 {
		t.Skip("glibc's loader is not installed")
	}
}

// realBindings has a program's loader bind every reference at once.
func realBindings(t *testing.T, program *link.Program, environment ...string) map[binding]bool {
	path := buildtree.Real(program.Executable.File.Path)
	command := exec.Command(program.Executable.Interpreter, path)
	command.Env = append(environment, "LD_DEBUG=bindings", "LD_BIND_NOW=1")
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", path, err, output[max(len(output)-500, 0):])
	}
	var resolved work.Memo[string, string]
	resolve := func(path string) string { return resolved.Get(path, func() string { return buildtree.Real(path) }) }
	bindings := map[binding]bool{}
	for line := range strings.Lines(string(output)) {
		if m := bindingLine.FindStringSubmatch(line); m != nil && !strings.HasPrefix(m[1], "linux-vdso") {
			bindings[binding{resolve(m[1]), m[3], m[4], resolve(m[2])}] = true
		}
	}
	return bindings
}

// compareBindings requires the same bindings of both, and returns how many there are.
func compareBindings(t *testing.T, program *link.Program, actual map[binding]bool) int {
	paths := map[*link.Image]string{}
	for _, image := range program.Images {
		paths[image] = buildtree.Real(image.File.Path)
	}
	modelled := map[binding]bool{}
	for _, image := range program.Images {
		for i := range image.Imports {
			if b := program.Bind(image, &image.Imports[i]); b.To.Image != nil {
				modelled[binding{paths[image], b.Import.Name, b.Import.Version, paths[b.To.Image]}] = true
			}
		}
	}
	loader := buildtree.Real(program.Executable.Interpreter)
	for b := range modelled {
		if !actual[b] && b.from != loader { // a trace leaves the loader itself unrelocated
			t.Errorf("%s: only the model has %v", program.Executable.Name, b)
		}
	}
	for b := range actual {
		// The loader looks up an allocator for itself, in the executable's name.
		forLoader := b.from == paths[program.Executable] &&
			slices.Contains([]string{"malloc", "calloc", "realloc", "free"}, b.name) ||
			b.from == paths[program.Executable] && strings.HasPrefix(b.name, "pthread_mutex_")
		if !modelled[b] && !forLoader {
			t.Errorf("%s: only the loader has %v", program.Executable.Name, b)
		}
	}
	return len(modelled)
}

func openPrograms(t *testing.T, request Request) *Set {
	set := Open(&work.Pool{Context: t.Context()}, request)
	t.Cleanup(set.Close)
	return set
}

// LINKONCE_ALL_PROGRAMS=1 takes every program, and not just a seeded choice.
func TestSystemProgramsBindAsTheLoaderDoes(t *testing.T) {
	needGlibc(t)
	paths, _ := filepath.Glob("/usr/*bin/*")
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	programs, bindings := 0, 0
	for _, path := range paths {
		if programs == 60 && os.Getenv("LINKONCE_ALL_PROGRAMS") == "" {
			break
		}
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		set := Open(&work.Pool{Context: t.Context()}, Request{Paths: []string{path}})
		if len(set.Programs) == 1 && strings.Contains(set.Programs[0].Executable.Interpreter, "/ld-linux-") {
			programs++
			// In a trace, the loader relocates the program and runs none of its code.
			traced := realBindings(t, set.Programs[0], "LD_TRACE_LOADED_OBJECTS=1", "LD_WARN=1")
			bindings += compareBindings(t, set.Programs[0], traced)
		}
		set.Close()
	}
	if t.Logf("%d programs, %d bindings", programs, bindings); programs < 50 {
		t.Fatal("too few programs")
	}
}

// generator writes programs whose images define and use a few names in every way that the loader tells apart.
type generator struct {
	testutil.Scratch
	*rand.Rand
}

const generatedNames = 12

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// source returns C for an image. The names take turns at being a function, a variable and a thread-local.
func (g generator) source(image string, definesAll, executable bool) string {
	var text, uses strings.Builder
	for i := range generatedNames {
		name := fmt.Sprint("n", i)
		declaration := []string{"int %s(void)", "int %s", "__thread int %s"}[i%3]
		declaration = fmt.Sprintf(declaration, name)
		if definesAll || g.IntN(3) == 0 {
			attribute := g.pick("", "", "", "weak", `visibility("hidden")`)
			if i%3 == 0 && i > 5 { // linkers refuse to copy a protected variable, or to stand in for such a function
				attribute = g.pick(attribute, `visibility("protected")`)
			}
			if definesAll {
				attribute = ""
			}
			fmt.Fprintf(&text, "__attribute__((%s)) %s %s\n", attribute, declaration,
				[]string{"{ return 1; }", "= 1;", "= 1;"}[i%3])
			if i%6 == 1 && attribute == "" && !executable {
				fmt.Fprintf(&text, "__asm__(\".type %s, %%gnu_unique_object\");\n", name)
			}
		} else {
			fmt.Fprintf(&text, "extern %s;\n", declaration)
		}
		if i%3 == 0 && g.IntN(2) == 0 {
			fmt.Fprintf(&uses, " + %s()", name)
		}
		if (i%3 != 0 || i < 6) && g.IntN(2) == 0 {
			fmt.Fprintf(&uses, " + (long)&%s", name)
		}
	}
	return fmt.Sprintf("%slong use_%s(void) { return 0%s; }\n", &text, image, &uses)
}

// link builds an image that needs some of the libraries so far, and the first, which defines every name.
func (g generator) link(output, name, flags string, libraries []string) {
	command := "gcc -w " + flags + " -fuse-ld=" + g.pick("bfd", "gold") + " -o " + output + " " + name + ".c" +
		" -Llib -Lother -Wl,--no-as-needed,-rpath-link,lib:other" +
		" -Wl,-rpath,$ORIGIN/../lib:${ORIGIN}/lib," + g.pick("--enable-new-dtags", "--disable-new-dtags")
	for _, i := range g.Perm(len(libraries)) {
		if i == 0 || g.IntN(3) == 0 {
			command += " -l" + libraries[i]
		}
	}
	g.Run(command)
}

func (g generator) library(name string, libraries []string) (path string) {
	g.Write(name+".c", g.source(name, len(libraries) == 0, false))
	g.Write(name+".map", g.pick("V1 { global: *; };", "V2 { global: *; };", "V1 { n0; n1; n2; }; V2 { n3; n4; n7; };"))
	path = g.pick("lib", "other") + "/lib" + name + ".so"
	g.link(path, name, "-shared -fPIC -Wl,-soname,lib"+name+".so "+
		g.pick("", "", "-Wl,-Bsymbolic", "-Wl,-Bsymbolic-functions", "-fno-plt")+" "+
		g.pick("", "-Wl,--version-script,"+name+".map"), libraries)
	return path
}

// LINKONCE_ALL_PROGRAMS=1 generates many more.
func TestGeneratedProgramsBindAsTheLoaderDoes(t *testing.T) {
	needGlibc(t)
	count := uint64(6)
	if os.Getenv("LINKONCE_ALL_PROGRAMS") != "" {
		count = 50
	}
	reasons := map[link.Reason]int{}
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := generator{testutil.Enter(t), rand.New(rand.NewPCG(seed, 1))}
			g.Write("lib/empty", "")
			g.Write("other/empty", "")
			var libraries []string
			for _, name := range []string{"one", "two", "three", "four", "five"} {
				g.library(name, libraries)
				libraries = append(libraries, name)
			}
			plugins := []string{g.library("p", libraries), g.library("q", libraries)}
			const now, global = 2, 0x100
			globals := int(seed % 2) // how many of the plugins are opened so
			g.Write("app.c", g.source("app", false, true)+fmt.Sprintf(`void *dlopen(const char *, int);
				int main(void) { return !dlopen("./%s", %d) || !dlopen("./%s", %d); }`,
				plugins[0], now|global*globals, plugins[1], now))
			g.link("app", "app", g.pick("-fPIE -pie", "-fno-pic -no-pie")+" "+g.pick("", "-rdynamic"), libraries)

			set := openPrograms(t, Request{
				Paths: []string{"app"}, GlobalPlugins: plugins[:globals], Plugins: plugins[globals:],
				LibraryPaths: []string{"other"},
			})
			if len(set.Programs) != 1 || len(skipped(set))+len(problems(set)) > 0 {
				t.Fatal(outline(set))
			}
			program := set.Programs[0]
			compareBindings(t, program, realBindings(t, program, "LD_LIBRARY_PATH=other"))
			for _, image := range program.Images {
				for i := range image.Imports {
					reasons[program.Bind(image, &image.Imports[i]).Why]++
				}
			}
		})
	}
	for _, reason := range slices.Sorted(maps.Keys(reasons)) {
		t.Logf("%6d: %s", reasons[reason], reason)
	}
	for _, reason := range []link.Reason{link.FirstInScope, link.ByVersion, link.Unique, link.CopySource} {
		if len(reasons) > 0 && reasons[reason] == 0 {
			t.Errorf("no binding was made because %s", reason)
		}
	}
}
