package integrations_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"linkonce/internal/testutil"
)

type values = map[string]string

var expression = regexp.MustCompile(`\$\{\{ (.*?) \}\}`)

// runAction runs the shell steps of action.yml as a runner with an empty cache would, up to the first that fails.
// It returns the last step's outcome, and the values that expressions can name.
func (p project) runAction(inputs values) (last outcome, known values) {
	p.Helper()
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				ID, If, Run string
				Env         values
			}
		}
	}
	p.Must(yaml.Unmarshal([]byte(p.Read(inProject("action.yml"))), &action))
	known = values{}
	for name, input := range action.Inputs {
		value, given := inputs[name]
		if !given {
			value = input.Default
		}
		known["inputs."+name] = value
	}
	temp := p.TempDir()
	outputs := filepath.Join(temp, "outputs")
	p.Write("summary.md", "")
	for _, step := range action.Runs.Steps {
		needed, _, conditional := strings.Cut(step.If, " != ''")
		if step.Run == "" || conditional && known[needed] == "" {
			continue
		}
		p.Write(outputs, "")
		command := exec.CommandContext(p.Context(), "bash", "-eo", "pipefail", "-c", step.Run)
		command.Env = append(os.Environ(), "GITHUB_ACTION_PATH="+testutil.Root, "GITHUB_OUTPUT="+outputs,
			"GITHUB_STEP_SUMMARY=summary.md", "RUNNER_TEMP="+temp, "RUNNER_OS=Linux", "RUNNER_ARCH=X64")
		for name, value := range step.Env {
			command.Env = append(command.Env, name+"="+known[expression.ReplaceAllString(value, "$1")])
		}
		last = p.wait(command)
		for line := range strings.Lines(p.Read(outputs)) {
			name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
			known["steps."+step.ID+".outputs."+name] = value
		}
		if last.status != 0 {
			break
		}
	}
	return last, known
}

func enterSplitBuild(t *testing.T, tools ...string) project {
	p := enter(t, append(tools, "bash")...)
	p.Must(os.CopyFS(".", os.DirFS(testutil.Path("sleep-swift6.0-arm64-macos"))))
	return p
}

func TestActionAnnotatesSummarizesAndLeavesSARIF(t *testing.T) {
	p := enterSplitBuild(t)
	const awkward = "-an $(app) *"
	p.Move("split", awkward)
	inputs := values{"executable": inArchive("linkonce"), "paths": "fixed\r\n\n  " + awkward + "\n", "strict": "true"}
	got, known := p.runAction(inputs)
	got.fails("::error file=Pacer.swift,line=5,")
	p.file(known["steps.scan.outputs.sarif"]).says(`"ruleId": "async-context-overrun"`)
	p.file("summary.md").says("async-context-overrun")
	if status := known["steps.scan.outputs.status"]; status != "1" {
		t.Errorf("the status is %q", status)
	}

	p.Write("quiet.yml", "version: 1\nsuppressions: [{path: Pacer.swift, reason: Known.}]\n")
	inputs["config"] = "quiet.yml"
	got, known = p.runAction(inputs)
	got.passes()
	p.file(known["steps.scan.outputs.sarif"]).lacks(`"ruleId"`)

	inputs["flags"] = "--no-discover\n"
	got, _ = p.runAction(inputs)
	if got.status != 2 {
		t.Errorf("a strict scan without objects has status %d:\n%s", got.status, got.log)
	}
}

func TestActionUploadsWhatAnIncompleteScanFound(t *testing.T) {
	p := enterSplitBuild(t)
	p.Write("damaged", p.Read("split")[:100])
	got, known := p.runAction(values{"executable": inArchive("linkonce"), "paths": "split\ndamaged"})
	if got.says("::error file=Pacer.swift,line=5,"); got.status != 2 {
		t.Errorf("the status is %d", got.status)
	}
	p.file(known["steps.scan.outputs.sarif"]).says(`"ruleId": "async-context-overrun"`, `"executionSuccessful": false`)
	p.file(inProject("action.yml")).says("upload-sarif == 'true' && steps.scan.outputs.sarif != ''")
}

func TestActionTakesAnArchiveOnlyWithItsChecksum(t *testing.T) {
	p := enterSplitBuild(t, "curl")
	server := httptest.NewServer(http.FileServer(http.Dir(dist)))
	defer server.Close()
	t.Setenv("no_proxy", "127.0.0.1")
	path := filepath.Join(dist, archive)
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(p.Read(path))))
	run := func(inputs values) outcome {
		maps.Copy(inputs, values{"paths": "fixed"})
		got, _ := p.runAction(inputs)
		return got
	}
	run(values{"archive": server.URL + "/" + archive, "sha256": sum}).passes("Checked 1 link")
	run(values{"archive": path, "sha256": strings.ToUpper(sum) + "\n"}).passes("Checked 1 link")
	run(values{"archive": path, "sha256": strings.Repeat("0", 64)}).fails("SHA-256 is " + sum)
	run(values{"archive": path}).fails("needs the input sha256")
	run(values{"archive": server.URL + "/typo", "sha256": sum}).fails("could not get the archive")
	run(values{"archive": path, "executable": "linkonce"}).fails("not both")
	run(values{"executable": "typo"}).fails("names no program")
}

func TestActionBuildsUnderAKeyOfItsSources(t *testing.T) {
	p := enterSplitBuild(t)
	got, known := p.runAction(values{"paths": "split"})
	got.fails("async-context-overrun")
	key := known["steps.tool.outputs.cache-key"]
	if !regexp.MustCompile(`^linkonce-Linux-X64-\w{64}$`).MatchString(key) {
		t.Errorf("the cache key is %q", key)
	}
}
