//go:build !minimal

package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func underRule(prefix string) string { return `{"tools":["*"],"under":{"path":["` + prefix + `"]}}` }

// saveIn writes a config with one prefix into a new folder.
func saveIn(t *testing.T, dir, prefix string) string {
	t.Helper()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "filter.json")
	if err := os.WriteFile(path, []byte(withRule(underRule(prefix))), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantPrefix(t *testing.T, path, dir, want string) {
	t.Helper()
	wantFilter(t, []string{"--config", path}, dir, `{"arguments":[`+underRule(want)+`]}`)
}

func TestAVariableIsOneValueAndIsFilledOnce(t *testing.T) {
	t.Setenv("ORG", `a,"b",${TEAM}`)
	t.Setenv("TEAM", "core")
	t.Setenv("configDirs", "/srv")
	wantFilter(t, demoWith("--allow-arg owner=${ORG},x-${TEAM} --arg-under path=${configDirs}/${TEAM}"), "",
		`{"arguments":[{"tools":["*"],"allow":{"owner":["a,\"b\",${TEAM}","x-core"]}},`+underRule("/srv/core")+`]}`)
}

func TestAVariableCannotWidenARule(t *testing.T) {
	t.Setenv("EMPTY", "")
	t.Setenv("UP", "..")
	for prefix, want := range map[string]string{
		"/srv/${NO_SUCH_VARIABLE}": "NO_SUCH_VARIABLE is not set",
		"/srv/${EMPTY}":            "EMPTY is not set, or is empty",
		"/srv/${EMPTY:-}":          "EMPTY is not set, or is empty",
		"${configDir}/${EMPTY}":    "EMPTY is not set, or is empty",
		"${configDir}/${UP}":       "segment",
	} {
		_, err := filled("--config", saveIn(t, t.TempDir(), prefix))
		wantError(t, prefix, err, want)
	}
	_, err := filled(demoWith("--allow-arg owner=a,${EMPTY}")...)
	wantError(t, "allow", err, "EMPTY is not set, or is empty")
}

func TestConfigDir(t *testing.T) {
	t.Setenv("configDir", "/not/this")
	dir := t.TempDir()
	t.Chdir(dir)
	for prefix, want := range map[string]string{
		"${configDir}":            "DIR/a/b",
		"${configDir}/docs":       "DIR/a/b/docs",
		"${configDir}/..":         "DIR/a",
		"${configDir}/../docs":    "DIR/a/docs",
		"${configDir}/../../docs": "DIR/docs",
		"${configDir}/..docs":     "DIR/a/b/..docs",
	} {
		wantPrefix(t, saveIn(t, "a/b", prefix), dir, want)
	}
}

// resave loads a config and saves it into another folder.
func resave(t *testing.T, path, dir string) error {
	t.Helper()
	c, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return saveAs(c, saveIn(t, dir, "replaced"))
}

func saveAs(c *Config, path string) error {
	data, err := c.Text(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func TestSaveKeepsTheFolderThatConfigDirNames(t *testing.T) {
	for prefix, want := range map[string]string{
		"${configDir}":                 "DIR/moved/.mcp",
		"${configDir}/pages":           "DIR/moved/.mcp/pages",
		"${configDir}/../docs/${TEAM}": "DIR/moved/docs/core",
	} {
		for _, folder := range []string{".", ".mcp", ".mcp/deeper", "other/deeper"} {
			dir := t.TempDir()
			t.Setenv("TEAM", "at-saving")
			if err := resave(t, saveIn(t, dir+"/project/.mcp", prefix), dir+"/project/"+folder); err != nil {
				t.Fatal(err)
			}
			// Neither the folder nor the variable may have been written out.
			t.Setenv("TEAM", "core")
			if err := os.Rename(dir+"/project", dir+"/moved"); err != nil {
				t.Fatal(err)
			}
			wantPrefix(t, filepath.Join(dir, "moved", folder, "filter.json"), dir, want)
		}
	}
}

func TestAFoldersNameIsNeverAVariable(t *testing.T) {
	t.Setenv("TEAM", "core")
	dir := t.TempDir()
	path := saveIn(t, dir+"/${TEAM}", "${configDir}/docs")
	wantPrefix(t, path, dir, "DIR/${TEAM}/docs")
	err := resave(t, path, dir)
	wantError(t, path, err, "would be read as a variable")
}

func TestReferencesHaveTheRulesVariables(t *testing.T) {
	c, err := parse("--config", saveIn(t, t.TempDir(), "${configDir}/${NO_SUCH_TEAM}"), "--allow-arg", "owner=${NO_SUCH_ORG},a-long-literal-value")
	if err != nil {
		t.Fatal(err)
	}
	got, err := c.References()
	if diff := cmp.Diff(References{Variables: []string{"NO_SUCH_ORG", "NO_SUCH_TEAM"}}, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestOriginsReadArgumentsAsTheChildGetsThem(t *testing.T) {
	t.Setenv("EMPTY", "")
	data := t.TempDir()
	c, err := parse("--config", save(t, `{"upstream":{"command":"s","args":["${EMPTY}`+filepath.ToSlash(data)+`"],"expand":true}}`))
	if err != nil {
		t.Fatal(err)
	}
	if folders := c.Origins().Folders; len(folders) != 2 || folders[1].Given != data {
		t.Errorf("got %v, want the config's folder and %s", folders, data)
	}
}
