package scenario

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

var everySwitch = flag.Bool("switches", false, "run the scenarios, crashes and stalls under every simulator switch too")

func TestScenarios(t *testing.T) {
	folders, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join("testdata", folder.Name())
			runScripts(t, dir, usualAzure)
			if *everySwitch {
				for _, v := range cloud.Switches() {
					t.Run(v.Name, func(t *testing.T) { runScripts(t, dir, v) })
				}
			}
		})
	}
}

func runScripts(t *testing.T, dir string, azure cloud.Variant) {
	testscript.Run(t, testscript.Params{
		Dir:  dir,
		Cmds: commands(),
		Condition: func(name string) (bool, error) {
			if !slices.ContainsFunc(cloud.Switches(), func(v cloud.Variant) bool { return v.Name == name }) {
				return false, fmt.Errorf("the simulator has no switch %s", name)
			}
			return name == azure.Name, nil
		},
		Setup: func(env *testscript.Env) error {
			group := cloud.ResourceGroup{}.ID()
			env.Setenv("GROUP", group)
			env.Setenv("SETS", group+"/providers/Microsoft.Compute/virtualMachineScaleSets")
			env.Setenv("VMS", group+"/providers/Microsoft.Compute/virtualMachines")
			env.Setenv("POOLS", aks.ID()+"/agentPools")
			s := &story{ctx: t.Context(), azure: azure}
			env.Values[storyKey{}] = s
			env.Defer(func() { s.close(env.T().(testing.TB)) })
			return nil
		},
	})
}
