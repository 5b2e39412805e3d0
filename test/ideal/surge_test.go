package ideal_test

import (
	"encoding/json"
	"testing"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/test/ideal"
)

func TestSurgeKeepsTheCapacity(t *testing.T) {
	j := imageJob()
	j.Window, j.Surge = "0", "20%"
	for _, v := range cloud.Switches() {
		f := fleet(14)
		v.Apply(&f.Scenario)
		if s := roll(t, f, j).Score; s.FewestHealthy != 14 || s.Created != 3 || s.Deleted != 3 || s.Wipes != 14 || s.MaxDown != 3 {
			t.Errorf("%s: score is %+v", v.Name, s)
		}
	}
}

func TestExtensionsRollWithNoReboot(t *testing.T) {
	j := ideal.Job{Target: "web", Window: "2", Extensions: []ideal.Extension{
		{Name: "setup", Properties: json.RawMessage(`{"publisher": "p", "type": "t", "typeHandlerVersion": "1.0"}`)},
	}}
	if s := roll(t, fleet(6), j).Score; s.MaxDown != 2 || s.Reboots != 0 {
		t.Errorf("score is %+v", s)
	}
}

func TestRollsAFlexibleSet(t *testing.T) {
	f, j := fleet(10), imageJob()
	f.ScaleSets[0].Model = cloud.JSON(`{"properties": {"orchestrationMode": "Flexible"}}`)
	j.Window, j.Surge = "1", "1"
	if s := roll(t, f, j).Score; s.Wipes != 10 || s.FewestHealthy != 9 || s.Deleted != 1 {
		t.Errorf("score is %+v", s)
	}
}
