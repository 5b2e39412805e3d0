package web

import (
	"net/http"

	"github.com/azroll/azroll/shared/service"
)

type driftView struct {
	Drifted []service.Drift
	Matched int
	// Unchecked names the targets that wait for their first check.
	Unchecked []string
}

// drift does not refresh by itself, since each answer may cost calls to Azure.
func (s *site) drift(w http.ResponseWriter, r *http.Request) error {
	checked, err := s.service.Drift(r.Context(), nil)
	if err != nil {
		return err
	}
	var v driftView
	for _, d := range checked {
		switch {
		case d.Checked.IsZero():
			v.Unchecked = append(v.Unchecked, d.Target.Short())
		case len(d.Findings) == 0:
			v.Matched++
		default:
			v.Drifted = append(v.Drifted, d)
		}
	}
	render(w, http.StatusOK, "drift", s.page(r, "Drift", v))
	return nil
}
