package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

const budget = 3

func TestTerraformChangesASetAndAzrollFollows(t *testing.T) {
	t.Parallel()
	r := terraform(t, "follow")
	check(t, r.tofu.Apply(t.Context(), "image_version=22.04.202611010"))
	await(t, "the new instances to be healthy", func() bool {
		return !slices.ContainsFunc(r.Cloud.Machines(web.ID()), func(m cloud.Machine) bool { return !m.Healthy })
	})

	check(t, r.tofu.Apply(t.Context(), "image_version="+release))
	r.wantRollouts(t, 1)
	wantRolledOnce(t, r.Cloud)
	r.wantEmptyPlan(t, "image_version="+release)

	// Azure never shows custom data: only the azroll-custom-data tag says that it changed.
	repackaged := []string{"image_version=" + release, "package=caddy"}
	check(t, r.tofu.Apply(t.Context(), repackaged...))
	r.wantRollouts(t, 2)
	for _, m := range r.Cloud.Machines(web.ID()) {
		if !strings.Contains(m.CustomData, "caddy") || !m.Healthy || m.Wipes != 2 {
			t.Errorf("machine = %+v", m)
		}
	}
	if score := r.Cloud.Total(); score.MaxDown > budget || score.Throttled != 0 {
		t.Errorf("score: %+v", score)
	}
	r.wantEmptyPlan(t, repackaged...)
	r.wantNoDrift(t)
	r.wantRollouts(t, 2) // The events of azroll's own actions started no other.

	// Each apply wrote the model and did nothing else, and azroll never wrote it.
	modelWrites := slices.DeleteFunc(r.Cloud.Calls(), func(c cloud.Call) bool {
		return c.Method == http.MethodGet || c.Method == http.MethodPost
	})
	if byTerraform := r.terraformWrites.Load(); byTerraform != 3 || len(modelWrites) != 3 {
		t.Errorf("Terraform made %d writes, want 3; the model was written by %+v", byTerraform, modelWrites)
	}
}

func TestTerraformPlanForAPoolIsImportedAndApplied(t *testing.T) {
	t.Parallel()
	const size = "Standard_D4s_v5"
	r := terraform(t, "pool")
	cluster := r.Cloud.Clusters()[0]
	check(t, r.tofu.Apply(t.Context(), "cluster_id="+cluster, "vm_size=Standard_D2s_v5"))

	resized := []string{"cluster_id=" + cluster, "vm_size=" + size}
	plan, err := r.tofu.Plan(t.Context(), resized...)
	check(t, err)
	if plan.Empty {
		t.Fatal("Terraform plans nothing for a new size")
	}
	shown, err := r.tofu.ShowJSON(t.Context())
	check(t, err)
	request := r.azroll(t, "import", "terraform", file(t, "plan.json", shown))
	t.Logf("imported:\n%s", request)
	r.azroll(t, "apply", "--yes", file(t, "request.yaml", request))

	r.wantRollouts(t, 1)
	pools := slices.DeleteFunc(r.Cloud.Pools(cluster), func(p cloud.Pool) bool { return p.Name == "system" })
	if len(pools) != 1 || pools[0].Name != "apps" || pools[0].Size != size || pools[0].Ready != 3 {
		t.Errorf("want only apps, with 3 Ready nodes of %s; got %+v", size, pools)
	}
	if api := r.Cloud.Workloads(cluster)[0]; api.Ready != 3 || api.Pools["apps"] != 3 || api.MaxMoves != 2 {
		t.Errorf("want the pods back in apps after two moves; got %+v", api)
	}
	if score := r.Cloud.Total(); score.PodsKilled != 0 || score.BudgetViolations != 0 || score.Throttled != 0 {
		t.Errorf("score: %+v", score)
	}
	r.wantEmptyPlan(t, resized...)
	r.wantNoDrift(t)
}

func wantRolledOnce(t *testing.T, simulated *cloud.Cloud) {
	t.Helper()
	score := simulated.Total()
	t.Logf("score: %+v", score)
	if score.MaxDown > budget || score.MaxZonesDown != 1 || score.Wipes != web.Instances || score.Throttled != 0 {
		t.Errorf("want at most %d down, in one zone, %d wipes and no throttling", budget, web.Instances)
	}
	for _, m := range simulated.Machines(web.ID()) {
		if m.ImageVersion != release || !m.Healthy || !m.LatestModel || m.Wipes != 1 {
			t.Errorf("machine = %+v", m)
		}
	}
}
