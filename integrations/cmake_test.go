package integrations_test

import (
	"os"
	"testing"
)

const (
	layoutError = "the type Counter has different layouts"
	checking    = "Checking the link of "
)

func eachGenerator(t *testing.T, test func(p project, configure func(...string) outcome)) {
	for _, generator := range []string{"Unix Makefiles", "Ninja", "Ninja Multi-Config"} {
		t.Run(generator, func(t *testing.T) {
			p := enter(t, "cmake", "make", "ninja", "c++")
			p.copyExample("cxx", "my source")
			test(p, func(more ...string) outcome {
				return p.run("cmake", append(more, "-S", "my source", "-B", "my build", "-G", generator,
					"-DCMAKE_MODULE_PATH="+inArchive("cmake"))...)
			})
		})
	}
}

const lists = "my source/CMakeLists.txt"

func (p project) cmakeBuild() outcome { return p.run("cmake", "--build", "my build") }

func TestCMakeChecksWhatChangedAndFailsUntilFixed(t *testing.T) {
	eachGenerator(t, func(p project, configure func(...string) outcome) {
		configure().passes()
		p.cmakeBuild().fails("my source/counter.h:4: error: the macro TRACING is not the same for every file")
		p.cmakeBuild().fails(layoutError)

		p.edit(lists, "PRIVATE TRACING", "PUBLIC TRACING")
		p.cmakeBuild().passes(checking + "app")
		p.cmakeBuild().passes().lacks(checking)

		p.edit("my source/hello.cpp", "hello", "hello again")
		p.cmakeBuild().passes(checking + "hello").lacks(checking + "app")

		p.Write("my source/.linkonce.yml", "version: 1\nrules: {no-such-rule: off}\n")
		p.cmakeBuild().fails("no-such-rule")
	})
}

func TestCMakeChecksSharedLibrariesAndPlugins(t *testing.T) {
	eachGenerator(t, func(p project, configure func(...string) outcome) {
		// The library joins after the call, through an alias, behind a generator expression and another library.
		p.Write(lists, `cmake_minimum_required(VERSION 3.20)
			project(Example CXX)
			add_compile_options(-g)
			include(Linkonce)
			add_executable(hello hello.cpp)
			add_library(plugin MODULE plugin.cpp)
			target_link_libraries(plugin inner)
			linkonce_check(hello PLUGINS plugin)
			add_library(inner SHARED counter.cpp user.cpp)
			add_library(Example::inner ALIAS inner)
			add_library(outer STATIC outer.cpp)
			target_link_libraries(outer PRIVATE $<$<BOOL:1>:Example::inner>)
			target_link_libraries(hello outer)
			set_source_files_properties(user.cpp PROPERTIES COMPILE_DEFINITIONS TRACING)`)
		p.Write("my source/user.cpp", "#include \"counter.h\"\nvoid use() { Counter c; add(c, 1); }\n")
		p.Write("my source/plugin.cpp", "#include \"counter.h\"\nvoid plug() { Counter c; add(c, 1); }\n")
		p.Write("my source/outer.cpp", "void use();\nvoid outer() { use(); }\n")
		p.Write("my source/hello.cpp", "void outer();\nint main() { outer(); }\n")
		configure().passes()
		p.cmakeBuild().fails(layoutError, "libinner")

		p.edit(lists, "DEFINITIONS TRACING", "DEFINITIONS UNUSED")
		p.cmakeBuild().passes(checking+"inner", checking+"hello")

		p.edit(lists, "linkonce_check(", "target_compile_definitions(plugin PRIVATE TRACING)\nlinkonce_check(")
		p.cmakeBuild().fails("libplugin").lacks(checking + "inner")
	})
}

