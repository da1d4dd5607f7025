package detect_test

import (
	"fmt"
	"slices"
	"strings"
)

// unit is an object: a source under fixtures/src with its compiler and flags, or a committed file under fixtures/bin.
type unit struct{ name, source, command string }

// input is a loose object or, with a name, an archive.
type input struct {
	archive string
	members []unit
	fixed   bool // its place among the other fixed inputs decides which members are loaded
}

// image is one link. Without a command there is no binary, or the committed one that name gives.
type image struct {
	name, command string
	inputs        []input
	libraries     []string
	harmless      []unit // what may be added
}

// steadyBuild is some images, each after those that it needs, with faults for some rules.
type steadyBuild struct {
	name, rules string
	images      []image
}

func loose(units ...unit) (inputs []input) {
	for _, each := range units {
		inputs = append(inputs, input{members: []unit{each}})
	}
	return inputs
}

func compiled(name, source, command string) unit {
	if !strings.Contains(source, "/") {
		source = "steady/" + source
	}
	return unit{name, source, command + " -DNAME=" + name}
}

// sides returns the two objects that disagree about something in a source.
func sides(source, command, other string) []input {
	name, _, _ := strings.Cut(source, ".")
	return loose(compiled(name+"_one", source, command+" -DOTHER=0"),
		compiled(name+"_two", source, command+" -DOTHER=1 "+other))
}

func committed(folder, names string) (inputs []input) {
	for name := range strings.FieldsSeq(names) {
		inputs = append(inputs, loose(unit{name: name, source: folder + "/" + name + ".o"})...)
	}
	return inputs
}

// variants compiles a source in each of several ways.
func variants(prefix, source string, commands ...string) (units []unit) {
	for i, command := range commands {
		units = append(units, compiled(fmt.Sprint(prefix, i), source, command+" -DOTHER=0"))
	}
	return units
}

func levels(compiler string) (commands []string) {
	for level := range strings.FieldsSeq("-O0 -O1 -O2 -Os -Og") {
		commands = append(commands, compiler+" -g -fPIC "+level)
	}
	return commands
}

const (
	gcc, clang  = "gcc -g -fPIC", "clang-19 -g -fPIC"
	appleTarget = "clang-19 -w -target arm64-apple-macos15"
	apple       = appleTarget + " -g -fPIC"
	appleLink   = "ld64.lld-19 -arch arm64 -platform_version macos 15.0 15.0 -undefined dynamic_lookup " +
		"-oso_prefix . -rpath @executable_path libSystem.tbd"
	linuxLink = "g++ -fuse-ld=gold -Wl,--no-as-needed,--allow-shlib-undefined,-rpath,$ORIGIN"
)

func harmlessFor(prefix string, compilers ...string) (units []unit) {
	var commands []string
	for _, compiler := range compilers {
		commands = append(commands, levels(compiler)...)
	}
	units = variants(prefix+"_box", "harmless.cpp", commands...)
	return append(units, compiled(prefix+"_padding", "padding.c", compilers[0]+" -fPIC"))
}

func staticLink() image {
	const cxx = gcc + " -std=c++17"
	from := func(source string) unit {
		return compiled(strings.ReplaceAll(source, "/", "_"), "archives/"+source+".c", gcc)
	}
	app := image{name: "app", command: linuxLink, inputs: []input{
		{members: []unit{from("main")}, fixed: true},
		{"maps", []unit{from("maps"), from("v1/start")}, true},
		{"calls", []unit{from("calls"), from("v2/start"), from("v2/level")}, true},
	}}
	for _, source := range []string{"size.cpp", "value.cpp", "virtuals.cpp", "layout.cpp", "body.cpp"} {
		app.inputs = append(app.inputs, sides(source, cxx, "")...)
	}
	app.inputs = append(app.inputs, sides("declaration.c", gcc+" -O2", "")...)
	app.inputs = append(app.inputs, sides("send.c", gcc+" -g0", "")...)
	app.inputs = append(app.inputs, sides("settings.cpp", cxx, "")...)
	hook := sides("hook.c", gcc, "")
	app.inputs[2].members = append(app.inputs[2].members, hook[1].members...)
	app.inputs = append(app.inputs, hook[0])
	app.inputs = append(app.inputs, sides("blend.cpp", cxx, "-mavx2")...)
	app.inputs = append(app.inputs, sides("job.c", gcc, "-O2 -g0")...)
	ways := slices.Concat(levels("gcc")[1:], levels("gcc -funroll-loops")[1:], levels("clang-19"))
	app.harmless = append(harmlessFor("app", "gcc", "clang-19"), variants("total", "body.cpp", ways...)...)
	app.harmless = append(app.harmless, variants("point", "layout.cpp", gcc+" -O2", clang, clang+" -O2")...)
	return app
}

