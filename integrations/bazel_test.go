//go:build bazel

package integrations_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// These tests need what integrations/bazel/test installs and sets.

// checkout is a copy of the example with a Bazel server of its own.
type checkout struct {
	project
	folder, startup string
}

func (p project) checkOut(name string) checkout {
	folder, err := filepath.Abs(name)
	p.Must(err)
	p.copyExample("cxx", folder)
	p.Write(folder+"/WORKSPACE", fmt.Sprintf(`load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(name = "linkonce", url = "file://%s/%s-bazel.tar.gz")`, dist, release))
	c := checkout{p, folder, "--output_base=" + folder + "-output"}
	p.Cleanup(func() {
		c.bazel("shutdown").passes()
		p.wait(exec.Command("chmod", "-R", "u+w", folder+"-output")).passes()
	})
	return c
}

func (c checkout) bazel(arguments ...string) outcome {
	c.Helper()
	startup := []string{"--bazelrc=" + os.Getenv("LINKONCE_BAZELRC"), c.startup}
	command := exec.Command(os.Getenv("LINKONCE_BAZEL"), append(startup, arguments...)...)
	command.Dir = c.folder
	return c.wait(command)
}

// build builds everything, and compares the scans that it asked for with want: each link, and who answered.
func (c checkout) build(want string, flags ...string) outcome {
	c.Helper()
	log := filepath.Join(c.TempDir(), "spawns.json")
	got := c.bazel(append([]string{"build", "--keep_going", "//...", "--execution_log_json_file=" + log}, flags...)...)
	var scans []string
	for spawns := json.NewDecoder(bytes.NewReader([]byte(c.Read(log)))); spawns.More(); {
		var spawn struct{ Mnemonic, TargetLabel, Runner string }
		if c.Must(spawns.Decode(&spawn)); spawn.Mnemonic == "Linkonce" {
			scans = append(scans, strings.TrimPrefix(spawn.TargetLabel, "//:")+": "+spawn.Runner)
		}
	}
	if slices.Sort(scans); strings.Join(scans, ", ") != want {
		c.Fatalf("the scans were %q, want %q\n%s", scans, want, got.log)
	}
	return got
}

func by(runner string, links ...string) string {
	return strings.Join(links, ": "+runner+", ") + ": " + runner
}

var allLinks = []string{"app", "app_test", "counter", "hello"}

// adopt follows a team from its first faulty build, through a second checkout and the fix, to a later edit.
func adopt(p project, runner, cached string, flags ...string) {
	flags = append(flags, "--output_groups=+linkonce_sarif")
	first, second := p.checkOut("first"), p.checkOut("second")
	failures := []string{
		"counter.h:4: error: the macro TRACING", layoutError, "link of app failed", "link of app_test failed",
	}
	first.build(by(runner, allLinks...), flags...).fails(failures...).lacks("link of hello failed")
	first.build("", flags...).fails(failures...)
	second.build(by(cached, allLinks...), flags...).fails(failures...)
	for _, name := range []string{"app", "app_test"} {
		p.file("second/bazel-bin/"+name+".linkonce.sarif").says(layoutError, `"uri": "counter.h"`).
			lacks(filepath.Dir(first.folder), `"/`, " /")
	}

	p.edit("first/BUILD.bazel", "local_defines", "defines")
	first.build(by(runner, "app", "app_test"), flags...).passes()
	p.edit("first/hello.cpp", "hello", "hello again")
	first.build(by(runner, "hello"), flags...).passes()
}

func TestBazelInTheSandboxWithASharedCache(t *testing.T) {
	adopt(enter(t), "linux-sandbox", "disk cache hit", "--spawn_strategy=linux-sandbox", "--disk_cache="+t.TempDir())
}

func TestBazelOnARemoteExecutor(t *testing.T) {
	p := enter(t)
	// The worker runs what anyone sends it, and listens on every interface.
	interfaces, err := net.Interfaces()
	p.Must(err)
	if slices.ContainsFunc(interfaces, func(i net.Interface) bool {
		return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0
	}) {
		t.Fatal("run this in a network namespace of its own, as integrations/bazel/test does")
	}
	const port = "8980"
	worker := exec.CommandContext(t.Context(), "java", "-Xmx1g", "-cp", os.Getenv("LINKONCE_BAZEL_WORKER"),
		"com.google.devtools.build.remote.worker.RemoteWorker",
		"--listen_port="+port, "--work_path="+t.TempDir(), "--cas_path="+t.TempDir())
	worker.Stderr = t.Output()
	p.Must(worker.Start())
	t.Cleanup(func() { _ = worker.Wait() })
	for tries := 0; ; tries++ {
		connection, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err == nil {
			p.Must(connection.Close())
			break
		} else if tries == 120 {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
	}
	adopt(p, "remote", "remote cache hit", "--spawn_strategy=remote", "--remote_executor=grpc://127.0.0.1:"+port)
}

func TestBazelChecksLinksOfEveryShape(t *testing.T) {
	p := enter(t)
	c := p.checkOut("checkout")
	p.copyExample("cxx", "checkout/shapes")
	p.Write("checkout/shapes/BUILD.bazel", p.Read(inProject("integrations/testdata/shapes/BUILD.bazel")))
	// A library is checked with a program that needs it, though the command does not name it.
	c.bazel("build", "//shapes:by_dynamic_deps", "//shapes:by_source", "//shapes:dynamic").passes()
	for _, name := range []string{"libshared.so", "libwhole.so", "libinner.so"} {
		p.file("checkout/bazel-bin/shapes/"+name+".linkonce.txt").says("1 object", "No findings")
	}
	c.bazel("build", "//shapes/...").passes()
	p.file("checkout/bazel-bin/shapes/prebuilt_static.linkonce.txt").says("2 objects")
}

func TestBazelTakesSettingsFlagsAndATag(t *testing.T) {
	p := enter(t)
	c := p.checkOut("checkout")
	p.Write("checkout/quiet.yml", "version: 1\nsuppressions: [{object: app.pic.o, reason: Known.}]\n")
	p.edit("checkout/BUILD.bazel", "cc_library(", "exports_files([\"quiet.yml\"])\n\ncc_library(")
	c.bazel("build", "//:app", "--@linkonce//:config=//:quiet.yml").passes()
	c.bazel("build", "//:app", "--@linkonce//:flags=--fail-on,never").passes()
	c.bazel("build", "//:app", "--@linkonce//:flags=--typo").fails("typo")
	c.bazel("build", "//:app", "-c", "dbg", "--fission=yes", "--features=per_object_debug_info").fails(layoutError)
	p.edit("checkout/BUILD.bazel", `name = "app",`, `name = "app", tags = ["no-linkonce"],`)
	c.bazel("build", "//:app").passes()
}