// The client neither constructs the class nor defines its virtual function, so by default it only declares it.
func TestCMakeHasEveryClassDescribed(t *testing.T) {
	for _, compiler := range []string{"g++", "clang++-19"} {
		t.Run(compiler, func(t *testing.T) {
			p := enter(t, "cmake", "ninja", compiler)
			p.Write(lists, `cmake_minimum_required(VERSION 3.20)
				project(Example C CXX)
				add_compile_options(-g -Werror)
				add_library(store STATIC store.cpp plain.c)
				target_compile_definitions(store PRIVATE TRACING)
				add_library(client OBJECT client.cpp)
				add_executable(app app.c $<TARGET_OBJECTS:client>)
				target_link_libraries(app store)
				include(Linkonce)
				linkonce_check(app)`)
			p.Write("my source/store.h", "struct Store {\n virtual ~Store();\n"+
				"#ifdef TRACING\n long calls = 0;\n#endif\n"+
				" int count = 0;\n};\nStore *open_store();\n")
			p.Write("my source/store.cpp",
				"#include \"store.h\"\nStore::~Store() {}\nStore *open_store() { return new Store; }\n")
			p.Write("my source/client.cpp",
				"#include \"store.h\"\nextern \"C\" int client() { Store *s = open_store(); return s->count; }\n")
			p.Write("my source/plain.c", "int plain;\n")
			p.Write("my source/app.c", "int client(void);\nint main(void) { return client(); }\n")
			p.run("cmake", "-S", "my source", "-B", "my build", "-G", "Ninja", "-DCMAKE_CXX_COMPILER="+compiler,
				"-DCMAKE_MODULE_PATH="+inArchive("cmake")).passes()
			p.cmakeBuild().fails("the type Store has different layouts")
			p.run("cmake", "my build", "-DLINKONCE_DESCRIBE_CLASSES=OFF").passes()
			p.cmakeBuild().passes(checking + "app")
		})
	}
}

func TestCMakeAddsCTestTests(t *testing.T) {
	eachGenerator(t, func(p project, configure func(...string) outcome) {
		ctest := func() outcome {
			return p.run("ctest", "--test-dir", "my build", "-C", "Debug", "-L", "linkonce", "--output-on-failure")
		}
		p.edit(lists, "linkonce_check(app hello)", "enable_testing()\nlinkonce_check(app hello TEST)")
		configure("-DBUILD_SHARED_LIBS=ON").passes()
		p.cmakeBuild().passes().lacks(checking)
		ctest().fails(layoutError, "1 tests failed out of 3")

		p.Must(os.Chdir("my source"))
		p.run(inArchive("linkonce"), "scan", "../my build", "--format=json", "--output=known.json").fails()
		p.Must(os.Chdir(".."))
		p.edit(lists, "TEST)", "TEST BASELINE known.json)")
		p.cmakeBuild().passes()
		ctest().passes("0 tests failed out of 3")

		p.edit(lists, "app hello", "app helo")
		configure().fails("helo is not an executable or a library")
	})
}

func TestCMakeInFoldersWithSpecialCharacters(t *testing.T) {
	for _, c := range [][2]string{
		{"[x]", "Ninja"}, {"[x]", "Unix Makefiles"}, {"C#", "Ninja"}, {"C#", "Unix Makefiles"},
		{"a[b", "Ninja"}, // with Makefiles, CMake itself crashes there
	} {
		t.Run(c[0]+" "+c[1], func(t *testing.T) {
			p := enter(t, "cmake", "make", "ninja", "c++")
			p.copyExample("cxx", c[0])
			p.Must(os.Chdir(c[0]))
			p.Write(".linkonce.yml", "version: 1\nrules: {type-layout-mismatch: off, object-overrun: off}\n")
			p.run("cmake", "-B", "my build", "-G", c[1], "-DCMAKE_MODULE_PATH="+inArchive("cmake")).passes()
			p.cmakeBuild().passes(checking + "app")
			p.Write(".linkonce.yml", "version: 1\n")
			p.cmakeBuild().fails(layoutError)
			p.cmakeBuild().fails(layoutError)
		})
	}
}

func TestCMakeChecksAllInOneScanAndWritesItsBaseline(t *testing.T) {
	eachGenerator(t, func(p project, configure func(...string) outcome) {
		p.edit(lists, "linkonce_check(app hello)", "linkonce_check(ALL BASELINE known.json)\nadd_subdirectory(more)")
		p.Write("my source/more/CMakeLists.txt",
			"add_library(extra SHARED ../counter.cpp)\nadd_executable(unbuilt EXCLUDE_FROM_ALL broken.cpp)\n")
		p.Write("my source/more/broken.cpp", "#error\n")
		configure().passes("linkonce-baseline")
		p.run("cmake", "--build", "my build", "--target", "linkonce-baseline").passes("known.json now has")
		p.cmakeBuild().passes("Checked 3 links", "in the baseline")
		p.cmakeBuild().passes().lacks(checking)

		p.edit(lists, "ALL BASELINE known.json", "app hello BASELINE each.json")
		p.run("cmake", "--build", "my build", "--target", "rebuild_cache").passes()
		p.run("cmake", "--build", "my build", "--target", "linkonce-baseline").passes("each.json now has")
		p.cmakeBuild().passes(checking+"app", "in the baseline")

		p.edit(lists, "app hello BASELINE each.json", "ALL")
		p.cmakeBuild().fails(layoutError)
	})
}