// program has two libraries that each hold one static library, and have other names in common.
func program(cc, link, shared, suffix string, compilers ...string) []image {
	var images []image
	for i, name := range []string{"audio", "video"} {
		library := image{name: "lib" + name + suffix, inputs: append(loose(
			compiled(name, "caller.c", cc+" -DCALLEE=take"),
			compiled(name+"_needy", "caller.c", cc+" -DCALLEE=gone"),
			compiled(name+"_codecs", "registry.cpp", cc+" -fvisibility=hidden"),
			compiled(name+"_parse", "parse.c", fmt.Sprint(cc, " -DOTHER=", i)),
		), input{archive: "pool", members: []unit{compiled("pool", "pool.c", cc)}})}
		library.command = link + " " + shared + library.name
		library.harmless = harmlessFor("library", compilers...)
		for n := range 20 {
			library.harmless = append(library.harmless, compiled(fmt.Sprint(name, "_own", n), "namesake.c", cc))
		}
		images = append(images, library)
	}
	return append(images, image{
		name: "app", command: link, inputs: loose(compiled("shop", "shop.c", cc)),
		libraries: []string{images[0].name, images[1].name}, harmless: harmlessFor("app", compilers...),
	})
}

func appleProgram() steadyBuild {
	images := program(apple, appleLink, "-dylib -install_name @rpath/", ".dylib", appleTarget)
	for i := range images[:2] {
		category := fmt.Sprintf("%s -DNAME=Side%d -DSELECTOR=digest -DRESULT=%d", apple, i, i+1)
		images[i].inputs = append(images[i].inputs, loose(compiled("base", "objc/Base.m", apple))...)
		images[2].inputs = append(images[2].inputs, loose(unit{fmt.Sprint("side", i), "objc/Category.m", category})...)
	}
	return steadyBuild{"Mach-O program", "duplicate-state duplicate-typeinfo duplicate-class category-conflict", images}
}

func steadyBuilds() []steadyBuild {
	const sleep, layout = "sleep-swift6.0-arm64-macos", "layout-swift6.0-arm64-macos"
	const copyRules = "data-size-mismatch data-value-mismatch vtable-mismatch type-layout-mismatch " +
		"declaration-mismatch definition-mismatch isa-mismatch"
	swift := func(rule, binary string, inputs []input) steadyBuild {
		app := image{name: binary, inputs: inputs, harmless: harmlessFor("app", appleTarget)}
		return steadyBuild{rule, rule, []image{app}}
	}
	return []steadyBuild{
		{"link", copyRules + " object-overrun shadowed-symbol ignored-override duplicate-state", []image{staticLink()}},
		{"objects", copyRules, []image{{inputs: staticLink().inputs, harmless: staticLink().harmless}}},
		{"ELF program", "duplicate-state double-initialization interposed-symbol missing-symbol",
			program(gcc, linuxLink, "-shared -Wl,-soname,", ".so", "gcc", "clang-19")},
		appleProgram(),
		swift("async-context-overrun", sleep+"/split", committed(sleep, "Pacer Second Main")),
		swift("async-size-conflict", "", committed(sleep, "Pacer Second Main")),
		swift("async-default-argument", "", committed(sleep, "Second Main")),
		swift("async-record-target", "", committed("forwarder-arm64-macos", "Base Same OtherCode")),
		swift("swift-layout-mismatch", "", committed(layout, "Plain Optimized Wide")),
		{"Swift's versions", "swift-layout-mismatch conformance-conflict", []image{{
			inputs:   committed("versions-swift6.0-arm64-macos", "Domain Old New NewFast Euro Dollar"),
			harmless: harmlessFor("app", appleTarget),
		}}},
	}
}
