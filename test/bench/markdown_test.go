package bench

import (
	"fmt"
	"strconv"
	"strings"
)

// A table's first row holds its headings.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

func (t table) String() string {
	var b strings.Builder
	for i, row := range t {
		fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&b, "|%s\n", strings.Repeat("---|", len(row)))
		}
	}
	return b.String()
}

func marker(name string) string { return "<!-- make bench: " + name + " -->\n" }

// withTable replaces the table that follows a marker in a page, up to the next blank line.
func withTable(page, name string, t table) (string, error) {
	before, rest, found := strings.Cut(page, marker(name))
	if !found {
		return "", fmt.Errorf("the page lacks the line %s", marker(name))
	}
	_, after, _ := strings.Cut("\n"+rest, "\n\n")
	return before + marker(name) + t.String() + "\n" + after, nil
}

// count rounds a number, and groups its digits.
func count(n float64) string {
	digits := strconv.FormatFloat(n, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func seconds(s float64) string { return count(s) + " s" }
func times(x float64) string   { return fmt.Sprintf("%.3f", x) }

// calls is blank for a contender that makes none.
func calls(n float64) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f", n)
}
