package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/azroll/azroll/shared/service"
)

const pageSize = 50

// The list's sections, in order.
const (
	needsPerson = iota
	underWay
	ended
)

type listView struct {
	Search string
	// Sections count every rollout that matches, and hold those on this page.
	Sections       [3]section
	Page, Pages    int
	Previous, Next string
}

type section struct {
	ID, Title string
	Total     int
	Rows      []listRow
}

type listRow struct {
	service.Summary
	Address string
}

func sectionOf(s service.Summary) int {
	switch {
	case s.State.Ended():
		return ended
	case s.NeedsPerson:
		return needsPerson
	}
	return underWay
}

func (s *site) list(w http.ResponseWriter, r *http.Request) error {
	all, err := s.service.List(r.Context())
	if err != nil {
		return err
	}
	v := listView{Search: strings.TrimSpace(r.FormValue("q")), Sections: [3]section{
		needsPerson: {ID: "needs-person", Title: "Needs a person"},
		underWay:    {ID: "under-way", Title: "Under way"},
		ended:       {ID: "ended", Title: "Ended"},
	}}
	found := search(all, v.Search)
	slices.SortStableFunc(found, func(a, b *service.Summary) int { return cmp.Compare(sectionOf(*a), sectionOf(*b)) })
	asked, _ := strconv.Atoi(r.FormValue("page")) // anything else is the first page
	v.Pages = max(1, (len(found)+pageSize-1)/pageSize)
	v.Page = min(max(asked, 1), v.Pages)
	for n, summary := range found {
		in := &v.Sections[sectionOf(*summary)]
		if in.Total++; n/pageSize+1 == v.Page {
			in.Rows = append(in.Rows, listRow{*summary, s.address(summary.Name)})
		}
	}
	address := func(page int) string {
		if page < 1 || page > v.Pages {
			return ""
		}
		return s.Prefix + "/?" + url.Values{"q": {v.Search}, "page": {strconv.Itoa(page)}}.Encode()
	}
	v.Previous, v.Next = address(v.Page-1), address(v.Page+1)
	p := s.page(r, "Rollouts", v)
	p.Live = address(v.Page)
	render(w, http.StatusOK, "list", p)
	return nil
}

func search(all []service.Summary, text string) []*service.Summary {
	text = strings.ToLower(text)
	var found []*service.Summary
	for n := range all {
		s := &all[n]
		if text == "" || strings.Contains(strings.ToLower(s.Name+"\n"+s.Subject+"\n"+s.By+"\n"+words(s.State)), text) {
			found = append(found, s)
		}
	}
	return found
}
