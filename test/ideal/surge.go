package ideal

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

// measure notes the set's own machines, and turns the job's shares into counts.
func (r *run) measure() error {
	r.original = map[string]bool{}
	for _, m := range r.set.Progress(nil) {
		r.original[m.ID] = true
	}
	surge, err := hundredths("surge", cmp.Or(r.job.Surge, "0"), len(r.original), 0)
	if err != nil {
		return err
	}
	r.surge = (surge + 99) / 100
	if r.surge == 0 || strings.TrimSuffix(r.job.Window, "%") != "0" {
		r.unavailable, err = windowOf(r.job.Window, len(r.original))
	}
	return err
}

func windowOf(window string, machines int) (int, error) {
	n, err := hundredths("window", cmp.Or(window, "20%"), machines, 1)
	return max(n/100, 1), err
}

// hundredths reads a count or a share, in hundredths of a machine.
func hundredths(name, amount string, machines, least int) (int, error) {
	digits, isShare := strings.CutSuffix(amount, "%")
	n, err := strconv.Atoi(digits)
	if err != nil || n < least {
		return 0, fmt.Errorf(`%s is %q, want a count such as "5" or a share such as "20%%"`, name, amount)
	}
	if isShare {
		return machines * n, nil
	}
	return 100 * n, nil
}

// addSpares scales out before the model is written, so that the spares run what is known to work.
func (r *run) addSpares() error {
	if r.surge == 0 {
		return nil
	}
	if err := r.await(r.set.Patch(fmt.Appendf(nil, `{"sku": {"capacity": %d}}`, len(r.original)+r.surge))); err != nil {
		return fmt.Errorf("adding spares: %w", err)
	}
	return nil
}

// look reads the set's own machines, and widens the window by the healthy spares.
func (r *run) look() {
	r.window = r.unavailable
	r.machines = slices.DeleteFunc(r.set.Progress(r.machines[:0]), func(m cloud.Progress) bool {
		spare := r.surge > 0 && !r.original[m.ID]
		if spare && !m.UpSince.IsZero() {
			r.window++
		}
		return spare
	})
}

func (r *run) deleteSpares() error {
	var spares []string
	for _, m := range r.set.Progress(nil) {
		if r.surge > 0 && !r.original[m.ID] && !m.Busy {
			spares = append(spares, m.ID)
		}
	}
	if len(spares) == 0 {
		return nil
	}
	return r.await(r.set.Act(cloud.Delete, spares))
}
